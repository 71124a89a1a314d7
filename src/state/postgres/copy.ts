import { type Kysely, sql } from "kysely";
import { SCHEMA } from "./connect.ts";

/** Tables are found by asking the database, so that none is ever left behind. */
type AnyTables = Kysely<Record<string, Record<string, unknown>>>;

const BATCH = { rows: 1000, characters: 4_000_000 };

export async function tablesOfPostgres(db: AnyTables): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`
    select tablename::text as name from pg_tables where schemaname = ${SCHEMA} and tablename != 'format'`.execute(db);
  return rows.map(({ name }) => name);
}

export async function rowsIn(db: AnyTables, table: string): Promise<number> {
  const counted = db.selectFrom(table).select(({ fn }) => fn.countAll<number>().as("rows"));
  return (await counted.executeTakeFirstOrThrow()).rows;
}

/** From SQLite to the same tables in PostgreSQL. Gives each table's number of rows. */
export async function copyTables(source: AnyTables, target: AnyTables): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  for (const { name } of await source.introspection.getTables()) {
    // Creating a table may have given it a first row.
    await target.deleteFrom(name).execute();
    for await (const rows of batchesOf(source, name)) await target.insertInto(name).values(rows).execute();
    counts[name] = await rowsIn(source, name);
    if ((await rowsIn(target, name)) !== counts[name]) throw new Error(`The table ${name} did not arrive whole.`);
  }
  // Cursors point past rows that retention has removed, so numbering goes on from the highest number ever given.
  for (const { name, seq } of await source.selectFrom("sqlite_sequence").selectAll().where("seq", ">", 0).execute()) {
    await sql`
      select setval(pg_get_serial_sequence(table_name, column_name), ${seq}) from information_schema.columns
      where table_schema = ${SCHEMA} and table_name = ${name} and is_identity = 'YES'`.execute(target);
  }
  return counts;
}

async function* batchesOf(db: AnyTables, table: string): AsyncGenerator<Record<string, unknown>[]> {
  let [rows, characters]: [Record<string, unknown>[], number] = [[], 0];
  for await (const row of db.selectFrom(table).selectAll().stream()) {
    rows.push(row);
    for (const value of Object.values(row)) if (typeof value === "string") characters += value.length;
    if (rows.length < BATCH.rows && characters < BATCH.characters) continue;
    yield rows;
    [rows, characters] = [[], 0];
  }
  if (rows.length > 0) yield rows;
}
