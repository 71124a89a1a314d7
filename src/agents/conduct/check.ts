import { formatNumber } from "../../core/format.ts";
import type { RunContext, ToolCall } from "../call.ts";
import type { Reason } from "../reason.ts";
import { describeGauge } from "./arguments.ts";
import type { Excess } from "./rules/amounts.ts";

/** What the detector has learned of one agent's numbers. */
export interface LearnedLimits {
  /** The worst first. Empty for a read, and for a tool that is still being learned. */
  excesses(call: Pick<ToolCall, "tool" | "args">): readonly Excess[];
}

/** Holds a call with a number far outside the agent's normal. It never denies: a rare call may be a right one. */
export function checkLearned(call: ToolCall, _run: RunContext, limits: { readonly learned?: LearnedLimits }): Reason[] {
  const [worst] = limits.learned?.excesses(call) ?? [];
  if (!worst) return [];
  const { gauge, side, level, median, limit } = worst;
  const message =
    `In this call to ${call.tool}, ${describeGauge(gauge)} is ${formatNumber(level)}. ` +
    `It is normally about ${formatNumber(median)}, and a person decides ${side} ${formatNumber(limit)}.`;
  return [{ check: "learned", decision: "hold", message, argument: gauge.argument }];
}
