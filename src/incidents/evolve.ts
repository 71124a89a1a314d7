import { accused, evolveContainment, reopen, UNCONTAINED } from "../agents/containment/containment.ts";
import { isFinding, isProposal, settle } from "../approvals/approval.ts";
import { plural } from "../core/format.ts";
import { refOf } from "../core/subject.ts";
import { SEVERITIES, type Signal } from "../detect/signal.ts";
import type { FaultClass } from "../investigate/diagnosis.ts";
import type { Stamp } from "../state/journal.ts";
import type { IncidentEvent } from "./events.ts";
import type { Attempt, Incident, TrackedSignal } from "./incident.ts";
import { causeOf, firstOnsetOf, phaseOf } from "./status.ts";
import { doubt, evolveSteering, UNSTEERED } from "./steering.ts";

type Stamped = IncidentEvent & Stamp & { readonly stream: string };
type Derived = "title" | "waiting" | "phase" | "severity" | "onsetAt" | "subject" | "environment" | "namespace";
type Facts = Omit<Incident, Derived>;

const FAULT_TITLES: Readonly<Record<FaultClass, string>> = {
  "bad-release": "Bad release of",
  overload: "Overload of",
  "resource-leak": "Resource leak in",
  "cpu-saturation": "CPU saturation in",
  "network-delay": "Network delay to",
  errors: "Errors in",
  slowdown: "Slowdown in",
  "broken-logic": "Skipped work in",
  outage: "Outage of",
  "outsized-amount": "Outsized actions by",
  "value-collapse": "Collapsed values from",
  "one-beneficiary": "Repeated actions for one beneficiary by",
  "stuck-loop": "Stuck loop in",
  "rate-surge": "Surge of calls from",
  "error-surge": "Failing tool calls in",
  "token-surge": "Surge of tokens in",
  "limit-broken": "Limit broken by",
  "guard-trips": "Repeated guard trips by",
  unknown: "Unusual behaviour in",
};

export function fold(events: readonly Stamped[]): Incident | undefined {
  return events.reduce<Incident | undefined>(evolve, undefined);
}

/** The incident after one more event. Pure, and total: the journal is never refused. */
export function evolve(before: Incident | undefined, event: Stamped): Incident {
  const facts: Facts = before ?? {
    id: event.stream,
    seq: 0,
    openedAt: event.at,
    updatedAt: event.at,
    signals: [],
    approvals: [],
    attempts: [],
    delays: [],
    containment: UNCONTAINED,
    steering: UNSTEERED,
    investigations: 0,
    notes: [],
  };
  return derive({ ...facts, ...changesOf(facts, event), seq: facts.seq + 1, updatedAt: event.at });
}

function changesOf(facts: Facts, event: Stamped): Partial<Facts> {
  switch (event.type) {
    case "incident.opened":
    case "signals.raised": {
      const raised = new Map(facts.signals.map((signal) => [signal.key, signal]));
      for (const signal of event.signals) raised.set(signal.key, track(signal, raised.get(signal.key), event));
      return { signals: [...raised.values()] };
    }
    case "signals.cleared":
    case "signals.lapsed": {
      const keys = new Set(event.keys);
      const end = { clearedAt: event.at, lapsed: event.type === "signals.lapsed" };
      return { signals: facts.signals.map((one) => (keys.has(one.key) ? { ...one, ...end } : one)) };
    }
    case "investigation.started":
      return {
        investigating: { round: facts.seq + 1, trigger: event.trigger },
        recheckAt: undefined,
        ...(event.note === undefined
          ? {}
          : {
              notes: [...facts.notes, event.note],
              escalation: undefined,
              containment: reopen(facts.containment),
              steering: doubt(facts),
            }),
      };
    case "investigation.noted":
    case "attempt.started":
    case "model.called":
    case "tool.called":
    case "self-check.finished":
    case "self-check.read-back":
      return {};
    case "investigation.finished":
    case "investigation.failed":
      return {
        diagnosis: event.type === "investigation.finished" ? event.diagnosis : facts.diagnosis,
        investigating: undefined,
        investigations: facts.investigations + 1,
        recheckAt: event.recheckAt,
      };
    case "finding.accepted":
    case "question.asked":
    case "question.answered":
    case "postmortem.changed":
      return { steering: evolveSteering(facts, event) };
    case "approval.requested":
      if (isFinding(event.approval)) return { steering: evolveSteering(facts, { ...event, approval: event.approval }) };
      if (!isProposal(event.approval))
        return { containment: evolveContainment(facts.containment, { ...event, approval: event.approval }) };
      return { approvals: [...facts.approvals, event.approval], escalation: undefined };
    case "approval.settled": {
      if (facts.steering.approvals.some(({ id }) => id === event.approvalId))
        return { steering: evolveSteering(facts, event) };
      const approvals = facts.approvals.map((one) => (one.id === event.approvalId ? settle(one, event) : one));
      const approval = approvals.find((one) => one.id === event.approvalId);
      if (!approval) return { containment: evolveContainment(facts.containment, event) };
      if (event.status !== "approved") return { approvals };
      const { proposal } = approval.request;
      const { id: approvalId, settledBy: approvedBy = event.actor, rule, expiresAt } = approval;
      const attempt = { approvalId, proposal, approvedBy, rule, approvedAt: event.at, expiresAt };
      return { ...AT_REST, approvals, attempts: [...facts.attempts, attempt] };
    }
    case "autonomy.withheld": {
      const { approvalId, withheld } = event;
      return { approvals: facts.approvals.map((one) => (one.id === approvalId ? { ...one, withheld } : one)) };
    }
    case "autonomy.shadowed":
      return { shadowed: { proposal: event.proposal, rule: event.rule, objection: event.objection } };
    case "action.delayed": {
      const { id, reason, until } = event;
      return { delays: [...undelayed(facts, id).delays, { id, reason, until }] };
    }
    case "action.started":
      return { ...lastAttempt(facts, { startedAt: event.at }), ...undelayed(facts, event.approvalId) };
    case "action.finished":
      return {
        ...lastAttempt(facts, { finishedAt: event.at, outcome: event.outcome }),
        ...undelayed(facts, event.approvalId),
      };
    case "verification.started":
      return { ...AT_REST, watching: { since: event.since, deadline: event.deadline } };
    case "verification.finished": {
      const { verification } = event;
      const last = facts.attempts.at(-1);
      const judged =
        last?.outcome?.kind === "done" && last.proposal.purpose === "fix" && last.verdict !== "still-failing";
      return {
        verification,
        watching: facts.watching && { since: facts.watching.since },
        ...(judged ? lastAttempt(facts, { verdict: verification.verdict }) : {}),
      };
    }
    case "containment.standing": {
      const isOutdated = accused(facts.containment, event.agent)?.summary === facts.escalation;
      return { containment: evolveContainment(facts.containment, event), ...(isOutdated && { escalation: undefined }) };
    }
    case "containment.paused":
    case "containment.suspected":
    case "containment.prevented":
    case "undo.authorised":
      return { containment: evolveContainment(facts.containment, event) };
    case "undo.started":
    case "undo.finished":
      return { containment: evolveContainment(facts.containment, event), ...undelayed(facts, event.callId) };
    case "incident.escalated":
      return { escalation: event.reason };
    case "incident.acknowledged":
      return { acknowledgedBy: event.actor };
    case "incident.assigned":
      return { assignee: event.assignee ?? undefined };
    case "incident.snoozed":
      return { snoozedUntil: event.until ?? undefined };
    case "incident.resolved":
      return {
        ...AT_REST,
        resolvedAt: event.at,
        resolution: event.resolution,
        snoozedUntil: undefined,
        mergedInto: event.resolution === "merged" ? event.note : undefined,
      };
  }
}

const AT_REST = { investigating: undefined, recheckAt: undefined, watching: undefined, escalation: undefined };

/** A signal that fires again keeps its first onset and its worst severity. */
function track(signal: Signal, earlier: TrackedSignal | undefined, { at }: Stamp): TrackedSignal {
  if (!earlier) return { ...signal, raisedAt: at };
  const { severity } = worstOf([signal, earlier]) ?? signal;
  return { ...signal, severity, onsetAt: earlier.onsetAt, raisedAt: earlier.raisedAt };
}

function lastAttempt({ attempts }: Facts, change: Partial<Attempt>): Pick<Facts, "attempts"> {
  return { attempts: attempts.map((one, index) => (index === attempts.length - 1 ? { ...one, ...change } : one)) };
}

function undelayed({ delays }: Facts, id: string): Pick<Facts, "delays"> {
  return { delays: delays.filter((delay) => delay.id !== id) };
}

function worstOf(signals: readonly Signal[]): Signal | undefined {
  const severity = SEVERITIES.findLast((level) => signals.some((signal) => signal.severity === level));
  return signals.find((signal) => signal.severity === severity);
}

/** One alert's words would make a storm look like trouble in one place. */
function breadthOf({ signals }: Facts, worst: Signal): string {
  const others = signals.filter(({ alert, subject }) => alert && subject !== worst.subject).length;
  return others > 0 ? ` With it came ${plural(others, "alert")} on other subjects.` : "";
}

function derive(facts: Facts): Incident {
  const worst = worstOf(facts.signals);
  if (!worst) throw new Error(`${facts.id} does not begin with its signals`);
  const cause = causeOf(facts.diagnosis);
  return {
    ...facts,
    ...refOf(facts.diagnosis?.suspects[0] ?? worst),
    title: cause ? `${FAULT_TITLES[cause.faultClass]} ${cause.subject}` : worst.summary + breadthOf(facts, worst),
    severity: worst.severity,
    onsetAt: cause && facts.diagnosis ? facts.diagnosis.onsetAt : firstOnsetOf(facts),
    phase: phaseOf(facts),
    waiting: facts.delays[0]?.reason,
  };
}
