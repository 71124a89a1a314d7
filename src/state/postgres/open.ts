import { Kysely, PostgresAdapter, PostgresIntrospector, sql } from "kysely";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { StateDatabase } from "../database.ts";
import { MIGRATIONS } from "../migrations.ts";
import type { Tables } from "../tables.ts";
import { StateCompiler } from "./compiler.ts";
import { SCHEMA } from "./connect.ts";
import { stateDriver } from "./driver.ts";

/** Every replica hears on this channel of each commit that added an event. */
export const CHANNEL = "nightdesk";
const OLDEST_VERSION = 14;

const ANNOUNCE_EVENTS = `
  create function announce() returns trigger language plpgsql as $$ begin notify ${CHANNEL}; return null; end $$;
  create trigger announce after insert on events execute function announce()`;

/** Contacts nothing yet. */
export function connectState(url: string): StateDatabase {
  return new Kysely<Tables>({
    dialect: {
      createAdapter: () => new PostgresAdapter(),
      createDriver: () => stateDriver(url),
      createIntrospector: (db) => new PostgresIntrospector(db),
      createQueryCompiler: () => new StateCompiler(),
    },
  });
}

/** Brings the format up to date. `beforeCreating` may refuse a database that Nightdesk has not used before. */
export async function openPostgres(url: string, beforeCreating?: () => void): Promise<StateDatabase> {
  const db = connectState(url);
  try {
    await db.transaction().execute(async (transaction) => {
      const format = await formatOf(transaction);
      if (format === 0) beforeCreating?.();
      await upgrade(transaction, format);
    });
    return db;
  } catch (error) {
    await db.destroy();
    throw unusable(error);
  }
}

export function unusable(error: unknown): Refusal {
  if (error instanceof Refusal && error.kind !== "busy") return error;
  return new Refusal("conflict", `Cannot use the database of NIGHTDESK_DATABASE_URL: ${messageOf(error)}`);
}

/** 0 for a database that holds nothing of ours. Refuses what this Nightdesk cannot use. */
export async function formatOf(db: StateDatabase): Promise<number> {
  const { rows } = await sql<{ version: number; encoding: string; known: boolean }>`
    select current_setting('server_version_num')::int / 10000 as version,
      current_setting('server_encoding') as encoding, exists (
        select from pg_tables where schemaname = ${SCHEMA} and tablename = 'format'
      ) as known`.execute(db);
  const { version = 0, encoding, known } = rows[0] ?? {};
  if (version < OLDEST_VERSION)
    throw new Refusal("invalid", `Nightdesk needs PostgreSQL ${OLDEST_VERSION} or later, and this is ${version}.`);
  if (encoding !== "UTF8")
    throw new Refusal("invalid", `The database's encoding is ${encoding}. Create one with ENCODING 'UTF8'.`);
  if (!known) return 0;
  const format = (await sql<{ version: number }>`select version from format`.execute(db)).rows[0]?.version ?? 0;
  if (format <= MIGRATIONS.length) return format;
  throw new Refusal("conflict", `The database was written by a newer Nightdesk (format ${format}). Upgrade to use it.`);
}

/** In a transaction, so of replicas that start together the first does it and the rest find it done. */
export async function upgrade(db: StateDatabase, format: number): Promise<void> {
  if (format === MIGRATIONS.length) return;
  if (format === 0) {
    await sql.raw(`create schema if not exists ${SCHEMA}; create table format as select 0 as version`).execute(db);
  }
  for (const migrate of MIGRATIONS.slice(format)) await migrate(db);
  if (format === 0) await sql.raw(ANNOUNCE_EVENTS).execute(db);
  await sql`update format set version = ${MIGRATIONS.length}`.execute(db);
}
