import { REWRITES, type Rewrite } from "../audit/events.ts";
import { NIGHTDESK } from "../core/actor.ts";
import type { Instant } from "../core/time.ts";
import { saveRecap } from "../incidents/past/table.ts";
import { summaryOf } from "../incidents/status.ts";
import { getIncident } from "../incidents/store.ts";
import { digestWith, type EventRow, salted } from "../state/chain.ts";
import type { StateDatabase } from "../state/database.ts";
import { appendNext } from "../state/journal.ts";
import type { Scrubber } from "./scrub.ts";

export interface Rewriting {
  readonly scrubber: Scrubber;
  readonly cause: Rewrite["cause"];
  readonly at: Instant;
}

export const isIncident = (stream: string): boolean => stream.startsWith("inc-");
export const isHeldCall = (stream: string): boolean => stream.startsWith("call-");

/** Changed behind the chain's back. Rewriting it would put an erasure's word behind the forgery. */
async function isForged(db: StateDatabase, { position, salt, data, digest, erased_by }: EventRow): Promise<boolean> {
  const found = digestWith(salt, data);
  if (erased_by === null) return found !== digest;
  const erasure = await db.selectFrom("events").select("data").where("position", "=", erased_by).executeTakeFirst();
  return !erasure?.data.includes(JSON.stringify([position, found]));
}

/** The only code that changes an event. It belongs in a transaction, with the entry that accounts for the change. */
export async function rewriteEvents(
  db: StateDatabase,
  rows: readonly EventRow[],
  { scrubber, cause, at }: Rewriting,
): Promise<void> {
  const changed = [];
  for (const row of rows) {
    const data = scrubber.json(row.data, row.stream);
    if (data !== row.data) changed.push({ position: row.position, ...salted(data), isForged: await isForged(db, row) });
  }
  if (changed.length === 0) return;
  const entries = changed.filter((one) => !one.isForged).map(({ position, digest }) => [position, digest] as const);
  const rewrite: Rewrite = { type: "entries.rewritten", cause, entries };
  const erased_by = (await appendNext(db, REWRITES, rewrite, { at, actor: NIGHTDESK })).position;
  for (const { position, data, salt } of changed) {
    await db.updateTable("events").set({ data, salt, erased_by }).where("position", "=", position).execute();
  }
}

/** Erases from an incident or a held call, and from all that is derived from it, in the caller's transaction. */
export async function rewriteStream(db: StateDatabase, stream: string, rewriting: Rewriting): Promise<void> {
  const { scrubber } = rewriting;
  const rows = await db.selectFrom("events").selectAll().where("stream", "=", stream).orderBy("seq").execute();
  await rewriteEvents(db, rows, rewriting);

  for (const { position } of rows.filter(({ type }) => type === "approval.requested")) {
    const approval = await db.selectFrom("approvals").select("data").where("position", "=", position).execute();
    for (const { data } of approval) {
      await db
        .updateTable("approvals")
        .set({ data: scrubber.json(data) })
        .where("position", "=", position)
        .execute();
    }
  }
  if (!isIncident(stream)) return;

  for (const { id, data } of await db.selectFrom("evidence").selectAll().where("stream", "=", stream).execute()) {
    const left = scrubber.evidence(data, stream);
    if (left !== data) await db.updateTable("evidence").set({ data: left }).where("id", "=", id).execute();
  }
  const incident = await getIncident(db, stream);
  const summary = JSON.stringify(summaryOf(incident));
  await db.updateTable("incidents").set({ summary }).where("id", "=", stream).execute();
  await saveRecap(db, incident);
}

/** Erasing from an incident that is open, or a call that waits, would change what a person is about to decide on. */
export async function isInUse(db: StateDatabase, stream: string): Promise<boolean> {
  const open = isIncident(stream)
    ? db.selectFrom("incidents").select("id").where("id", "=", stream).where("resolution", "is", null)
    : db.selectFrom("ledger").select("id").where("id", "=", stream).where("due", "is not", null);
  return (await open.execute()).length > 0;
}
