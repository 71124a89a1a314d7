import { boundedKey } from "../core/digest.ts";
import { chunks } from "../core/lists.ts";
import { type Instant, MINUTE, toInstant, toMs } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Alert, StoredAlert } from "./alert.ts";
import type { AlertTables } from "./tables.ts";

type Status = AlertTables["alerts"]["status"];

export interface Kept {
  readonly alert: StoredAlert;
  readonly status: Status;
  readonly heardAt: number;
}

/** For this long after a resolution, word that the same occurrence fires is a delayed copy. */
const ECHO_MS = 5 * MINUTE;
const ROWS_AT_ONCE = 500;

export function alertKey({ vendor, id }: Alert): string {
  return boundedKey(`${vendor} ${id}`);
}

/** Whether a message says anything newer than what is kept. Messages come late, twice and out of order. */
export function supersedes(alert: Alert, kept: Kept, now: number): boolean {
  const startsAt = alert.startsAt ?? Number.NaN;
  if (startsAt < kept.alert.startsAt) return alert.status === "firing" && kept.status === "firing";
  if (startsAt !== kept.alert.startsAt || kept.status !== "resolved") return true;
  return alert.status === "firing" && now - kept.heardAt > ECHO_MS;
}

export async function keptAlerts(db: StateDatabase, keys: readonly string[]): Promise<Map<string, Kept>> {
  const kept = new Map<string, Kept>();
  for (const some of batchesOf(keys)) {
    for (const row of await db.selectFrom("alerts").selectAll().where("key", "in", some).execute()) {
      kept.set(row.key, { alert: JSON.parse(row.data), status: row.status, heardAt: toMs(row.heard_at) });
    }
  }
  return kept;
}

export async function saveAlerts(db: StateDatabase, alerts: readonly StoredAlert[], now: number): Promise<void> {
  const rows = alerts.map((alert) => ({
    key: alertKey(alert),
    status: alert.status,
    heard_at: toInstant(now),
    data: JSON.stringify(alert),
  }));
  for (const some of batchesOf(rows)) {
    await db
      .insertInto("alerts")
      .values(some)
      .onConflict((conflict) =>
        conflict.column("key").doUpdateSet(({ ref }) => ({
          status: ref("excluded.status"),
          heard_at: ref("excluded.heard_at"),
          data: ref("excluded.data"),
        })),
      )
      .execute();
  }
}

export async function alertsThatAre(db: StateDatabase, status: Status): Promise<StoredAlert[]> {
  const rows = await db.selectFrom("alerts").select("data").where("status", "=", status).orderBy("key").execute();
  return rows.map(({ data }) => JSON.parse(data));
}

/** An alert that has not been heard of since `before` lapses, and after as long again it is forgotten. */
export async function ageAlerts(db: StateDatabase, before: Instant, now: Instant): Promise<void> {
  await db.deleteFrom("alerts").where("status", "!=", "firing").where("heard_at", "<", before).execute();
  await db
    .updateTable("alerts")
    .set({ status: "lapsed", heard_at: now })
    .where("status", "=", "firing")
    .where("heard_at", "<", before)
    .execute();
}

export function batchesOf<Item>(items: readonly Item[]): Item[][] {
  return chunks(items, ROWS_AT_ONCE);
}
