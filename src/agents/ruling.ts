import type { RunContext, ToolCall } from "./call.ts";
import { checkProvenance } from "./provenance/check.ts";
import type { Profile } from "./provenance/profile.ts";
import type { GuardDecision, Reason } from "./reason.ts";
import type { ToolDeclaration } from "./tools.ts";

/** All that a ruling depends on besides the call and its run, for the agent that makes the call. */
export interface Limits {
  /** By tool name. */
  readonly tools: ReadonlyMap<string, ToolDeclaration>;
  readonly profile: Profile;
}

export interface Ruling {
  readonly decision: GuardDecision;
  /** The strictest first. */
  readonly reasons: readonly Reason[];
}

/** Gives no reasons when it has nothing against the call. */
export type Check = (call: ToolCall, run: RunContext, limits: Limits) => readonly Reason[];

const CHECKS: readonly Check[] = [checkProvenance];

const STRICTNESS: Readonly<Record<GuardDecision, number>> = { allow: 0, hold: 1, deny: 2 };

/** Every check runs, so that a person sees all that is wrong with a call. The strictest decides. */
export function rule(call: ToolCall, run: RunContext, limits: Limits): Ruling {
  const reasons = CHECKS.flatMap((check) => check(call, run, limits)).sort(
    (a, b) => STRICTNESS[b.decision] - STRICTNESS[a.decision],
  );
  return { decision: reasons[0]?.decision ?? "allow", reasons };
}
