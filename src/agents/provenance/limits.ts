import type { Json } from "../../core/json.ts";
import type { RunContext, Step, ToolCall } from "../call.ts";
import { leavesOf } from "../values.ts";

/** Bounds on the work for one call. Nesting needs none, since nothing here recurses. */
export const LIMITS = {
  steps: 500,
  /** In one result, in a call's arguments, and in the request with the instructions. */
  characters: 1_000_000,
  runCharacters: 4_000_000,
  values: 2_000,
  /** Sentences that share a word with one of the call's values. */
  mentions: 20_000,
} as const;

/** So that a million one-letter fields weigh what they cost. */
const FIELD_OVERHEAD = 4;

function sizeOf(value: Json | undefined): number {
  return leavesOf(value ?? null, { withKeys: true }).reduce((sum, { text }) => sum + text.length + FIELD_OVERHEAD, 0);
}

const stepSizes = new WeakMap<Step, number>();

function sizeOfStep(step: Step): number {
  const size = stepSizes.get(step) ?? sizeOf(step.result) + sizeOf(step.args);
  stepSizes.set(step, size);
  return size;
}

export function overLimit(what: string, limit: number, unit: string): string {
  return `${what} more than ${limit.toLocaleString("en-US")} ${unit}`;
}

export function isTooLong({ args }: Pick<ToolCall, "args">): boolean {
  return sizeOf(args) > LIMITS.characters;
}

/** What makes a run too large to read, if anything. */
export function excessOf({ request = "", instructions = "", steps }: RunContext): string | undefined {
  if (steps.length > LIMITS.steps) return overLimit("the run has", LIMITS.steps, "earlier calls");
  if (request.length + instructions.length > LIMITS.characters) {
    return overLimit("the request and instructions have", LIMITS.characters, "characters");
  }
  const large = steps.find((step) => sizeOfStep(step) > LIMITS.characters);
  if (large)
    return overLimit(`the result of ${large.tool} (call ${large.callId}) has`, LIMITS.characters, "characters");
  const partial = steps.find((step) => step.partial);
  if (partial) return `the result of ${partial.tool} (call ${partial.callId}) could not be kept whole`;
  const total = steps.reduce((sum, step) => sum + sizeOfStep(step), 0);
  return total > LIMITS.runCharacters
    ? overLimit("the run's results have", LIMITS.runCharacters, "characters")
    : undefined;
}
