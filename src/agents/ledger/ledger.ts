import { Refusal } from "../../core/errors.ts";
import { subjectKey } from "../../core/subject.ts";
import { cursorOf } from "../../state/cursors.ts";
import type { StateDatabase } from "../../state/database.ts";
import { Book } from "./book.ts";
import type { Ledger, LedgerEntry, Positioned } from "./entry.ts";

async function after<Item>(
  db: StateDatabase,
  table: "ledger" | "model_calls",
  position: number,
  limit: number,
): Promise<Positioned<Item>[]> {
  const query = db.selectFrom(table).select(["position", "data"]).where("position", ">", position);
  const rows = await query.orderBy("position").limit(limit).execute();
  return rows.map((row) => ({ ...JSON.parse(row.data), position: Number(row.position) }));
}

export function requireEntry(entry: LedgerEntry | undefined, id: string): LedgerEntry {
  if (!entry) throw new Refusal("not-found", `There is no call ${id} in the ledger.`);
  return entry;
}

async function amend(
  db: StateDatabase,
  id: string,
  change: (entry: LedgerEntry) => Partial<LedgerEntry>,
): Promise<void> {
  const book = new Book(db);
  await book.load([id]);
  const entry = requireEntry(book.get(id), id);
  book.put({ ...entry, ...change(entry) });
  await book.save();
}

export const ledger: Ledger = {
  entriesAfter: (db, position, limit) => after(db, "ledger", position, limit),

  usageAfter: (db, position, limit) => after(db, "model_calls", position, limit),

  async entries(db, { agent, tool, from, to, limit }) {
    let query = db.selectFrom("ledger").select("data").where("time", ">=", from).where("time", "<", to);
    if (agent) query = query.where("agent", "=", subjectKey(agent));
    if (tool !== undefined) query = query.where("tool", "=", tool);
    const rows = await query.orderBy("time", "desc").orderBy("row", "desc").limit(limit).execute();
    return rows.map(({ data }) => JSON.parse(data));
  },

  async usage(db, { agent, from, to, limit }) {
    let query = db.selectFrom("model_calls").select("data").where("time", ">=", from).where("time", "<", to);
    if (agent) query = query.where("agent", "=", subjectKey(agent));
    return (await query.orderBy("time", "desc").limit(limit).execute()).map(({ data }) => JSON.parse(data));
  },

  async lastPositions(db) {
    const last = db.selectFrom("model_calls").select("position").orderBy("position", "desc").limit(1);
    return { entries: await cursorOf(db, "feed"), usage: Number((await last.executeTakeFirst())?.position ?? 0) };
  },

  async entry(db, id) {
    const row = await db.selectFrom("ledger").select("data").where("id", "=", id).executeTakeFirst();
    return requireEntry(row && JSON.parse(row.data), id);
  },

  beginUndo: (db, id, incidentId) =>
    amend(db, id, ({ undoSentBy }) => {
      if (undoSentBy) throw new Refusal("conflict", `The undo of ${id} was already sent by ${undoSentBy}.`);
      return { undoSentBy: incidentId };
    }),

  endUndo: (db, id, incidentId, ending, stamp) =>
    amend(db, id, ({ undone = stamp, undoSentBy }) => {
      if (ending === "done") return { undone };
      return ending !== "unknown" && undoSentBy === incidentId ? { undoSentBy: undefined } : {};
    }),
};
