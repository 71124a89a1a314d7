import { Kysely, PostgresAdapter, SqliteDialect, sql } from "kysely";
import { refuseNewerState } from "./format.ts";
import { MIGRATIONS } from "./migrations.ts";
import { openSqlite } from "./sqlite.ts";
import type { Tables } from "./tables.ts";

export type StateDatabase = Kysely<Tables>;

/** Whether other replicas may write to it, so that nothing read from it can be trusted past its transaction. */
export function isShared(db: StateDatabase): boolean {
  return db.getExecutor().adapter instanceof PostgresAdapter;
}

/** Opens the state file, or a private store in memory when there is none, and brings its format up to date. */
export async function openState(file?: string): Promise<StateDatabase> {
  if (file) refuseNewerState(file);
  const sqlite = openSqlite(file ?? ":memory:");
  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database: sqlite }) });
  const { rows } = await sql<{ user_version: number }>`pragma user_version`.execute(db);
  const version = rows[0]?.user_version ?? 0;
  // In WAL mode the default does not sync a commit, and an acknowledged approval must survive a power cut.
  sqlite.exec("pragma journal_mode = wal; pragma synchronous = full");
  for (const [index, migrate] of [...MIGRATIONS.entries()].slice(version)) {
    await db.transaction().execute(async (transaction) => {
      await migrate(transaction);
      await sql`pragma user_version = ${sql.lit(index + 1)}`.execute(transaction);
    });
  }
  return db;
}
