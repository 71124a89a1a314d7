import type { Kysely } from "kysely";
import { NIGHTDESK } from "../core/actor.ts";
import type { IdMaker } from "../core/digest.ts";
import { type Instant, MINUTE, toInstant, toMs } from "../core/time.ts";
import { key, required } from "../state/columns.ts";
import type { StateDatabase } from "../state/database.ts";
import { appendNext } from "../state/journal.ts";
import type { AlarmEvent, OwnAlarm } from "./alarm.ts";

export interface AlarmTables {
  /** Those that are up. Each replica that sees the trouble renews `seen_at`. */
  alarms: { key: string; seen_at: Instant; data: string };
}

export async function createAlarmTables({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("alarms")
    .addColumn("key", "text", key)
    .addColumn("seen_at", "text", required)
    .addColumn("data", "text", required)
    .execute();
}

export interface Trouble extends Pick<OwnAlarm, "kind" | "title" | "text"> {
  /** One key is one alarm, whichever replica sees it. */
  readonly key: string;
  /** Until then it keeps an alarm up, and raises none. */
  readonly isOverdue: boolean;
}

/** An alarm clears once no replica has seen its trouble for this long, so it does not flap. */
export const CLEAR_AFTER_MS = MINUTE;

export async function openAlarms(db: StateDatabase): Promise<OwnAlarm[]> {
  const rows = await db.selectFrom("alarms").select("data").orderBy("key").execute();
  return rows.map(({ data }) => JSON.parse(data));
}

/** Brings the alarms into line with what one replica sees. Call it in a transaction. */
export async function reconcileAlarms(
  db: StateDatabase,
  troubles: readonly Trouble[],
  { now, startedAt, newId }: { readonly now: number; readonly startedAt: number; readonly newId: IdMaker },
): Promise<void> {
  const stamp = { at: toInstant(now), actor: NIGHTDESK };
  const record = (type: AlarmEvent["type"], { id, title, text }: OwnAlarm): Promise<unknown> =>
    appendNext<AlarmEvent>(db, id, { type, title, text }, stamp);
  const rows = await db.selectFrom("alarms").selectAll().execute();
  for (const row of rows) {
    const alarm: OwnAlarm = JSON.parse(row.data);
    const trouble = troubles.find((one) => one.key === row.key);
    if (trouble) {
      const data = JSON.stringify({ ...alarm, text: trouble.text });
      await db.updateTable("alarms").set({ seen_at: stamp.at, data }).where("key", "=", row.key).execute();
    } else if (now - Math.max(startedAt, toMs(row.seen_at)) >= CLEAR_AFTER_MS) {
      await db.deleteFrom("alarms").where("key", "=", row.key).execute();
      await record("alarm.cleared", alarm);
    }
  }
  for (const { key, isOverdue, ...trouble } of troubles) {
    if (!isOverdue || rows.some((row) => row.key === key)) continue;
    const alarm = { ...trouble, id: newId("alarm"), raisedAt: stamp.at };
    await db
      .insertInto("alarms")
      .values({ key, seen_at: stamp.at, data: JSON.stringify(alarm) })
      .execute();
    await record("alarm.raised", alarm);
  }
}
