import type { Effect as Target } from "../actions/effect.ts";
import { httpEffect } from "../actions/http.ts";
import type { Arguments } from "../actions/proposal.ts";
import { ERASED } from "../core/erased.ts";
import { messageOf } from "../core/errors.ts";
import type { Expression, Scalar } from "../core/expression.ts";
import type { Json, JsonObject } from "../core/json.ts";
import { type Money, moneyOf } from "../core/money.ts";
import type { ToolCall } from "./call.ts";
import type { AgentSettings } from "./settings.ts";
import { classifyTool, type ToolClass } from "./tools.ts";

/** A call and, once there is one, its result. */
export type Appraisable = Pick<ToolCall, "agent" | "tool" | "args" | "description" | "annotations"> & {
  readonly result?: Json;
};

/** What the operator's declarations make of one call. */
export interface Appraisal extends ToolClass {
  /** Undefined is unknown, and never zero. */
  readonly value?: Money;
  readonly beneficiary?: string;
}

export type AppraisedCall = ToolCall & Appraisal;

/** The request that takes a call back. */
export interface CallUndo {
  /** Send it with `target.apply(values, idempotencyKey)`. */
  readonly target: Target;
  readonly values: Arguments;
  /** Exactly what will be sent. Redact it before it is stored or shown. */
  readonly preview: string;
}

function variablesOf({ args, result }: Appraisable): JsonObject {
  return { ...(args !== undefined && { args }), ...(result !== undefined && { result }) };
}

/** Arguments come from a model, so one that is missing or of the wrong type is ordinary, and means "unknown". */
function evaluated(expression: Expression | undefined, call: Appraisable): Scalar | undefined {
  try {
    return expression?.evaluate(variablesOf(call));
  } catch {
    return undefined;
  }
}

export function appraise(call: Appraisable, settings: AgentSettings): Appraisal {
  const tool = settings.tools.get(call.tool);
  const { effect, basis } = classifyTool(call, tool);
  return {
    effect,
    basis,
    value: tool?.value && moneyOf(String(evaluated(tool.value, call)), String(evaluated(tool.currency, call))),
    beneficiary: evaluated(tool?.beneficiary, call)?.toString(),
  };
}

/**
 * The undo, or why the one that is declared does not serve this call. An undo names a real system, so it serves only
 * the environment that its entry names: a staging agent's calls are never undone in production.
 */
export function undoOf(call: Appraisable, settings: AgentSettings): { undo?: CallUndo; obstacle?: string } {
  const declared = settings.tools.get(call.tool)?.undo;
  if (!declared) return {};
  if (call.result === ERASED) return { obstacle: "Its arguments and result were erased." };
  const { subject, environment } = call.agent;
  if ((settings.environment ?? "") !== environment) {
    const mend = `Add \`environment: ${environment}\` to the entry of ${subject} under \`agents\`.`;
    return { obstacle: `Its undo names no environment, so it is not used in ${environment}. ${mend}` };
  }
  try {
    const values = Object.fromEntries(
      Object.entries(declared.arguments).map(([name, value]) => [name, value.evaluate(variablesOf(call))]),
    );
    const target = httpEffect(declared.http);
    return { undo: { target, values, preview: target.preview(values) } };
  } catch (error) {
    return { obstacle: `Its undo could not be made from its arguments and result: ${messageOf(error)}` };
  }
}
