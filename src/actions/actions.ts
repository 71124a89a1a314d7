import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../core/errors.ts";
import { holds } from "../core/expression.ts";
import type { JsonObject } from "../core/json.ts";
import type { Redact } from "../core/redact.ts";
import { describeSubject, type SubjectRef, sameSubject } from "../core/subject.ts";
import type { Clock } from "../core/time.ts";
import type { FaultClass } from "../investigate/diagnosis.ts";
import type { Reader } from "../investigate/reader.ts";
import { computeArguments } from "./arguments.ts";
import { type Action, undoerOf } from "./catalogue.ts";
import { repeatUnanswered } from "./effect.ts";
import { type Facts, readFacts } from "./facts.ts";
import type { ActionOutcome, Arguments, Proposal, Undo } from "./proposal.ts";
import { fillText } from "./template.ts";

/** The operator's catalogue: what may be proposed, and the one way that a proposal is carried out. */
export class Actions {
  readonly catalogue: readonly Action[];
  readonly #redact: Redact;
  readonly #clock: Clock;

  constructor(catalogue: readonly Action[], redact: Redact, clock: Clock) {
    this.catalogue = catalogue;
    this.#redact = redact;
    this.#clock = clock;
  }

  /** In the catalogue's order. */
  suiting(target: SubjectRef, faultClass: FaultClass): Action[] {
    return this.catalogue.filter((action) => sameSubject(action.target, target) && action.suits.includes(faultClass));
  }

  /** Settles every argument from the live target. Throws, with the reason, when the action could not run. */
  async propose(action: Action, rationale: string, reader: Reader): Promise<Proposal> {
    const { variables, evidence } = await this.#facts(action, reader);
    const values = computeArguments(action.arguments, variables);
    const undo = this.#check(action, { ...variables, args: values });
    return { ...this.#describe(action, values), purpose: "fix", rationale, undo, evidence };
  }

  /** The undo was settled when the fix was proposed, so it restores what was there then. */
  proposeUndo(fix: Proposal): Proposal | undefined {
    const action = this.#named(fix.undo?.action);
    if (!action || !fix.undo || this.#named(fix.action)?.definition !== fix.definition) return undefined;
    return {
      ...this.#describe(action, fix.undo.arguments),
      purpose: "undo",
      rationale: `This takes back "${fix.title}", which did not help.`,
      undo: { action: fix.action, title: fix.title, arguments: fix.arguments },
      evidence: fix.evidence,
    };
  }

  /** Why an approved proposal no longer fits the catalogue or the live target, or undefined while it does. */
  async recheck(proposal: Proposal, reader: Reader): Promise<string | undefined> {
    const action = this.#unchanged(proposal);
    if (!action) return `${proposal.action} was changed or removed in the configuration after it was proposed.`;
    try {
      if (proposal.purpose === "undo") {
        const stillApplied = proposal.undo && (await this.#isApplied(proposal.undo, reader));
        return stillApplied === false
          ? "The target has changed since the fix, so there is nothing to undo."
          : undefined;
      }
      const { variables } = await this.#facts(action, reader);
      const undo = this.#check(action, { ...variables, args: proposal.arguments });
      const same = isDeepStrictEqual(undo?.arguments, proposal.undo?.arguments);
      return same ? undefined : "The target has changed since this was proposed.";
    } catch (error) {
      return this.#redact(`It no longer fits the target: ${messageOf(error)}.`);
    }
  }

  async perform(proposal: Proposal, key: string, reader: Reader): Promise<ActionOutcome> {
    const outcome = await this.#apply(proposal, key);
    return outcome.kind === "unknown" ? this.settle(proposal, key, reader, { ...outcome, mayRepeat: true }) : outcome;
  }

  /** For an action that was sent and never answered: look at the target, and send again only what is safe twice. */
  async settle(
    proposal: Proposal,
    key: string,
    reader: Reader,
    { detail, mayRepeat }: { readonly detail: string; readonly mayRepeat: boolean },
  ): Promise<ActionOutcome> {
    const action = this.#unchanged(proposal);
    if (!action) return { kind: "unknown", detail };
    if (await this.#isApplied(proposal, reader).catch(() => undefined)) {
      return { kind: "done", detail: `${detail} The target shows that it took effect.` };
    }
    if (!action.idempotent || !mayRepeat) return { kind: "unknown", detail };
    return repeatUnanswered(() => this.#apply(proposal, key), detail);
  }

  async #apply(proposal: Proposal, key: string): Promise<ActionOutcome> {
    const outcome = await this.#unchanged(proposal)?.effect.apply(proposal.arguments, key);
    if (!outcome) return { kind: "refused", detail: `${proposal.action} is not in the catalogue as it was approved.` };
    return { ...outcome, detail: this.#redact(outcome.detail) };
  }

  /** Throws unless the action would change something and its precondition holds. Returns its way back. */
  #check(action: Action, variables: JsonObject): Undo | null {
    if (action.when && !holds(action.when, variables)) throw new Error(`\`${action.when.text}\` does not hold`);
    if (action.applied && holds(action.applied, variables)) throw new Error("it is already in effect");
    const undoer = undoerOf(action, this.catalogue);
    if (!undoer) return null;
    const values = computeArguments(undoer.arguments, variables, action.undo?.arguments);
    undoer.effect.preview(values);
    return { action: undoer.name, title: fillText(undoer.title, values), arguments: values };
  }

  async #isApplied(call: Pick<Proposal, "action" | "arguments">, reader: Reader): Promise<boolean | undefined> {
    const action = this.#named(call.action);
    if (!action?.applied) return undefined;
    return holds(action.applied, { ...(await this.#facts(action, reader)).variables, args: call.arguments });
  }

  #describe(action: Action, values: Arguments): Omit<Proposal, "purpose" | "rationale" | "undo" | "evidence"> {
    return {
      ...action.target,
      action: action.name,
      title: fillText(action.title, values),
      arguments: values,
      preview: this.#redact(action.effect.preview(values)),
      exposure: action.exposure ?? `${describeSubject(action.target)} and whatever calls it.`,
      definition: action.definition,
    };
  }

  #facts(action: Action, reader: Reader): Promise<Facts> {
    return readFacts(action, this.catalogue, reader, this.#clock());
  }

  #named(name: string | undefined): Action | undefined {
    return this.catalogue.find((action) => action.name === name);
  }

  #unchanged(proposal: Proposal): Action | undefined {
    const action = this.#named(proposal.action);
    return action?.definition === proposal.definition ? action : undefined;
  }
}
