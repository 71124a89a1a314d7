import type { ToolCall } from "../tool-call.ts";

export type ConditionName = "tools" | "claims" | "cause" | "action";

export interface Judgement {
  readonly passed: boolean;
  /** Why, in whole sentences. It never repeats a claim that failed. */
  readonly reason: string;
}

export interface SelfCheck {
  readonly verdict: "pass" | "fail";
  readonly conditions: readonly (Judgement & { readonly name: ConditionName })[];
  /** How many distinct tools gave usable results. */
  readonly toolCount: number;
  /** The recorded calls that it judged. */
  readonly calls: readonly ToolCall[];
}

export function judged(problems: readonly string[], otherwise: string): Judgement {
  return { passed: problems.length === 0, reason: problems.join(" ") || otherwise };
}

export function gapsIn({ conditions }: SelfCheck): string[] {
  return conditions.filter(({ passed }) => !passed).map(({ reason }) => reason);
}

export function describeSelfCheck(check: SelfCheck): string {
  const reasons = check.verdict === "pass" ? check.conditions.slice(0, 2).map(({ reason }) => reason) : gapsIn(check);
  return `Self-check ${check.verdict === "pass" ? "passed" : "failed"}. ${reasons.join(" ")}`;
}
