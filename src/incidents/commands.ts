import { decideApproval } from "../approvals/approval.ts";
import { Refusal } from "../core/errors.ts";
import { toInstant } from "../core/time.ts";
import { decideAsk } from "./containing.ts";
import type { IncidentEvent } from "./events.ts";
import type { Incident } from "./incident.ts";
import type { Command } from "./inputs.ts";
import { after, escalate, investigate, type Moment, resolve } from "./moves.ts";
import { fixPhase, isBusy, pendingApproval, unfinishedAttempt } from "./status.ts";
import { accept, decideFinding, obeySteering, withSteering } from "./steered.ts";

/** The events that a person's command causes. Pure. Throws a `Refusal` when it does not fit the incident's state. */
export function obey(incident: Incident, command: Command, moment: Moment): IncidentEvent[] {
  const calledOff = command.kind === "close" || command.kind === "redirect" ? callOff(incident) : [];
  const effects = effectsOf(after(incident, calledOff, moment), command, moment);
  return withSteering(incident, [...calledOff, ...effects], moment);
}

/** An action that only waits its turn has sent nothing, so a person can still stop it. */
function callOff(incident: Incident): IncidentEvent[] {
  const approvalId = unfinishedAttempt(incident)?.approvalId;
  if (!approvalId || !incident.delays.some(({ id }) => id === approvalId)) return [];
  const outcome = { kind: "refused", detail: "A person called it off while it waited." } as const;
  return [{ type: "action.finished", approvalId, outcome }];
}

function effectsOf(incident: Incident, command: Command, moment: Moment): IncidentEvent[] {
  if (command.kind === "accept" || command.kind === "ask") return obeySteering(incident, command, moment);
  if (command.kind === "decide") return decide(incident, command, moment);
  if (incident.resolution) throw new Refusal("conflict", `${incident.id} was resolved at ${incident.resolvedAt}.`);
  switch (command.kind) {
    case "acknowledge":
      return incident.acknowledgedBy ? [] : [{ type: "incident.acknowledged" }];
    case "assign":
      return [{ type: "incident.assigned", assignee: command.assignee }];
    case "snooze":
      return [
        { type: "incident.snoozed", until: command.forMs === null ? null : toInstant(moment.now + command.forMs) },
      ];
    case "redirect": {
      if (isBusy(incident)) {
        throw new Refusal("conflict", `${incident.id} is ${fixPhase(incident)}. Redirect it once the verdict is in.`);
      }
      const pending = pendingApproval(incident);
      const { note } = command;
      const settled: IncidentEvent[] = pending
        ? [{ type: "approval.settled", approvalId: pending.id, status: "redirected", note }]
        : [];
      return [...settled, investigate("redirect", note)];
    }
    case "close":
      if (incident.phase === "acting") {
        throw new Refusal("conflict", `An action of ${incident.id} is running. Close it once the outcome is in.`);
      }
      return resolve(incident, command.resolution, command.note);
  }
}

function decide(
  incident: Incident,
  { approvalId, decision }: Command & { kind: "decide" },
  moment: Moment,
): IncidentEvent[] {
  const { now } = moment;
  const finding = incident.steering.approvals.find(({ id }) => id === approvalId);
  if (finding) return decideFinding(incident, finding, decision, moment);
  const ask = incident.containment.approvals.find(({ id }) => id === approvalId);
  if (ask)
    return [...decideAsk(incident, ask, decision, now), ...(decision.verdict === "approved" ? accept(incident) : [])];
  const approval = incident.approvals.find(({ id }) => id === approvalId);
  if (!approval) throw new Refusal("not-found", `${incident.id} has no approval ${approvalId}.`);
  const settled = decideApproval(approval, decision, now);
  switch (decision.verdict) {
    case "approved":
      return approval.request.proposal.purpose === "fix" ? [settled, ...accept(incident)] : [settled];
    case "redirected":
      return [settled, investigate("redirect", decision.note ?? "")];
    case "rejected":
      return [settled, escalate(`"${approval.request.proposal.title}" was rejected, so the trouble goes on.`)];
  }
}
