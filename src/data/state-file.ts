import { sql } from "kysely";
import { doAside } from "../core/aside.ts";
import type { StateDatabase } from "../state/database.ts";

async function fileOf(db: StateDatabase): Promise<string> {
  const { rows } = await sql<{ file: string }>`pragma database_list`.execute(db);
  return rows[0]?.file ?? "";
}

/** A copy of one moment. Writers go on meanwhile. */
export async function snapshotState(db: StateDatabase, target: string): Promise<void> {
  await doAside("snapshot", await fileOf(db), target);
}

/** Writes the file anew and empties its log, since both keep what was deleted. Every query waits for it. */
export async function compactState(db: StateDatabase): Promise<void> {
  const file = await fileOf(db);
  await db.connection().execute(() => doAside("vacuum", file));
}
