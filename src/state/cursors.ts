import type { StateDatabase } from "./database.ts";
import type { Journal } from "./journal.ts";

/** How far a reader of some log has got. One that has not begun is at 0. */
export async function cursorOf(db: StateDatabase, name: string): Promise<number> {
  const row = await db.selectFrom("cursors").select("position").where("name", "=", name).executeTakeFirst();
  return Number(row?.position ?? 0);
}

export async function setCursor(db: StateDatabase, name: string, position: number): Promise<void> {
  await db
    .insertInto("cursors")
    .values({ name, position })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ position }))
    .execute();
}

export async function addToCursor(db: StateDatabase, name: string, amount: number): Promise<void> {
  await setCursor(db, name, (await cursorOf(db, name)) + amount);
}

/** Numbers that outlive a restart, for code that knows no database. One that was never set is 0. */
export interface Counters {
  get(name: string): Promise<number>;
  set(name: string, value: number): Promise<void>;
  /** Loses nothing that another replica adds meanwhile. */
  add(name: string, amount: number): Promise<void>;
}

export function countersIn(journal: Journal): Counters {
  return {
    get: (name) => cursorOf(journal.db, name),
    set: (name, value) => journal.transact((db) => setCursor(db, name, value)),
    add: (name, amount) => journal.transact((db) => addToCursor(db, name, amount)),
  };
}

/** For a command that has no state to keep them in. */
export function countersInMemory(): Counters {
  const values = new Map<string, number>();
  return {
    get: async (name) => values.get(name) ?? 0,
    set: async (name, value) => void values.set(name, value),
    add: async (name, amount) => void values.set(name, (values.get(name) ?? 0) + amount),
  };
}
