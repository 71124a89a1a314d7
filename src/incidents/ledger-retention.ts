import { setImmediate } from "node:timers/promises";
import { toMs } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import { openIncidents } from "./store.ts";

/** The guard shares the database, so it must not wait long behind one. */
const ROWS_PER_DELETE = 200;

/** Removes tool and model calls from before a time, less those that an open incident may yet undo. Hourly sums stay. */
export async function pruneLedger(db: StateDatabase, before: number, stop?: AbortSignal): Promise<void> {
  const accusing = (await openIncidents(db)).flatMap(({ signals }) => signals.filter(({ conduct }) => conduct));
  const cutoff = accusing.reduce((earliest, { onsetAt }) => Math.min(earliest, toMs(onsetAt)), before);
  for (const table of ["ledger", "model_calls"] as const) {
    let old = db.selectFrom(table).select("id").where("time", "<", cutoff).limit(ROWS_PER_DELETE);
    // A hold that still waits needs its entry.
    if (table === "ledger") old = old.where("due", "is", null);
    const batch = db.deleteFrom(table).where("id", "in", old);
    while (!stop?.aborted && (await batch.executeTakeFirstOrThrow()).numDeletedRows > 0) await setImmediate();
  }
  // Gives back the room of agents that only telemetry named, and that nobody paused or set.
  await db
    .deleteFrom("agents")
    .where("last_seen", "<", cutoff)
    .where("state", "is", null)
    .where("guarded_at", "is", null)
    .execute();
}
