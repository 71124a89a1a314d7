import type { JsonObject } from "../core/json.ts";
import type { Reader } from "../investigate/reader.ts";
import type { Effect } from "./effect.ts";
import type { ActionOutcome, Arguments, Proposal } from "./proposal.ts";

export type Plan = Pick<Proposal, "title" | "arguments" | "undo" | "evidence">;

/** One entry of the catalogue, as the runner sees it, whatever its kind. What it reads is kept as evidence. */
export interface Target extends Pick<Effect, "preview" | "apply"> {
  /** Settles every argument, and the way back, from the live target. Throws, with the reason, if it could not run. */
  plan(reader: Reader): Promise<Plan>;
  /** Why a proposal no longer fits the live target, or undefined while it does. */
  objection(proposal: Proposal, reader: Reader): Promise<string | undefined>;
  /** Undefined when there is no way to tell. */
  isApplied(values: Arguments, reader: Reader): Promise<boolean | undefined>;
}

/** Something that Nightdesk knows how to do on a platform, so the operator declares no arguments, probe or undo. */
export interface Operation<Values extends Arguments = Arguments> {
  title(values: Values): string;
  preview(values: Values): string;
  /** Reads the live target, and throws if it cannot. */
  look(): Promise<Look<Values>>;
}

/** The live target at one moment. */
export interface Look<Values extends Arguments = Arguments> {
  /** Kept as evidence, so it holds no secret. */
  readonly facts: JsonObject;
  /** The values name the state that is left as well as the one that is wanted. Throws if there is nothing to do. */
  plan(now: number): { readonly values: Values; readonly undo?: Values };
  /** Why these values cannot be applied to it. */
  obstacle(values: Values): string | undefined;
  isApplied(values: Values): boolean;
  /** The platform takes this write only if the target is still as it was seen. Throws when no answer comes. */
  write(values: Values): Promise<Receipt>;
  /** For a platform that accepts a write first and applies it later. */
  confirm?(): Promise<ActionOutcome>;
}

export interface Receipt {
  readonly status: number;
  /** The platform's reason for a refusal, and what would mend it. */
  readonly reason?: string;
}

/** By the name of the action. */
export type Operations = Readonly<Record<string, Operation>>;
