import { rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ERASED, mentionsAnyOf, patternOf } from "../../core/erased.ts";
import type { Erasure } from "../store.ts";
import { duckdb } from "./api.ts";
import type { Database } from "./database.ts";
import { attach, type DatabaseFile } from "./file.ts";
import type { StoreParts } from "./retention.ts";

const IN_TRACES = "IN (SELECT unnest(string_split($traces, ',')))";
const holdsValue = (column: string): string => `($pattern <> '' AND regexp_matches(${column}, $pattern, 'i'))`;

/** Spans and log lines lose their text and stay, so that no count or rate changes. */
const RECORDS = [
  {
    table: "agent_spans",
    where: `regexp_extract(span, '"traceId":"([0-9a-f]{32})"', 1) ${IN_TRACES} OR ${holdsValue("span")}`,
    change: "DELETE FROM agent_spans",
  },
  {
    table: "logs",
    where: `body <> '${ERASED}' AND ((trace <> '' AND trace ${IN_TRACES}) OR ${holdsValue("body")})`,
    change: `UPDATE logs SET body = '${ERASED}'`,
  },
  {
    table: "spans",
    where: `error NOT IN ('', '${ERASED}') AND (printf('%016x%016x', trace_high, trace_low) ${IN_TRACES} OR ${holdsValue("error")})`,
    change: `UPDATE spans SET error = '${ERASED}'`,
  },
];

/** JSON that names things: operations, log templates, metrics' labels, and the descriptions of changes. */
const NAMES = [
  { table: "dictionary", column: "value", fields: ["name", "detail", "peer"] },
  { table: "changes", column: "change", fields: ["description"] },
];

/** Gives how many records match. The catalog in memory is out of date afterwards. */
export async function eraseRecords({ database, intake }: StoreParts, erasure: Erasure): Promise<number> {
  const { values, traceIds, dryRun } = erasure;
  const parameters = { traces: traceIds.join(), pattern: values.length > 0 ? patternOf(values) : "" };
  const work = async (): Promise<number> => {
    let count = values.length > 0 ? await eraseNames(database, erasure) : 0;
    for (const { table, where, change } of RECORDS) {
      count += await database.number(`${dryRun ? `SELECT count(*) FROM ${table}` : change} WHERE ${where}`, parameters);
    }
    // The newest span may be among them, and its position must not be given out again.
    if (!dryRun) await database.set("position", intake.position);
    return count;
  };
  return dryRun ? work() : database.transaction(work);
}

async function eraseNames(database: Database, { values, dryRun }: Erasure): Promise<number> {
  const mentions = mentionsAnyOf(values);
  let count = 0;
  for (const { table, column, fields } of NAMES) {
    const sql = `SELECT rowid::DOUBLE, ${column} FROM ${table} WHERE ${holdsValue(column)}`;
    for (const [row, text] of await database.rows<[number, string]>(sql, { pattern: patternOf(values) })) {
      const entry = JSON.parse(text);
      const held = fields.filter((field) => mentions(entry[field] ?? ""));
      if (held.length === 0) continue;
      count += 1;
      // Two series must not come to share a name.
      for (const field of held) entry[field] = table === "dictionary" ? `${ERASED} ${row}` : ERASED;
      const update = `UPDATE ${table} SET ${column} = $text WHERE rowid = $row`;
      if (!dryRun) await database.run(update, { row, text: JSON.stringify(entry) });
    }
  }
  return count;
}

/** Copies what is live into a new file, since the old one keeps deleted rows. Nothing may have it open. */
export async function rewriteFile(file: DatabaseFile): Promise<void> {
  const fresh = `${file.path}.new`;
  const discard = (): Promise<unknown> => Promise.all([fresh, `${fresh}.wal`].map((path) => rm(path, { force: true })));
  await discard();
  const instance = await duckdb.DuckDBInstance.create(undefined, {
    memory_limit: "1GB",
    threads: "1",
    temp_directory: join(dirname(file.path), "telemetry.spill"),
  });
  const connection = await instance.connect();
  try {
    await connection.run(`ATTACH ${duckdb.quotedString(file.path)} AS old (TYPE duckdb); CHECKPOINT old`);
    await attach(connection, { ...file, path: fresh });
    await connection.run("COPY FROM DATABASE old TO stored; CHECKPOINT stored; USE memory; DETACH stored");
    await rename(fresh, file.path);
  } finally {
    connection.closeSync();
    instance.closeSync();
    await discard();
  }
}
