import type { Proposal } from "../actions/proposal.ts";
import { nextUndo } from "../agents/containment/containment.ts";
import { type Approval, isProposal } from "../approvals/approval.ts";
import { type ApprovalPolicy, quorumOf } from "../approvals/quorum.ts";
import { Refusal } from "../core/errors.ts";
import type { SubjectRef } from "../core/subject.ts";
import { type Instant, toInstant, toMs } from "../core/time.ts";
import { lastRestoreAt } from "../data/events.ts";
import { authorityOf, type Rule, ruleFor } from "../policy/autonomy.ts";
import { describeFreeze, freezeOf } from "../policy/freeze.ts";
import { objectionTo } from "../policy/objections.ts";
import { coolingDown, noRoom, tooManyFixes } from "../policy/pace.ts";
import { latestFixes, runsByRule, runsUnderWay } from "../policy/runs.ts";
import { unvouchedFor } from "../policy/unvouched.ts";
import type { StateDatabase } from "../state/database.ts";
import type { IncidentEvent } from "./events.ts";
import type { Attempt, Incident } from "./incident.ts";
import type { Command, Report } from "./inputs.ts";
import { after, escalate, type Moment } from "./moves.ts";
import { react } from "./reactions.ts";
import { awaited, pendingApproval, unfinishedAttempt } from "./status.ts";

export interface Policy extends ApprovalPolicy {
  readonly autonomy: readonly Rule[];
  inMaintenance?(subject: SubjectRef, time: number): boolean;
}

/**
 * The operator's hold on one incident: the freeze, the rules of autonomy, and the limits that span incidents.
 * It reads through the transaction that records its answer, so what it counts cannot change in between.
 */
export class Control {
  readonly #db: StateDatabase;
  readonly #policy: Policy;
  readonly #incident: Incident;
  readonly #moment: Moment;

  constructor(db: StateDatabase, policy: Policy, incident: Incident, moment: Moment) {
    this.#db = db;
    this.#policy = policy;
    this.#incident = incident;
    this.#moment = moment;
  }

  /** The question stays open, so that it can be approved once the obstacle is gone. */
  async admit(command: Command): Promise<void> {
    if (command.kind !== "decide" || command.decision.verdict !== "approved") return;
    const request = awaited(this.#incident).find(({ id }) => id === command.approvalId)?.request;
    if (request?.kind !== "action" && request?.kind !== "undo") return;
    const frozen = await this.#frozen();
    if (frozen) throw new Refusal("conflict", `${frozen} Lift the freeze to approve this.`);
    const shadowed = request.kind === "action" && this.#shadowed(request.proposal);
    if (shadowed) throw new Refusal("conflict", shadowed);
  }

  /** The state machine's answer to a report, less what may not happen and with what a rule decides. */
  async react(report: Report): Promise<IncidentEvent[]> {
    if (report.kind === "action-starting") return this.#startAction(report);
    if (report.kind === "undo-starting") return this.#startUndo(report);
    if (report.kind === "surveyed" && (await this.#frozen()))
      return this.#react({ ...report, surveys: report.surveys.map((one) => ({ ...one, autoUndo: new Map() })) });
    const events = this.#react(report);
    const isFresh = events.some(({ type }) => type === "investigation.finished" || type === "approval.requested");
    return isFresh ? this.#ruleOnProposal(events) : events;
  }

  /** Whether the authority for something that was sent still stands, so that it may be sent again. */
  async stillAllows({ proposal, rule }: Attempt): Promise<boolean> {
    if (rule && this.#peopleFor(proposal) > 1) return false;
    return !((await this.#frozen()) ?? this.#shadowed(proposal) ?? this.#revoked(proposal, rule));
  }

  async #ruleOnProposal(events: IncidentEvent[]): Promise<IncidentEvent[]> {
    const next = after(this.#incident, events, this.#moment);
    const approval = pendingApproval(next);
    const rule = approval && ruleFor(this.#policy.autonomy, approval.request.proposal);
    if (!approval || !rule || rule.mode === "ask") return events;
    const approvalId = approval.id;
    const reason = await this.#objection(rule, next, approvalId, approval.request.proposal);
    if (rule.mode === "shadow") return this.#inShadow(events, approval, rule, reason);
    if (!reason)
      return [...events, { type: "approval.settled", approvalId, status: "approved", rule: authorityOf(rule) }];
    const withheld = `The rule "${rule.name}" leaves this to a person. ${reason}`;
    return withheld === approval.withheld ? events : [...events, { type: "autonomy.withheld", approvalId, withheld }];
  }

  /** No approval is made, so there is nothing that could be run. */
  #inShadow(events: IncidentEvent[], { id, request }: Approval, rule: Rule, objection?: string): IncidentEvent[] {
    const { proposal } = request;
    const { shadowed, escalation } = this.#incident;
    const reason = this.#shadowed(proposal) ?? "";
    const isKnown = shadowed?.proposal.preview === proposal.preview && shadowed.objection === objection;
    const told = [
      ...(isKnown ? [] : [{ type: "autonomy.shadowed", proposal, rule: rule.name, objection } as const]),
      ...(escalation === reason ? [] : [escalate(reason)]),
    ];
    const asked = events.findIndex((event) => event.type === "approval.requested" && isProposal(event.approval));
    if (asked >= 0) return events.toSpliced(asked, 1, ...told);
    return [...events, { type: "approval.settled", approvalId: id, status: "withdrawn", note: reason }, ...told];
  }

  async #startAction(report: Report & { kind: "action-starting" }): Promise<IncidentEvent[]> {
    const events = this.#react(report);
    const attempt = unfinishedAttempt(this.#incident);
    if (!attempt || !events.some(({ type }) => type === "action.started")) return events;
    const { approvalId, proposal, expiresAt } = attempt;
    const { now, settings } = this.#moment;
    const isFix = proposal.purpose === "fix";
    const pace = { now, settings, fixes: isFix ? await latestFixes(this.#db, proposal, settings.maxAttempts) : [] };
    const detail =
      (await this.#frozen()) ??
      this.#shadowed(proposal) ??
      tooManyFixes(proposal, pace) ??
      (await this.#secondThoughts(attempt));
    if (detail) return this.#react({ kind: "action-finished", approvalId, outcome: { kind: "refused", detail } });
    const reason =
      coolingDown(proposal, pace) ?? noRoom(proposal, await runsUnderWay(this.#db), settings.maxSimultaneous);
    return reason ? this.#delay(approvalId, reason, expiresAt) : events;
  }

  async #startUndo(report: Report & { kind: "undo-starting" }): Promise<IncidentEvent[]> {
    const events = this.#react(report);
    const call = nextUndo(this.#incident.containment);
    if (!call?.authority || !events.some(({ type }) => type === "undo.started")) return events;
    const detail = await this.#frozen();
    if (detail) return this.#react({ kind: "undo-finished", callId: call.id, outcome: { kind: "refused", detail } });
    const reason = noRoom(call.agent, await runsUnderWay(this.#db), this.#moment.settings.maxSimultaneous);
    return reason ? this.#delay(call.id, reason, call.authority.until) : events;
  }

  #delay(id: string, reason: string, until: Instant): IncidentEvent[] {
    const isKnown = this.#incident.delays.some((delay) => delay.id === id && delay.reason === reason);
    return isKnown ? [] : [{ type: "action.delayed", id, reason, until }];
  }

  /** What a rule approved is judged again, by the rules that are in force now. */
  async #secondThoughts({ approvalId, proposal, rule: authority }: Attempt): Promise<string | undefined> {
    const rule = authority && ruleFor(this.#policy.autonomy, proposal);
    return this.#revoked(proposal, authority) ?? (rule && this.#objection(rule, this.#incident, approvalId, proposal));
  }

  #revoked(proposal: Proposal, authority: Attempt["rule"]): string | undefined {
    const rule = ruleFor(this.#policy.autonomy, proposal);
    if (!authority || (rule && authorityOf(rule).digest === authority.digest)) return undefined;
    return `The rule "${authority.name}", which approved it, was changed or removed.`;
  }

  async #objection(
    rule: Rule,
    incident: Incident,
    approvalId: string,
    proposal: Proposal,
  ): Promise<string | undefined> {
    const db = this.#db;
    const [lastFix] = await latestFixes(db, proposal, 1);
    const used = await runsByRule(db, rule.name, toInstant(this.#moment.now - rule.limits.per));
    const [freeze, unvouched] = [await freezeOf(db), await unvouchedFor(db, proposal)];
    const people = this.#peopleFor(proposal);
    const times = [toMs(incident.onsetAt), this.#moment.now];
    const inMaintenance = times.some((time) => this.#policy.inMaintenance?.(proposal, time));
    const around = { freeze, unvouched, inMaintenance, restoredAt: await lastRestoreAt(db) };
    return objectionTo({ people, rule, incident, approvalId, proposal, lastFix, used, ...around });
  }

  #peopleFor(proposal: Proposal): number {
    return quorumOf({ kind: "action", proposal }, this.#policy, false)?.people ?? 1;
  }

  #shadowed(proposal: Proposal): string | undefined {
    const rule = ruleFor(this.#policy.autonomy, proposal);
    if (rule?.mode !== "shadow") return undefined;
    return `The rule "${rule.name}" keeps "${proposal.title}" in shadow, so Nightdesk cannot run it.`;
  }

  async #frozen(): Promise<string | undefined> {
    const freeze = await freezeOf(this.#db);
    return freeze.on ? describeFreeze(freeze) : undefined;
  }

  #react(report: Report): IncidentEvent[] {
    return react(this.#incident, report, this.#moment);
  }
}
