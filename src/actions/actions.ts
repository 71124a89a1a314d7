import { messageOf } from "../core/errors.ts";
import { requireLease } from "../core/lease.ts";
import type { Redact } from "../core/redact.ts";
import { describeSubject, type SubjectRef, sameSubject } from "../core/subject.ts";
import type { Clock } from "../core/time.ts";
import type { FaultClass } from "../investigate/diagnosis.ts";
import type { Reader } from "../investigate/reader.ts";
import type { Action } from "./catalogue.ts";
import { declaredTarget } from "./declared.ts";
import { repeatUnanswered } from "./effect.ts";
import { platformTarget } from "./platform.ts";
import type { ActionOutcome, Proposal } from "./proposal.ts";
import type { Operations, Plan, Target } from "./target.ts";

/** Asked just before a second send, since a freeze or an expiry may have come while the first went unanswered. */
type MayRepeat = () => Promise<boolean>;

/** The operator's catalogue: what may be proposed, and the one way that a proposal is carried out. */
export class Actions {
  readonly catalogue: readonly Action[];
  readonly #redact: Redact;
  readonly #clock: Clock;
  readonly #operations: Operations;

  constructor(catalogue: readonly Action[], redact: Redact, clock: Clock, operations: Operations = {}) {
    this.catalogue = catalogue;
    this.#redact = redact;
    this.#clock = clock;
    this.#operations = operations;
  }

  /** In the catalogue's order. */
  suiting(target: SubjectRef, faultClass: FaultClass): Action[] {
    return this.catalogue.filter((action) => sameSubject(action.target, target) && action.suits.includes(faultClass));
  }

  /** Settles every argument from the live target. Throws, with the reason, when the action could not run. */
  async propose(action: Action, rationale: string, reader: Reader): Promise<Proposal> {
    return this.#proposal(action, await this.#targetOf(action).plan(reader), "fix", rationale);
  }

  /** The undo was settled when the fix was proposed, so it restores what was there then. */
  proposeUndo(fix: Proposal): Proposal | undefined {
    const action = this.#named(fix.undo?.action);
    if (!action || !fix.undo || !this.#unchanged(fix)) return undefined;
    const undo = { action: fix.action, title: fix.title, arguments: fix.arguments };
    const plan = { title: fix.undo.title, arguments: fix.undo.arguments, undo, evidence: fix.evidence };
    return this.#proposal(action, plan, "undo", `This takes back "${fix.title}", which did not help.`);
  }

  /** Why an approved proposal no longer fits the catalogue or the live target, or undefined while it does. */
  async recheck(proposal: Proposal, reader: Reader): Promise<string | undefined> {
    const action = this.#unchanged(proposal);
    if (!action) return `${proposal.action} was changed or removed in the configuration after it was proposed.`;
    const objection = await this.#targetOf(action)
      .objection(proposal, reader)
      .catch((error) => `It no longer fits the target: ${messageOf(error)}.`);
    return objection && this.#redact(objection);
  }

  async perform(proposal: Proposal, key: string, reader: Reader, mayRepeat: MayRepeat): Promise<ActionOutcome> {
    const outcome = await this.#apply(proposal, key);
    return outcome.kind === "unknown" ? this.settle(proposal, key, reader, { ...outcome, mayRepeat }) : outcome;
  }

  /** For an action that was sent and never answered: look at the target, and send again only what is safe twice. */
  async settle(
    proposal: Proposal,
    key: string,
    reader: Reader,
    { detail, mayRepeat }: { readonly detail: string; readonly mayRepeat: MayRepeat },
  ): Promise<ActionOutcome> {
    const action = this.#unchanged(proposal);
    if (!action) return { kind: "unknown", detail };
    const applied = await this.#targetOf(action)
      .isApplied(proposal.arguments, reader)
      .catch(() => undefined);
    if (applied) return { kind: "done", detail: `${detail} The target shows that it took effect.` };
    if (action.idempotent && (await mayRepeat())) return repeatUnanswered(() => this.#apply(proposal, key), detail);
    return { kind: "unknown", detail: applied === false ? `${detail} The target does not show it so far.` : detail };
  }

  async #apply(proposal: Proposal, key: string): Promise<ActionOutcome> {
    const action = this.#unchanged(proposal);
    if (!action) return { kind: "refused", detail: `${proposal.action} is not in the catalogue as it was approved.` };
    requireLease();
    const outcome = await this.#targetOf(action).apply(proposal.arguments, key);
    return { ...outcome, detail: this.#redact(outcome.detail) };
  }

  #proposal(action: Action, plan: Plan, purpose: Proposal["purpose"], rationale: string): Proposal {
    return {
      ...action.target,
      ...plan,
      action: action.name,
      purpose,
      rationale,
      preview: this.#redact(this.#targetOf(action).preview(plan.arguments)),
      exposure: action.exposure ?? `${describeSubject(action.target)} and whatever calls it.`,
      definition: action.definition,
    };
  }

  #targetOf(action: Action): Target {
    if (action.effect) return declaredTarget(action, action.effect, this.catalogue, this.#clock);
    const operation = this.#operations[action.name];
    if (!operation) throw new Error("its platform is not connected");
    return platformTarget(action, operation, this.#clock);
  }

  #named(name: string | undefined): Action | undefined {
    return this.catalogue.find((action) => action.name === name);
  }

  #unchanged(proposal: Proposal): Action | undefined {
    const action = this.#named(proposal.action);
    return action?.definition === proposal.definition ? action : undefined;
  }
}
