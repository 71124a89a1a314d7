import { ERASED, mentionsAnyOf, patternOf } from "../../core/erased.ts";
import { chunks } from "../../core/lists.ts";
import type { Erasure } from "../store.ts";
import { type Client, hexOf, type Parameters } from "./client.ts";
import { announceErasure } from "./names.ts";
import { storedAs, type Table } from "./schema.ts";

const holdsValue = (column: string): string => `({pattern:String} != '' AND match(${column}, unhex({pattern:String})))`;
const inTraces = (trace: string): string => `${trace} IN {traces:Array(String)}`;

/** Rows lose their text and stay, so that no count, rate or position changes. */
const RECORDS = [
  { table: "agent_spans", key: "key", text: "span", left: "", trace: "substring(key, 1, 32)" },
  { table: "logs", key: "request, line", text: "body", left: ERASED, trace: "trace" },
  { table: "spans", key: "trace, id", text: "error", left: ERASED, trace: "lower(hex(trace))" },
] as const;

/** JSON that names things: operations, log templates, metrics' labels, and the descriptions of changes. */
const NAMES = [
  { table: "dictionary", key: "id", text: "value", fields: ["name", "detail", "peer"] },
  { table: "changes", key: "change", text: "change", fields: ["description"] },
] as const;

/** As many as fit in one parameter. */
const AT_ONCE = { values: 5, traces: 3000, keys: 5000, names: 20 } as const;

const keyOf = (columns: string): string => `toString(sipHash64(${columns}))`;

/**
 * Gives how many records match. ClickHouse keeps the text of each mutation, so rows are first found and then changed
 * by the hashes of their keys: what is erased appears in no mutation.
 */
export async function erase(client: Client, replicated: boolean, erasure: Erasure, now: number): Promise<number> {
  const { values, traceIds, dryRun } = erasure;
  const byValue = chunks(values, AT_ONCE.values).map((some) => ({ pattern: hexOf(`(?i)${patternOf(some)}`) }));
  const searches = [
    ...byValue.map((search) => ({ ...search, traces: [] })),
    ...chunks(traceIds, AT_ONCE.traces).map((traces) => ({ pattern: "", traces })),
  ];
  const find = async (sql: string, all: readonly Parameters[]): Promise<Map<string, string>> => {
    const found = new Map<string, string>();
    for (const search of all) {
      await client.each<[string, string]>(`${sql} SETTINGS log_queries = 0`, search, (row) => found.set(...row));
    }
    return found;
  };
  const update = async (table: Table, change: string, key: string, parameters: Parameters): Promise<void> => {
    const where = `${keyOf(key)} IN {keys:Array(String)}`;
    const sql = `ALTER TABLE ${storedAs(table, replicated)} UPDATE ${change} WHERE ${where} SETTINGS mutations_sync = 2`;
    if (!dryRun) await client.run(sql, parameters);
  };

  let count = 0;
  const mentions = mentionsAnyOf(values);
  for (const { table, key, text, fields } of NAMES) {
    const found = await find(`SELECT DISTINCT ${keyOf(key)}, ${text} FROM ${table} WHERE ${holdsValue(text)}`, byValue);
    const rewritten = [...found].flatMap(([id, json]) => {
      const entry = JSON.parse(json);
      const held = fields.filter((field) => mentions(entry[field] ?? ""));
      // Two series must not come to share a name.
      for (const field of held) entry[field] = table === "dictionary" ? `${ERASED} ${id}` : ERASED;
      return held.length > 0 ? [{ id, json: JSON.stringify(entry) }] : [];
    });
    for (const some of chunks(rewritten, AT_ONCE.names)) {
      const change = `${text} = transform(${keyOf(key)}, {keys:Array(String)}, {texts:Array(String)}, ${text})`;
      await update(table, change, key, { keys: some.map(({ id }) => id), texts: some.map(({ json }) => json) });
    }
    count += rewritten.length;
  }
  // Also when nothing matched, since an earlier try may have failed just here.
  if (!dryRun && values.length > 0) await announceErasure(client, now);
  for (const { table, key, text, left, trace } of RECORDS) {
    const matches = `${text} NOT IN ('', '${ERASED}') AND (${inTraces(trace)} OR ${holdsValue(text)})`;
    const found = await find(`SELECT DISTINCT ${keyOf(key)}, '' FROM ${table} WHERE ${matches}`, searches);
    for (const keys of chunks([...found.keys()], AT_ONCE.keys))
      await update(table, `${text} = '${left}'`, key, { keys });
    count += found.size;
  }
  return count;
}
