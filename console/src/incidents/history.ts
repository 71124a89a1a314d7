import { refOf, type SubjectRef, sameSubject, subjectKey } from "../../../src/core/subject.ts";
import { HOUR, MINUTE, toMs, type Window } from "../../../src/core/time.ts";
import type { Incident } from "../../../src/incidents/incident.ts";
import type { Change } from "../../../src/sources/source.ts";
import type { Mark } from "../charts/plot-options.ts";

/** The first suspect, then wherever a signal fired. */
export function involved(incident: Incident): SubjectRef[] {
  return [...new Map([incident, ...incident.signals].map((ref) => [subjectKey(ref), refOf(ref)])).values()];
}

/** The incident with enough calm either side to compare. How long detection took gives the data's time scale. */
export function windowOf({ onsetAt, openedAt, updatedAt, resolvedAt }: Incident, browserNow: number): Window {
  // The browser's clock may be behind the server's.
  const now = Math.max(browserNow, toMs(updatedAt));
  const onset = toMs(onsetAt);
  const end = resolvedAt ? toMs(resolvedAt) : now;
  const margin = Math.min(Math.max(MINUTE, 6 * (toMs(openedAt) - onset), (end - onset) / 2), 6 * HOUR);
  return { from: Math.round(onset - margin), to: Math.round(Math.min(now, end + margin / 2)) };
}

function labelOf({ kind, subject, version, description }: Change): string {
  if (kind === "event") return `${subject}: ${description.replace(/[,:].*/s, "")}`;
  return kind === "config" ? `${subject} reconfigured` : `Deployed ${subject} ${version}`;
}

export function marksOf(incident: Incident, changes: readonly Change[]): Mark[] {
  const { onsetAt, attempts, resolution, resolvedAt } = incident;
  const subjects = involved(incident);
  const marks: Mark[] = [{ time: toMs(onsetAt), label: "Onset", tone: "bad" }];
  for (const change of changes.filter((change) => subjects.some((subject) => sameSubject(subject, change)))) {
    marks.push({ time: change.time, label: labelOf(change), tone: "neutral" });
  }
  for (const { startedAt, proposal, outcome } of attempts) {
    if (!startedAt || outcome?.kind === "refused") continue;
    marks.push({ time: toMs(startedAt), label: proposal.purpose === "undo" ? "Undo" : "Fix", tone: "warn" });
  }
  if (resolvedAt && (resolution === "recovered" || resolution === "healed")) {
    marks.push({ time: toMs(resolvedAt), label: "Recovery verified", tone: "good" });
  }
  return marks.sort((a, b) => a.time - b.time);
}
