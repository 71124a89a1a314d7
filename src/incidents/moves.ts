import type { Proposal } from "../actions/proposal.ts";
import { requestApproval } from "../approvals/request.ts";
import type { IdMaker } from "../core/digest.ts";
import { toInstant } from "../core/time.ts";
import type { IncidentEvent, Resolution, Trigger } from "./events.ts";
import { evolve } from "./evolve.ts";
import type { Incident } from "./incident.ts";
import type { IncidentSettings } from "./settings.ts";
import { awaited, pendingApproval } from "./status.ts";

/** The small moves that the state machine's transitions are made of. */

export interface Moment {
  readonly now: number;
  readonly newId: IdMaker;
  readonly settings: IncidentSettings;
  /** The width of a detection bucket, which sets how soon another look can see more. */
  readonly bucketMs: number;
  /** How long a tool call may take to show in the ledger. */
  readonly settleMs: number;
  readonly hasModel?: boolean;
}

/** The incident as it will be once these events are recorded. */
export function after(incident: Incident, events: readonly IncidentEvent[], { now }: Moment): Incident {
  const stamp = { stream: incident.id, at: toInstant(now), actor: "" };
  return events.reduce((state, event) => evolve(state, { ...event, ...stamp }), incident);
}

export function investigate(trigger: Trigger, note?: string): IncidentEvent {
  return { type: "investigation.started", trigger, note };
}

export function escalate(reason: string): IncidentEvent {
  return { type: "incident.escalated", reason };
}

export function propose(incident: Incident, proposal: Proposal, { now, newId, settings }: Moment): IncidentEvent {
  const terms = { id: newId("apr"), owner: incident.id, now, expiryMs: settings.approvalExpiry };
  return requestApproval({ kind: "action", proposal }, terms);
}

export function withdraw(incident: Incident, note: string): IncidentEvent[] {
  const pending = pendingApproval(incident);
  return pending ? [{ type: "approval.settled", approvalId: pending.id, status: "withdrawn", note }] : [];
}

export function verify({ now, settings }: Moment): IncidentEvent {
  return { type: "verification.started", since: toInstant(now), deadline: toInstant(now + settings.verifyWithin) };
}

export function resolve(incident: Incident, resolution: Resolution, note?: string): IncidentEvent[] {
  const withdrawn = awaited(incident).map(
    ({ id }): IncidentEvent => ({
      type: "approval.settled",
      approvalId: id,
      status: "withdrawn",
      note: "The incident is over.",
    }),
  );
  return [...withdrawn, { type: "incident.resolved", resolution, note }];
}
