import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { sql } from "kysely";
import { verifyStore } from "../../audit/verify.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import { openState, type StateDatabase } from "../database.ts";
import { headOf } from "../journal.ts";
import { movedMarkIn, stateFileIn } from "../location.ts";
import { copyTables, rowsIn, tablesOfPostgres } from "./copy.ts";
import { connectState, formatOf, unusable, upgrade } from "./open.ts";

export interface Moved {
  /** Rows, by table. */
  readonly tables: Readonly<Record<string, number>>;
  /** Of the audit chain, which is the same before and after. */
  readonly head: string;
}

const MARK = "This install's state was moved to PostgreSQL. While this file is here, state.sqlite is not served.\n";

/** Copies an embedded install's state to an empty database, in one transaction, and retires the original. */
export async function moveState(dataDir: string, url: string): Promise<Moved> {
  const source = await openAlone(dataDir);
  const target = connectState(url);
  const mark = movedMarkIn(dataDir);
  try {
    return await target.transaction().execute(async (db) => {
      const moved = await copyState(source, db);
      // Before the commit, so that a crash at any point leaves at most one of the two in use.
      await writeFile(mark, MARK, { flush: true });
      return moved;
    });
  } catch (error) {
    if (!existsSync(mark)) throw unusable(error);
    const next = `Delete ${mark} and run this again: it will say if the database already holds the state.`;
    throw new Refusal("conflict", `The commit was not confirmed (${messageOf(error)}). ${next}`);
  } finally {
    await Promise.all([source.destroy(), target.destroy()]);
  }
}

async function openAlone(dataDir: string): Promise<StateDatabase> {
  const [file, mark] = [stateFileIn(dataDir), movedMarkIn(dataDir)];
  if (!existsSync(file)) throw new Refusal("not-found", `There is no state in ${dataDir}. Name it with --data-dir.`);
  if (existsSync(mark)) {
    const again = `If no Nightdesk uses that database, delete ${mark} to move it again.`;
    throw new Refusal("conflict", `The state in ${dataDir} was already moved to PostgreSQL. ${again}`);
  }
  const db = await openState(file);
  try {
    // SQLite grants this only when nobody else has the file open, and then keeps all others out.
    for (const step of ["pragma locking_mode = exclusive", "begin exclusive", "commit"])
      await sql.raw(step).execute(db);
    return db;
  } catch {
    await db.destroy();
    throw new Refusal("conflict", `${file} is in use. Stop that Nightdesk first.`);
  }
}

async function copyState(source: StateDatabase, target: StateDatabase): Promise<Moved> {
  await sql`set local idle_in_transaction_session_timeout = 0`.execute(target);
  const format = await formatOf(target);
  for (const table of await tablesOfPostgres(target.withTables())) {
    if ((await rowsIn(target.withTables(), table)) === 0) continue;
    throw new Refusal("conflict", `The database already holds a Nightdesk's data (in ${table}). Use an empty one.`);
  }
  await upgrade(target, format);
  const tables = await copyTables(source.withTables(), target.withTables());
  const last = await headOf(source);
  const { intact, head, problems } = await verifyStore(target, last.position > 0 ? [last] : []);
  if (intact) return { tables, head };
  throw new Refusal("conflict", `Nothing was moved, because the audit chain is broken: ${problems[0]?.text}`);
}
