import { describeContainment } from "../agents/containment/sentences.ts";
import { type Approval, afterWhom, isProposal, titleOf } from "../approvals/approval.ts";
import { plural } from "../core/format.ts";
import type { Signal } from "../detect/signal.ts";
import type { Recorded, Resolution, Shadowed, Trigger, Verification } from "../incidents/events.ts";
import type { Incident } from "../incidents/incident.ts";
import { approvalsOf, sameFinding } from "../incidents/status.ts";
import { describeSteering } from "../incidents/steering.ts";
import { describeObservation, describeReview } from "../investigate/model/review.ts";
import { describeReadBack, describeSelfCheck } from "../investigate/self-check/verdict.ts";

/** An event with the sentence that the feed, the CLI and the postmortem all show for it. */
export type TimelineEntry = Recorded & { readonly text: string; readonly evidence: readonly string[] };

const SIGNALS_SPELLED_OUT = 2;

const TRIGGERS: Readonly<Record<Trigger, string>> = {
  opened: "Investigating.",
  "new-signals": "Checking the diagnosis against the new signals.",
  recheck: "Checking the diagnosis against newer data.",
  redirect: "Investigating again.",
  "stale-proposal": "Investigating again, since the proposal no longer fits.",
  review: "A model is testing the diagnosis.",
  relapse: "Investigating again, since the trouble is back.",
};

const VERDICTS: Readonly<Record<Verification["verdict"], string>> = {
  recovered: "Recovered.",
  "still-failing": "Still failing.",
  "no-data": "No data.",
};

export const RESOLUTIONS: Readonly<Record<Resolution, string>> = {
  recovered: "Recovered after the fix",
  healed: "Healed by itself",
  expected: "Marked as expected",
  closed: "Closed",
  merged: "Merged",
};

/** `incident` is the state at or after the event; it supplies what the event only refers to. */
export function toTimelineEntry(event: Recorded, incident: Incident): TimelineEntry {
  return { ...event, text: sentenceOf(event, incident), evidence: evidenceIn(event) };
}

/** Bookkeeping, an outdated count, or a second look that nobody asked for and that found nothing new. */
export function isRoutine(event: Recorded, events: readonly Recorded[]): boolean {
  if (event.type === "undo.started" || event.type === "self-check.read-back") return true;
  if (event.type === "containment.prevented")
    return events.some(({ type, seq }) => type === event.type && seq > event.seq);
  if (event.type === "investigation.started") return event.trigger === "recheck" || event.trigger === "new-signals";
  if (event.type !== "investigation.finished" || event.trigger === "review") return false;
  const last = (type: Recorded["type"]): Recorded | undefined =>
    events.findLast((one) => one.type === type && one.seq < event.seq);
  const [start, before] = [last("investigation.started"), last(event.type)];
  if (start?.type === "investigation.started" && start.trigger === "redirect") return false;
  return before?.type === event.type && sameFinding(before.diagnosis, event.diagnosis);
}

function sentenceOf(event: Recorded, incident: Incident): string {
  const quoted = (id: string): string => {
    const approval = approvalsOf(incident).find((one) => one.id === id);
    return `"${approval ? titleOf(approval.request) : id}"`;
  };
  switch (event.type) {
    case "incident.opened":
      return `Opened. ${spellOut(event.signals)}`;
    case "signals.raised":
      return spellOut(event.signals);
    case "signals.cleared":
    case "signals.lapsed": {
      const cleared = incident.signals.filter(({ key }) => event.keys.includes(key));
      const names = [...new Set(cleared.map(({ kind, subject }) => `${kind} of ${subject}`))];
      const more = names.length > 4 ? `, and ${names.length - 4} more` : "";
      return `${event.type === "signals.lapsed" ? "No more data on" : "No longer firing"}: ${names.slice(0, 4).join(", ")}${more}.`;
    }
    case "investigation.started":
      return event.note ? `Investigating again, as ${event.actor} asked: "${event.note}"` : TRIGGERS[event.trigger];
    case "investigation.noted":
      return event.text;
    case "investigation.finished": {
      const { summary, selfCheck, review } = event.diagnosis;
      if (event.trigger === "review" && review) return describeReview(review);
      return `Diagnosis: ${summary}${selfCheck ? ` ${describeSelfCheck(selfCheck)}` : ""}`;
    }
    case "attempt.started":
    case "model.called":
    case "tool.called":
    case "self-check.finished":
      return describeObservation(event);
    case "investigation.failed":
      return `The investigation failed: ${event.reason}`;
    case "approval.requested": {
      const { request } = event.approval;
      if (request.kind === "finding") return `Found: "${request.title}". Waiting for a person to accept it.`;
      const { rule, settledAt } = incident.approvals.find(({ id }) => id === event.approval.id) ?? {};
      if (rule && settledAt === event.at) return `Proposed: "${titleOf(request)}".`;
      const isUndo = request.kind === "action" && request.proposal.purpose === "undo";
      return `${isUndo ? "Offered to undo the fix" : "Proposed"}: "${titleOf(request)}". Waiting for a person.`;
    }
    case "containment.paused":
    case "containment.standing":
    case "containment.suspected":
    case "containment.prevented":
    case "undo.authorised":
    case "undo.started":
    case "undo.finished":
      return describeContainment(event, incident.containment);
    case "autonomy.withheld":
      return event.withheld;
    case "autonomy.shadowed":
      return describeShadowed(event);
    case "action.delayed": {
      const isFix = incident.approvals.some(({ id }) => id === event.id);
      return `${isFix ? quoted(event.id) : "The next undo"} waits its turn, until ${event.until} at the latest. ${event.reason}`;
    }
    case "approval.settled":
      if (event.rule)
        return `The rule "${event.rule.name}" approved ${quoted(event.approvalId)} unasked. Its limits: ${event.rule.terms}.`;
      return settledSentence(event, quoted(event.approvalId));
    case "self-check.read-back":
      return describeReadBack(event);
    case "finding.accepted":
    case "question.asked":
    case "question.answered":
    case "postmortem.changed":
      return describeSteering(event);
    case "action.started":
      return `Running ${quoted(event.approvalId)}.`;
    case "action.finished": {
      const how = { done: "is done", failed: "failed", refused: "was not run", unknown: "has an unknown outcome" };
      return `${quoted(event.approvalId)} ${how[event.outcome.kind]}. ${event.outcome.detail}`;
    }
    case "verification.started":
      return "Verifying on fresh traffic.";
    case "verification.finished":
      return `${VERDICTS[event.verification.verdict]} ${event.verification.summary}`;
    case "incident.escalated":
      return `Needs a person. ${event.reason}`;
    case "incident.acknowledged":
      return `${event.actor} acknowledged it.`;
    case "incident.assigned":
      return event.assignee ? `${event.actor} assigned it to ${event.assignee}.` : `${event.actor} unassigned it.`;
    case "incident.snoozed":
      return event.until ? `${event.actor} snoozed it until ${event.until}.` : "The snooze is over.";
    case "incident.resolved":
      if (event.resolution === "merged") return `Merged into ${event.note}, which is the same outage.`;
      if (event.resolution === "recovered" || event.resolution === "healed") return `${RESOLUTIONS[event.resolution]}.`;
      return `${RESOLUTIONS[event.resolution]} by ${event.actor}${event.note ? `: "${event.note}"` : "."}`;
  }
}

function settledSentence(
  event: {
    status: Approval["status"];
    actor: string;
    note?: string;
    except?: readonly string[];
    after?: readonly string[];
  },
  title: string,
): string {
  if (event.status === "expired") return `The proposal ${title} expired.`;
  if (event.status === "withdrawn") return `Withdrew ${title}. ${event.note}`;
  const except = event.except?.length ? `, less ${plural(event.except.length, "call")}` : "";
  const note = event.note && event.status !== "redirected" ? `: "${event.note}"` : ".";
  return `${event.actor} ${event.status} ${title}${afterWhom(event)}${except}${note}`;
}

export function describeShadowed({ proposal, rule, objection }: Shadowed): string {
  const otherwise = objection ? `have asked a person. ${objection}` : "have run it unasked.";
  return `In shadow, and not run: "${proposal.title}". Were the rule "${rule}" automatic, it would ${otherwise}`;
}

function spellOut(signals: readonly Signal[]): string {
  const rest = signals.length - SIGNALS_SPELLED_OUT;
  const first = signals
    .slice(0, SIGNALS_SPELLED_OUT)
    .map(({ summary, report }) => (report ? `${summary} ${report.reading}` : summary));
  return [...first, ...(rest > 0 ? [`And ${plural(rest, "more signal")}.`] : [])].join(" ");
}

function evidenceIn(event: Recorded): readonly string[] {
  if (event.type === "investigation.noted") return event.evidence;
  if (event.type === "tool.called") return event.call.evidence ? [event.call.evidence] : [];
  if (event.type === "question.answered") return [...new Set(event.reply.claims.flatMap(({ evidence }) => evidence))];
  if (event.type === "verification.finished") return event.verification.evidence;
  if (event.type === "autonomy.shadowed") return event.proposal.evidence;
  return event.type === "approval.requested" && isProposal(event.approval)
    ? event.approval.request.proposal.evidence
    : [];
}
