import { refOf, sameSubject } from "../core/subject.ts";
import type { PastIncident, PastIncidents } from "../investigate/lookups/lookups.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Incident } from "./incident.ts";
import { getIncident, listIncidents } from "./store.ts";

const SEARCHED = 500;

/** Looks among the latest resolved incidents, newest first. */
export function pastIncidentsIn(db: StateDatabase): PastIncidents {
  return async (subject, limit) => {
    const { items } = await listIncidents(db, { status: "resolved", limit: SEARCHED });
    const alike = items.filter((one) => one.resolution !== "merged" && (!subject || sameSubject(one, subject)));
    return Promise.all(alike.slice(0, limit).map(async ({ id }) => recall(await getIncident(db, id))));
  };
}

function recall(incident: Incident): PastIncident {
  const { id, openedAt, title, diagnosis, resolution = "", attempts } = incident;
  const fixes = attempts.map(({ proposal, verdict, outcome }) => ({
    title: proposal.title,
    result: verdict ?? outcome?.kind ?? "unknown",
  }));
  return { id, ...refOf(incident), openedAt, title, diagnosis: diagnosis?.summary ?? "", resolution, fixes };
}
