import { subjectKey } from "../core/subject.ts";
import type { ReplayedIncident } from "./result.ts";

/** What other settings do to one incident. With no `before` it is new, and with no `after` it is gone. */
export interface IncidentChange {
  readonly type: "change";
  readonly before?: ReplayedIncident;
  readonly after?: ReplayedIncident;
}

/** The incidents that differ between two replays of the same data, oldest first. */
export function compareIncidents(
  before: readonly ReplayedIncident[],
  after: readonly ReplayedIncident[],
): IncidentChange[] {
  const unmatched = new Set(after);
  const changes: IncidentChange[] = [];
  for (const one of before) {
    const other = [...unmatched].find((candidate) => isSameTrouble(one, candidate));
    if (other) unmatched.delete(other);
    const isAlike =
      other?.severity === one.severity && other.openedAt === one.openedAt && other.subject === one.subject;
    if (!isAlike) changes.push({ type: "change", before: one, after: other });
  }
  for (const other of unmatched) changes.push({ type: "change", after: other });
  const timeOf = (change: IncidentChange): string => (change.before ?? change.after)?.openedAt ?? "";
  return changes.sort((a, b) => timeOf(a).localeCompare(timeOf(b)));
}

function isSameTrouble(a: ReplayedIncident, b: ReplayedIncident): boolean {
  const endsBefore = (one: ReplayedIncident, other: ReplayedIncident): boolean =>
    one.resolvedAt !== undefined && one.resolvedAt < other.openedAt;
  const subjects = new Set(a.signals.map(subjectKey));
  return !endsBefore(a, b) && !endsBefore(b, a) && b.signals.some((signal) => subjects.has(subjectKey(signal)));
}
