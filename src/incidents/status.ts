import { isPaused, nextUndo, pendingAsks } from "../agents/containment/containment.ts";
import type { Approval, InboxApproval } from "../approvals/approval.ts";
import { refOf, type SubjectRef, sameSubject } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";
import type { Diagnosis, Suspect } from "../investigate/diagnosis.ts";
import type { Attempt, Incident, IncidentSummary, Phase, TrackedSignal } from "./incident.ts";
import { pendingFinding } from "./steering.ts";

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
 * Nor does a series that is gone for good, an agent's conduct or a person's report, while there are others to go by.
 */
export function symptomsOf(incident: Incident): readonly TrackedSignal[] {
  const felt = unlessNone(
    unlessNone(incident.signals, ({ severity }) => severity !== "low"),
    ({ origin }) => origin !== "report",
  );
  const measured = unlessNone(felt, ({ origin, breach }) => origin !== "report" || breach !== undefined);
  return unlessNone(
    unlessNone(measured, ({ conduct }) => !conduct),
    ({ lapsed }) => !lapsed,
  );
}

/** A person's time is rough, and may be of older trouble, so it gives way once a detector has seen users suffer. */
export function firstOnsetOf({ signals, openedAt }: Pick<Incident, "signals" | "openedAt">): Instant {
  const seen = signals.filter(({ origin }) => origin !== "report");
  const counted = seen.some(({ severity }) => severity !== "low") ? seen : signals;
  return counted.map(({ onsetAt }) => onsetAt).sort()[0] ?? openedAt;
}

/** Whether only agents are in trouble. Then containment, and not a service's traffic, says when it is over. */
export function isAboutAgents(incident: Incident): boolean {
  return symptomsOf(incident).every(({ conduct }) => conduct);
}

function unlessNone<Item>(items: readonly Item[], isWanted: (item: Item) => boolean): readonly Item[] {
  return items.some(isWanted) ? items.filter(isWanted) : items;
}

export function isQuiet(incident: Incident): boolean {
  return symptomsOf(incident).every((signal) => signal.clearedAt !== undefined);
}

/** Whether an action is running, or its effect or a recovery is being judged. */
export function isBusy(incident: Incident): boolean {
  return fixPhase(incident) === "acting" || fixPhase(incident) === "verifying";
}

type Progress = Pick<Incident, "attempts" | "watching" | "approvals" | "escalation">;

/** How far the search for a fix has got, whatever is being done about agents. */
export function fixPhase(incident: Progress): Phase {
  if (unfinishedAttempt(incident)) return "acting";
  if (incident.watching?.deadline) return "verifying";
  if (pendingApproval(incident)) return "awaiting-approval";
  return incident.escalation === undefined ? "investigating" : "escalated";
}

export function phaseOf(
  incident: Progress & Pick<Incident, "resolution" | "containment" | "steering" | "investigating">,
): Phase {
  if (incident.resolution) return "resolved";
  const { containment } = incident;
  const fixing = fixPhase(incident);
  if (fixing === "acting" || nextUndo(containment)) return "acting";
  if (pendingAsks(containment).length > 0) return "awaiting-approval";
  if (fixing !== "verifying" && pendingFinding(incident)) return "awaiting-approval";
  if (fixing !== "investigating" || containment.agents.length === 0) return fixing;
  if (containment.agents.some(isPaused)) return "contained";
  return incident.investigating ? "investigating" : "verifying";
}

/** Everything that the incident has asked of people, oldest first. */
export function approvalsOf({ approvals, containment, steering }: Incident): InboxApproval[] {
  return [...steering.approvals, ...approvals, ...containment.approvals].sort((a, b) =>
    a.requestedAt.localeCompare(b.requestedAt),
  );
}

/** The first suspect, unless the diagnosis is inconclusive. */
export function causeOf(diagnosis: Diagnosis | undefined): Suspect | undefined {
  return diagnosis?.confidence === "inconclusive" ? undefined : diagnosis?.suspects[0];
}

/** The cause and everything with a symptom, perhaps with repeats. */
export function involvedIn(incident: Incident): readonly SubjectRef[] {
  return [incident, ...symptomsOf(incident), ...incident.containment.agents];
}

/** Whether two diagnoses blame the same subject for the same fault, or both blame none. */
export function sameFinding(a: Diagnosis | undefined, b: Diagnosis): boolean {
  const [before, after] = [causeOf(a), causeOf(b)];
  if (!before || !after) return a !== undefined && before === after;
  return sameSubject(before, after) && before.faultClass === after.faultClass;
}

/** What waits for a person now: at most one finding and one proposal, and questions about agents' calls. */
export function awaited(incident: Incident): InboxApproval[] {
  return approvalsOf(incident).filter(({ status }) => status === "pending");
}

export function summaryOf(incident: Incident): IncidentSummary {
  const { id, title, phase, severity, onsetAt, openedAt, updatedAt, resolvedAt, resolution } = incident;
  const { acknowledgedBy, assignee, snoozedUntil, waiting } = incident;
  const times = { onsetAt, openedAt, updatedAt, resolvedAt };
  return {
    id,
    ...refOf(incident),
    title,
    phase,
    severity,
    ...times,
    resolution,
    acknowledgedBy,
    assignee,
    snoozedUntil,
    waiting,
  };
}
