import type { Approval } from "../approvals/approval.ts";
import { type SubjectRef, sameSubject } from "../core/subject.ts";
import type { Diagnosis, Suspect } from "../investigate/diagnosis.ts";
import type { Attempt, Incident, TrackedSignal } from "./incident.ts";

export function pendingApproval(incident: Pick<Incident, "approvals">): Approval | undefined {
  const last = incident.approvals.at(-1);
  return last?.status === "pending" ? last : undefined;
}

/** The action that is approved and has no outcome yet. */
export function unfinishedAttempt(incident: Pick<Incident, "attempts">): Attempt | undefined {
  const last = incident.attempts.at(-1);
  return last?.outcome ? undefined : last;
}

/** The fix that is in effect and not known to have failed. */
export function standingFix(incident: Incident): Attempt | undefined {
  const last = incident.attempts.findLast((attempt) => attempt.outcome?.kind !== "refused");
  const stands = last?.proposal.purpose === "fix" && last.outcome?.kind === "done" && last.verdict !== "still-failing";
  return stands ? last : undefined;
}

/**
 * What recovery is judged on. Once users have felt it, a harmless leftover such as high traffic does not count.
 * Nor does a series that is gone for good, while there are others to go by.
 */
export function symptomsOf(incident: Incident): readonly TrackedSignal[] {
  const felt = unlessNone(incident.signals, ({ severity }) => severity !== "low");
  return unlessNone(felt, ({ lapsed }) => !lapsed);
}

function unlessNone<Item>(items: readonly Item[], isWanted: (item: Item) => boolean): readonly Item[] {
  return items.some(isWanted) ? items.filter(isWanted) : items;
}

export function isQuiet(incident: Incident): boolean {
  return symptomsOf(incident).every((signal) => signal.clearedAt !== undefined);
}

/** Whether an action is running, or its effect or a recovery is being judged. */
export function isBusy(incident: Incident): boolean {
  return incident.phase === "acting" || incident.phase === "verifying";
}

/** The first suspect, unless the diagnosis is inconclusive. */
export function causeOf(diagnosis: Diagnosis | undefined): Suspect | undefined {
  return diagnosis?.confidence === "inconclusive" ? undefined : diagnosis?.suspects[0];
}

/** The cause and everything with a symptom, perhaps with repeats. */
export function involvedIn(incident: Incident): readonly SubjectRef[] {
  return [incident, ...symptomsOf(incident)];
}

/** Whether two diagnoses blame the same subject for the same fault, or both blame none. */
export function sameFinding(a: Diagnosis | undefined, b: Diagnosis): boolean {
  const [before, after] = [causeOf(a), causeOf(b)];
  if (!before || !after) return a !== undefined && before === after;
  return sameSubject(before, after) && before.faultClass === after.faultClass;
}
