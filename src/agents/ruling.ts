import type { AppraisedCall } from "./appraise.ts";
import { checkBudgets, type Spent } from "./budgets.ts";
import type { RunContext } from "./call.ts";
import { checkLearned, type LearnedLimits } from "./conduct/check.ts";
import { checkLimits, checkRules } from "./declared.ts";
import { checkProvenance } from "./provenance/check.ts";
import type { Profile } from "./provenance/profile.ts";
import type { GuardDecision, Reason } from "./reason.ts";
import type { AgentSettings } from "./settings.ts";
import type { Pause } from "./state.ts";

/** All that a ruling depends on besides the call and its run, for the agent that makes the call. */
export interface Limits extends AgentSettings {
  readonly pause?: Pause;
  readonly spent: Spent;
  readonly profile: Profile;
  /** Absent until the agent has made a call. */
  readonly learned?: LearnedLimits;
}

export interface Ruling {
  readonly decision: GuardDecision;
  /** The strictest first. */
  readonly reasons: readonly Reason[];
}

/** Gives no reasons when it has nothing against the call. */
export type Check = (call: AppraisedCall, run: RunContext, limits: Limits) => readonly Reason[];

/** Reads are stopped too, since a runaway loop may be made of them. */
const checkPause: Check = (_call, _run, { pause }) =>
  pause
    ? [{ check: "pause", decision: "deny", message: `The agent is paused until a person resumes it: ${pause.reason}` }]
    : [];

const CHECKS: readonly Check[] = [checkPause, checkLimits, checkRules, checkBudgets, checkLearned, checkProvenance];

const STRICTNESS: Readonly<Record<GuardDecision, number>> = { allow: 0, hold: 1, deny: 2 };

/** Every check runs, so that a person sees all that is wrong with a call. The strictest decides. */
export function rule(call: AppraisedCall, run: RunContext, limits: Limits): Ruling {
  const reasons: Reason[] = [];
  for (const check of CHECKS) reasons.push(...check(call, run, limits));
  reasons.sort((a, b) => STRICTNESS[b.decision] - STRICTNESS[a.decision]);
  return { decision: reasons[0]?.decision ?? "allow", reasons };
}
