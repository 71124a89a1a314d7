import type { DuckDBConnection } from "@duckdb/node-api";
import { messageOf, Refusal } from "../../core/errors.ts";
import { floorTo } from "../../core/time.ts";
import { duckdb } from "./api.ts";

export interface DatabaseFile {
  readonly path: string;
  /** The size that retention holds it to. */
  readonly maxBytes: number;
}

/** DuckDB frees and rewrites whole groups of rows, so even a group of the longest rows must be small beside the file. */
const GROUP_ROWS = { least: 2048, most: 122_880, perByte: 1 / 250_000 };

/** Makes the file, which is created if need be, the connection's database. */
export async function attach(connection: DuckDBConnection, { path, maxBytes }: DatabaseFile): Promise<void> {
  const { least, most, perByte } = GROUP_ROWS;
  const rows = Math.min(floorTo(maxBytes * perByte, least), most);
  // No group is small enough for a small file. Never merged, each holds only what one checkpoint wrote.
  if (rows < least) await connection.run("SET max_vacuum_tasks = 0");
  const options = `TYPE duckdb, BLOCK_SIZE 65536, ROW_GROUP_SIZE ${Math.max(rows, least)}`;
  await connection
    .run(`ATTACH ${duckdb.quotedString(path)} AS stored (${options}); USE stored`)
    .catch((error: unknown) => {
      throw /\block\b/i.test(messageOf(error))
        ? new Refusal("conflict", `${path} is in use by another Nightdesk. Stop it, or choose another data folder.`)
        : new Refusal("invalid", `Cannot open ${path}: ${messageOf(error)}`);
    });
}
