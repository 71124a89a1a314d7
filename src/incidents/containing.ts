import type { ActionOutcome } from "../actions/proposal.ts";
import {
  accused,
  type CallsRequest,
  isPaused,
  isSettled,
  nextUndo,
  pendingAsks,
} from "../agents/containment/containment.ts";
import { contain } from "../agents/containment/policy.ts";
import type { Survey } from "../agents/containment/survey.ts";
import { type Approval, type Decision, decideApproval } from "../approvals/approval.ts";
import { Refusal } from "../core/errors.ts";
import { toMs } from "../core/time.ts";
import type { IncidentEvent } from "./events.ts";
import type { Incident } from "./incident.ts";
import { after, escalate, investigate, type Moment, resolve, verify } from "./moves.ts";
import { fixPhase, isAboutAgents, isBusy } from "./status.ts";

/** The transitions of an incident's containment, which runs beside its search for a fix. All pure. */

export type ContainmentReport =
  | { readonly kind: "surveyed"; readonly surveys: readonly Survey[] }
  | { readonly kind: "undo-starting"; readonly callId: string }
  | { readonly kind: "undo-finished"; readonly callId: string; readonly outcome: ActionOutcome };

export function reactToContainment(incident: Incident, report: ContainmentReport, moment: Moment): IncidentEvent[] {
  if (report.kind === "surveyed") return onSurveyed(incident, report.surveys, moment);
  const { callId } = report;
  const call = nextUndo(incident.containment);
  if (call?.id !== callId) return [];
  if (report.kind === "undo-finished") return [{ type: "undo.finished", callId, outcome: report.outcome }];
  if (call.fate !== "queued") return [];
  if (call.authority && moment.now < toMs(call.authority.until)) return [{ type: "undo.started", callId }];
  return [
    {
      type: "undo.finished",
      callId,
      outcome: { kind: "refused", detail: "The approval expired before it could be used." },
    },
  ];
}

function onSurveyed(incident: Incident, surveys: readonly Survey[], moment: Moment): IncidentEvent[] {
  const events: IncidentEvent[] = contain(incident.containment, surveys, { ...moment, owner: incident.id });
  for (const event of [...events]) {
    const isAtLarge =
      event.type === "containment.standing" && (event.standing === "loose" || event.standing === "leaking");
    // A mild fault of an agent that a service is to blame for is cured with the service.
    const isOwnFault =
      isAboutAgents(incident) || surveys.some(({ signals }) => signals.some(({ conduct }) => conduct?.severe));
    if (isAtLarge && isOwnFault) events.push(escalate(event.summary));
  }
  const next = after(incident, events, moment);
  // Traffic that only the agent sends could prove nothing while it was paused.
  const wasUnproven = incident.verification?.verdict === "no-data" && !isBusy(incident) && !isAboutAgents(incident);
  if (wasUnproven && hasPaused(incident) && !hasPaused(next)) return [...events, verify(moment)];
  if (!isAboutAgents(next) || !isContained(next) || fixPhase(next) === "acting") return events;
  const intervened =
    next.attempts.length > 0 ||
    next.containment.agents.some(({ resumedAt }) => resumedAt) ||
    next.containment.calls.some(({ fate }) => fate === "undone");
  return [...events, ...resolve(next, intervened ? "recovered" : "healed")];
}

export function hasPaused({ containment }: Incident): boolean {
  return containment.agents.some(isPaused);
}

/** Whether nothing on the agents' side stands in the way of ending the incident. */
export function isContained({ signals, containment }: Incident): boolean {
  const isJudged = signals.every((signal) => !signal.conduct || (signal.clearedAt && accused(containment, signal)));
  return isJudged && isSettled(containment);
}

export function expireAsks({ containment }: Incident, { now }: Moment): IncidentEvent[] {
  return pendingAsks(containment)
    .filter(({ expiresAt }) => toMs(expiresAt) <= now)
    .flatMap(({ id, request }) => [
      { type: "approval.settled", approvalId: id, status: "expired" },
      escalate(`Nobody answered "${request.title}" in time. Redirect to be asked again.`),
    ]);
}

export function decideAsk(
  incident: Incident,
  approval: Approval<CallsRequest>,
  decision: Decision,
  now: number,
): IncidentEvent[] {
  const settled = decideApproval(approval, decision, now);
  if (decision.verdict !== "redirected") return [settled];
  if (isBusy(incident))
    throw new Refusal("conflict", `A fix of ${incident.id} is under way. Redirect it once the verdict is in.`);
  return [settled, investigate("redirect", decision.note ?? "")];
}
