import type { Proposal } from "../actions/proposal.ts";
import { messageOf } from "../core/errors.ts";
import { holds } from "../core/expression.ts";
import { formatDuration, plural } from "../core/format.ts";
import { describeSubject, sameSubject } from "../core/subject.ts";
import { type Instant, toInstant, toMs } from "../core/time.ts";
import type { Incident } from "../incidents/incident.ts";
import { causeOf } from "../incidents/status.ts";
import { gapsIn } from "../investigate/self-check/verdict.ts";
import type { Rule } from "./autonomy.ts";
import { describeFreeze, type Freeze } from "./freeze.ts";
import type { Run } from "./runs.ts";
import { DOUBTED_FOR_MS, type Unvouched } from "./unvouched.ts";

/** A fix that a rule is about to approve, or has approved and is about to start. */
export interface Candidate {
  readonly rule: Rule;
  readonly approvalId: string;
  readonly proposal: Proposal;
  readonly incident: Incident;
  readonly freeze: Freeze;
  /** How many people the operator requires for it. */
  readonly people: number;
  /** The target's latest fix, in any incident. */
  readonly lastFix?: Run;
  /** How many fixes the rule has started within its period. */
  readonly used: number;
  readonly unvouched: Unvouched;
  /** Whether a window covers the target, now or at the onset. */
  readonly inMaintenance: boolean;
  readonly restoredAt?: Instant;
}

type Objection = (candidate: Candidate) => string | undefined | false;

const notForRules: Objection = ({ proposal }) => proposal.purpose === "undo" && "Only a person takes a fix back.";

const needsTwo: Objection = ({ people }) => people > 1 && "Two people must approve this, as `approvals` says.";

const frozen: Objection = ({ freeze }) => freeze.on && describeFreeze(freeze);

/** A window mutes the target's own signals, but its callers' can still lead to it. */
const maintained: Objection = ({ inMaintenance, proposal }) =>
  inMaintenance && `A maintenance window covers ${describeSubject(proposal)}, so a person may be at work on it.`;

const beforeRestore: Objection = ({ restoredAt, incident }) =>
  restoredAt !== undefined &&
  incident.onsetAt <= restoredAt &&
  "The trouble began before the state was restored from a backup, so a fix may have run already.";

const takenUp: Objection = ({ incident: { signals, notes, steering, approvals, ...people } }) =>
  (signals[0]?.origin === "report" ||
    notes.length + steering.doubted.length > 0 ||
    approvals.some(({ status }) => status === "rejected") ||
    (people.acknowledgedBy ?? people.assignee ?? people.snoozedUntil) !== undefined) &&
  "A person has taken this incident up, and may be at work on it.";

const triedBefore: Objection = ({ incident, approvalId }) => {
  const earlier = incident.attempts.findLast((attempt) => attempt.approvalId !== approvalId);
  if (!earlier) return undefined;
  const { outcome, proposal } = earlier;
  if (outcome?.kind === "done") return `An earlier fix, "${proposal.title}", did not end the trouble.`;
  return `An earlier try, "${proposal.title}", did not go through. ${outcome?.detail}`;
};

const failedLastTime: Objection = ({ lastFix, proposal }) =>
  lastFix &&
  lastFix.result !== "recovered" &&
  `The last fix of ${describeSubject(proposal)}, in ${lastFix.incident_id}, failed or was never proved to work.`;

const noCredential: Objection = ({ incident: { signals, onsetAt }, proposal, unvouched }) => {
  const isRecent = (time: number): boolean => time > 0 && time >= toMs(onsetAt) - DOUBTED_FOR_MS;
  if (isRecent(unvouched.anonymous))
    return `Telemetry came with no credential, last at ${toInstant(unvouched.anonymous)}, so it could be forged.`;
  if (isRecent(unvouched.impersonating))
    return `Telemetry of ${proposal.subject} came with an agent's token, which is no credential for a service.`;
  if (signals.some(({ conduct }) => conduct && !conduct.authenticated))
    return "The data against an agent came with no credential.";
  const isFirstHand = signals.some((signal) => signal.alert || sameSubject(signal.series ?? signal, proposal));
  return (
    isRecent(unvouched.byAgents) &&
    !isFirstHand &&
    `Only its callers show ${proposal.subject} failing, and an agent's token could have sent their telemetry.`
  );
};

const unsure: Objection = ({ incident: { diagnosis }, rule, proposal }) => {
  const cause = causeOf(diagnosis);
  if (!diagnosis || !cause || !sameSubject(cause, proposal)) return `The diagnosis does not blame ${proposal.subject}.`;
  const { confidence } = diagnosis;
  return (
    confidence !== "high" &&
    confidence !== rule.limits.confidence &&
    `The diagnosis has ${confidence} confidence, and the rule needs ${rule.limits.confidence}.`
  );
};

const unchecked: Objection = ({ incident: { diagnosis } }) => {
  if (!diagnosis?.selfCheck) return "The diagnosis has had no self-check.";
  return diagnosis.selfCheck.verdict === "fail" && `The self-check objected. ${gapsIn(diagnosis.selfCheck).join(" ")}`;
};

/** A model can hold a fix back, and can never be the reason that one runs. */
const disputed: Objection = ({ incident: { diagnosis, investigating } }) => {
  if (investigating?.trigger === "review") return "A model is still testing the diagnosis.";
  const review = diagnosis?.review;
  if (!review || review.outcome === "unavailable") return undefined;
  return review.outcome !== "confirmed" && `${review.model} did not confirm the computed diagnosis.`;
};

const irreversible: Objection = ({ proposal, rule }) =>
  !proposal.undo && !rule.limits.irreversible && "It has no way back, which the rule does not allow.";

const usedUp: Objection = ({ used, rule: { limits } }) =>
  used >= limits.runs &&
  `The rule has run ${plural(used, "fix", "fixes")} within ${formatDuration(limits.per)}, which is its limit.`;

const outOfBounds: Objection = ({ rule: { limits }, proposal, incident: { severity, diagnosis } }) => {
  const facts = { args: proposal.arguments, severity, faultClass: diagnosis?.faultClass ?? "unknown" };
  try {
    return limits.when && !holds(limits.when, facts) && `The rule's limit \`${limits.when.text}\` does not hold.`;
  } catch (error) {
    return `The rule's limit could not be judged: ${messageOf(error)}.`;
  }
};

const OBJECTIONS: readonly Objection[] = [
  notForRules,
  needsTwo,
  frozen,
  maintained,
  beforeRestore,
  triedBefore,
  failedLastTime,
  takenUp,
  noCredential,
  irreversible,
  usedUp,
  outOfBounds,
  unsure,
  unchecked,
  disputed,
];

/** Why a person must decide after all, or undefined when the rule may. Pure. */
export function objectionTo(candidate: Candidate): string | undefined {
  return OBJECTIONS.map((objection) => objection(candidate)).find(Boolean) || undefined;
}
