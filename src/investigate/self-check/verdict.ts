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

/** "lagging": some of the tool calls have not arrived. */
export type ReadBackResult = "agrees" | "lagging" | "failed";

/** The cross-check of a verdict. It comes after the verdict and never changes it. */
export interface ReadBackEvent {
  readonly type: "self-check.read-back";
  /** The sequence number of the verdict's event. */
  readonly of: number;
  /** The first that agreed, or else the last that was asked. */
  readonly backend: string;
  readonly result: ReadBackResult;
  /** Absent when no backend was asked by DQL. */
  readonly dql?: ReadBackResult;
}

export function describeReadBack({ backend, result }: ReadBackEvent): string {
  const found = {
    agrees: "shows every tool that the self-check counted",
    lagging: "has not all arrived",
    failed: "could not be read",
  };
  const where = backend === "local" ? "Nightdesk's own store" : backend;
  return `The investigation's trace in ${where} ${found[result]}.`;
}
