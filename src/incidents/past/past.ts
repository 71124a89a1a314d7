import { sameSubject } from "../../core/subject.ts";
import { toInstant, toMs, type Window } from "../../core/time.ts";
import type { PastIncident, PastIncidents } from "../../investigate/lookups/lookups.ts";
import type { StateDatabase } from "../../state/database.ts";
import { historyOf } from "../store.ts";
import type { Recap } from "./recap.ts";
import { recapOf } from "./recap.ts";

const SEARCHED = 100;

/** The latest resolved incidents that match, newest first. */
export async function latestRecaps(
  db: StateDatabase,
  { subject, faultClass, before }: { subject?: string; faultClass?: string; before?: string },
): Promise<Recap[]> {
  let query = db.selectFrom("recaps").select("data").where("resolution", "!=", "merged");
  if (subject !== undefined) query = query.where("subject", "=", subject);
  if (faultClass !== undefined) query = query.where("fault_class", "=", faultClass);
  if (before !== undefined) query = query.where("opened_at", "<", before);
  return (await query.orderBy("opened_at", "desc").limit(SEARCHED).execute()).map(({ data }) => JSON.parse(data));
}

/** Every incident that opened in a window, resolved or not, oldest first. */
export async function recapsIn(db: StateDatabase, { from, to }: Window): Promise<Recap[]> {
  const open = await db.selectFrom("incidents").select("id").where("resolution", "is", null).execute();
  const query = db.selectFrom("recaps").select(["id", "data"]).where("opened_at", ">=", toInstant(from));
  const rows = await query.where("opened_at", "<=", toInstant(to)).orderBy("opened_at").execute();
  const recaps = new Map<string, Recap>(rows.map(({ id, data }) => [id, JSON.parse(data)]));
  for (const { id } of open) {
    const { incident, events } = await historyOf(db, id);
    if (toMs(incident.openedAt) >= from && toMs(incident.openedAt) <= to) recaps.set(id, recapOf(incident, events));
  }
  return [...recaps.values()].sort((a, b) => Number(a.openedAt > b.openedAt) - Number(a.openedAt < b.openedAt));
}

export function recall(recap: Recap): PastIncident {
  const { id, subject, environment, namespace, openedAt, title, diagnosis, resolution, fixes } = recap;
  return { id, subject, environment, namespace, openedAt, title, diagnosis, resolution, fixes };
}

/** For the `incidents` read. */
export function pastIncidentsIn(db: StateDatabase): PastIncidents {
  return async (subject, limit) => {
    const recaps = await latestRecaps(db, { subject: subject?.subject });
    return recaps
      .filter((one) => !subject || sameSubject(one, subject))
      .slice(0, limit)
      .map(recall);
  };
}
