import type { ActionOutcome } from "../actions/proposal.ts";
import { type Instant, toInstant, toMs } from "../core/time.ts";
import type { Signal } from "../detect/signal.ts";
import { actionChosenIn } from "../investigate/model/review.ts";
import { expireAsks, hasPaused, isContained, reactToContainment } from "./containing.ts";
import type { IncidentEvent, Trigger } from "./events.ts";
import type { Attempt, Incident } from "./incident.ts";
import type { Report } from "./inputs.ts";
import { after, escalate, investigate, type Moment, propose, resolve, verify, withdraw } from "./moves.ts";
import {
  fixPhase,
  isAboutAgents,
  isBusy,
  isQuiet,
  pendingApproval,
  sameFinding,
  standingFix,
  symptomsOf,
  unfinishedAttempt,
} from "./status.ts";
import { reactToSteering, withSteering } from "./steered.ts";

/** The first diagnosis rests on little data, so it is redone at these ages of the incident, in buckets. */
const RECHECK_AGES = [2, 6, 20];

/** These ask for a fresh proposal. The others propose only when they find something new. */
const ASKS_ANEW: readonly Trigger[] = ["opened", "redirect", "stale-proposal", "relapse"];

type Of<Kind extends Report["kind"]> = Extract<Report, { kind: Kind }>;

export function open(signals: readonly [Signal, ...Signal[]]): IncidentEvent[] {
  return [{ type: "incident.opened", signals }, investigate("opened")];
}

/** The events that a report causes. Pure. A report that comes late or twice causes none. */
export function react(incident: Incident, report: Report, moment: Moment): IncidentEvent[] {
  if (report.kind === "observed") return [report.event];
  if (report.kind === "steered") return reactToSteering(incident, report);
  return incident.resolution ? [] : withSteering(incident, effectsOf(incident, report, moment), moment);
}

function effectsOf(
  incident: Incident,
  report: Exclude<Report, { kind: "observed" | "steered" }>,
  moment: Moment,
): IncidentEvent[] {
  if ("round" in report && report.round !== incident.investigating?.round) return [];
  switch (report.kind) {
    case "signals":
      return onSignals(incident, report, moment);
    case "merged":
      return canMerge(incident) ? resolve(incident, "merged", report.into) : [];
    case "timer":
      return onTimer(incident, moment);
    case "noted":
      return [{ type: "investigation.noted", text: report.text, evidence: report.evidence }];
    case "investigated":
      return [...onInvestigated(incident, report, moment), ...(report.wantsReview ? [investigate("review")] : [])];
    case "investigation-failed": {
      const { reason } = report;
      const failed: IncidentEvent = { type: "investigation.failed", reason, recheckAt: nextRecheck(incident, moment) };
      return fixPhase(incident) === "investigating"
        ? [failed, escalate(`The investigation failed: ${reason}`)]
        : [failed];
    }
    case "action-starting":
      return onActionStarting(incident, report, moment);
    case "action-finished": {
      const attempt = unfinishedAttempt(incident);
      return attempt?.approvalId === report.approvalId ? finish(incident, attempt, report.outcome, moment) : [];
    }
    case "verified":
      return onVerified(incident, report, moment);
    case "surveyed":
    case "undo-starting":
    case "undo-finished":
      return reactToContainment(incident, report, moment);
  }
}

/** What an incident has set in motion stays with it, or another might do it again. */
function canMerge(incident: Incident): boolean {
  if (incident.containment.calls.some(({ fate }) => fate)) return false;
  return fixPhase(incident) !== "acting" && !(fixPhase(incident) === "verifying" && standingFix(incident));
}

function onSignals(
  incident: Incident,
  { raised = [], cleared = [], lapsed = [] }: Of<"signals">,
  moment: Moment,
): IncidentEvent[] {
  const events: IncidentEvent[] = [];
  if (cleared.length > 0) events.push({ type: "signals.cleared", keys: cleared });
  if (lapsed.length > 0) events.push({ type: "signals.lapsed", keys: lapsed });
  if (raised.length > 0) events.push({ type: "signals.raised", signals: raised });
  const next = after(incident, events, moment);
  const quiet = isQuiet(next);

  if (fixPhase(incident) === "verifying" && !quiet && !standingFix(incident)) {
    const summary = "The trouble came back before recovery was proved.";
    const verification = { verdict: "still-failing", summary, evidence: [] } as const;
    return [...events, { type: "verification.finished", verification }, investigate("relapse")];
  }
  if (isBusy(incident)) return events;
  if (quiet && !isQuiet(incident)) {
    return [
      ...events,
      ...withdraw(incident, lapsed.length > 0 ? "The failing traffic is gone." : "The symptoms have cleared."),
      ...(isAboutAgents(next) ? [] : [verify(moment)]),
    ];
  }
  if (quiet || raised.length === 0 || incident.investigating) return events;
  return [...events, investigate(isQuiet(incident) ? "relapse" : "new-signals")];
}

function onTimer(incident: Incident, moment: Moment): IncidentEvent[] {
  const isDue = (at: Instant | undefined): boolean => at !== undefined && toMs(at) <= moment.now;
  const events = expireAsks(incident, moment);
  const pending = pendingApproval(incident);
  if (isDue(incident.snoozedUntil)) events.push({ type: "incident.snoozed", until: null });
  if (pending && isDue(pending.expiresAt)) {
    events.push(
      { type: "approval.settled", approvalId: pending.id, status: "expired" },
      escalate(`Nobody answered "${pending.request.proposal.title}" in time. Redirect to be asked again.`),
    );
  }
  if (isDue(incident.recheckAt)) events.push(investigate("recheck"));
  return events;
}

function nextRecheck({ openedAt }: Incident, { now, bucketMs }: Moment): Instant | undefined {
  const next = RECHECK_AGES.map((age) => toMs(openedAt) + age * bucketMs).find((at) => at > now);
  return next === undefined ? undefined : toInstant(next);
}

function onInvestigated(incident: Incident, { diagnosis, plan }: Of<"investigated">, moment: Moment): IncidentEvent[] {
  const trigger = incident.investigating?.trigger;
  const finished: IncidentEvent = {
    type: "investigation.finished",
    diagnosis,
    trigger,
    // Signals and rechecks pass unheeded while a model works, so another look follows soon.
    recheckAt: trigger === "review" ? toInstant(moment.now + moment.bucketMs) : nextRecheck(incident, moment),
  };
  const { proposal } = plan;
  const pending = pendingApproval(incident)?.request.proposal;
  const asked = ASKS_ANEW.some((one) => one === trigger);
  const offeredBefore = incident.approvals.some(
    ({ request, status }) => status !== "withdrawn" && request.proposal.action === proposal?.action,
  );
  const nothingNew = sameFinding(incident.diagnosis, diagnosis) && (incident.approvals.length > 0 || !proposal);

  if (pending?.purpose === "undo" || (pending && pending.action === proposal?.action)) return [finished];
  const prefersAnother =
    trigger === "review" && pending && proposal && !offeredBefore && proposal.action === actionChosenIn(diagnosis);
  if (!asked && nothingNew && !prefersAnother) return [finished];
  const withdrawn = withdraw(incident, "The diagnosis has changed.");
  // An agent needs no catalogued fix: containment deals with it, and says when a person is needed.
  if (!proposal) return [finished, ...withdrawn, ...(isAboutAgents(incident) ? [] : [escalate(plan.reason)])];
  if (asked || !offeredBefore) return [finished, ...withdrawn, propose(incident, proposal, moment)];
  return [
    finished,
    ...withdrawn,
    escalate(`"${proposal.title}" suits, but was offered before. Redirect to be asked again.`),
  ];
}

/** The last gate: the intent is recorded once, and only while the approval still means what it meant. */
function onActionStarting(incident: Incident, { approvalId }: Of<"action-starting">, moment: Moment): IncidentEvent[] {
  const attempt = unfinishedAttempt(incident);
  if (attempt?.approvalId !== approvalId || attempt.startedAt) return [];
  const refuse = (detail: string): IncidentEvent[] => finish(incident, attempt, { kind: "refused", detail }, moment);
  if (moment.now >= toMs(attempt.expiresAt)) return refuse("The approval expired before it could be used.");
  const clearedSince = symptomsOf(incident).some(({ clearedAt }) => clearedAt && clearedAt >= attempt.approvedAt);
  if (isQuiet(incident) && clearedSince) return refuse("The symptoms cleared before it ran.");
  return [{ type: "action.started", approvalId }];
}

function finish(incident: Incident, attempt: Attempt, outcome: ActionOutcome, moment: Moment): IncidentEvent[] {
  const finished: IncidentEvent = { type: "action.finished", approvalId: attempt.approvalId, outcome };
  const { title, purpose } = attempt.proposal;
  if (outcome.kind === "unknown") {
    return [finished, escalate(`It is not known whether "${title}" took effect. Check the target. ${outcome.detail}`)];
  }
  if (isQuiet(incident) || (outcome.kind === "done" && purpose === "fix")) return [finished, verify(moment)];
  if (outcome.kind === "done") return [finished, escalate("The fix is undone, and the trouble goes on.")];
  if (outcome.kind === "refused" && purpose === "fix") return [finished, investigate("stale-proposal")];
  return [finished, escalate(`"${title}" was not carried out. ${outcome.detail}`)];
}

function onVerified(
  incident: Incident,
  { since, verification, undo }: Of<"verified">,
  moment: Moment,
): IncidentEvent[] {
  const { watching } = incident;
  if (fixPhase(incident) === "acting" || since !== watchStart(incident)) return [];
  const finished: IncidentEvent = { type: "verification.finished", verification };
  const fix = standingFix(incident);
  if (verification.verdict === "recovered") {
    if (!isQuiet(incident)) return [];
    if (isContained(incident)) return [finished, ...resolve(incident, fix ? "recovered" : "healed")];
    return watching?.deadline || incident.verification?.verdict !== "recovered" ? [finished] : [];
  }
  if (!watching?.deadline || moment.now < toMs(watching.deadline)) return [];
  if (verification.verdict === "no-data" && hasPaused(incident)) return [finished];
  if (verification.verdict === "no-data") return [finished, escalate(`Recovery is unproven. ${verification.summary}`)];
  if (!fix) return [finished, escalate(`It has not recovered. ${verification.summary}`)];
  const offer = undo ? [propose(incident, undo, moment)] : [];
  return [finished, ...offer, escalate(`"${fix.proposal.title}" did not help. ${verification.summary}`)];
}

/** From when data may prove recovery, or undefined while there is no reason to look. */
export function watchStart(incident: Incident): Instant | undefined {
  if (incident.watching?.deadline) return incident.watching.since;
  if (!isQuiet(incident)) return undefined;
  return incident.watching?.since ?? incident.attempts.at(-1)?.finishedAt;
}
