import { stringify } from "csv-stringify/sync";
import type { Redact } from "../../core/redact.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { LedgerEntry } from "./entry.ts";
import { type LedgerFilter, searchLedger } from "./search.ts";

const ROWS_PER_READ = 500;

const json = (value: unknown): string => (value === undefined ? "" : JSON.stringify(value));

const COLUMNS: Readonly<Record<string, (entry: LedgerEntry) => string | boolean | undefined>> = {
  id: ({ id }) => id,
  at: ({ at }) => at,
  agent: ({ agent }) => agent.subject,
  environment: ({ agent }) => agent.environment,
  namespace: ({ agent }) => agent.namespace,
  run: ({ runId }) => runId,
  tool: ({ tool }) => tool,
  arguments: ({ args }) => json(args),
  outcome: ({ outcome }) => outcome,
  result: ({ result }) => json(result),
  value: ({ value, effect }) => value?.amount ?? (effect === "read" ? "" : "unknown"),
  currency: ({ value }) => value?.currency,
  beneficiary: ({ beneficiary }) => beneficiary,
  side_effect: ({ effect }) => effect === "side-effect",
  reversible: ({ reversible }) => reversible,
  decision: ({ guard }) => guard?.decision,
  enforced: ({ guard }) => guard?.enforced,
  reasons: ({ guard, broke }) => (guard?.reasons ?? broke).map(({ message }) => message).join(" "),
  approved_by: ({ guard }) => guard?.approvedBy,
  authenticated: ({ authenticated }) => authenticated,
  undone_at: ({ undone }) => undone?.at,
  trace: ({ traceId }) => traceId,
  span: ({ spanId }) => spanId,
};

/** A cell that a spreadsheet would run as a formula gets an apostrophe. A value is our own number, and keeps its sign. */
function cellOf(column: string, text: string): string {
  return column !== "value" && /^[\s\p{Cf}]*[=+\-@＝＋－＠]|^[\t\r]/u.test(text) ? `'${text}` : text;
}

/** Newest first. The byte-order mark tells Excel that it is UTF-8. */
export async function* ledgerCsv(db: StateDatabase, filter: LedgerFilter, redact: Redact): AsyncGenerator<string> {
  const options = { record_delimiter: "windows", quoted_match: /[\r\n;\t]/ } as const;
  yield stringify([Object.keys(COLUMNS)], { ...options, bom: true });
  for (let cursor: number | undefined; ; ) {
    const { items, nextCursor } = await searchLedger(db, { ...filter, limit: ROWS_PER_READ, cursor });
    const rows = items.map((entry) =>
      Object.entries(COLUMNS).map(([column, read]) => cellOf(column, redact(String(read(entry) ?? "")))),
    );
    yield stringify(rows, options);
    if (nextCursor === undefined) return;
    cursor = Number(nextCursor);
  }
}
