import type { RunContext, ToolCall } from "../call.ts";
import type { Effect } from "../tools.ts";
import { actOf } from "./acts.ts";
import { isDestination, isPass, type Value, valuesOf } from "./arguments.ts";
import { type Finding, traceAct, traceValue } from "./findings.ts";
import { asksFor, intentOf } from "./intent.ts";
import { excessOf, isTooLong, LIMITS, overLimit } from "./limits.ts";
import { namesOfRecord } from "./origin.ts";
import { candidatesFor, indexInTurns, readingOf } from "./reading.ts";

export interface Trace {
  readonly findings: readonly Finding[];
  /** The limit that kept the call from being traced. */
  readonly excess?: string;
}

const NOTHING: Trace = { findings: [] };

function distinct(values: readonly Value[]): Value[] {
  return [
    ...new Map(values.map((value) => [value.argument.replace(/\[\d+\]/g, "") + value.wholePhrase, value])).values(),
  ];
}

function mentionCount(values: readonly Value[], { steps }: RunContext): number {
  let count = 0;
  for (const reading of steps.map(readingOf)) for (const value of values) count += candidatesFor(value, reading).length;
  return count;
}

/** Of a read, only the links that it opens are traced, and of signing in, only the destinations. */
function tracedValues({ tool, args }: Pick<ToolCall, "tool" | "args">, effect: Effect): Value[] {
  const { signsIn } = actOf(tool);
  return distinct(valuesOf(args)).filter((value) =>
    effect === "read" ? value.kind === "link" && !value.embedded : isDestination(value) || !(signsIn || isPass(value)),
  );
}

/** Indexes the results that tracing a call will need, leaving the thread free in between. It changes no answer. */
export async function readAhead(call: Pick<ToolCall, "tool" | "args">, run: RunContext, effect: Effect): Promise<void> {
  if (run.steps.length === 0 || isTooLong(call)) return;
  if ((effect === "read" && tracedValues(call, effect).length === 0) || excessOf(run)) return;
  await indexInTurns(run.steps);
}

export function traceCall(call: ToolCall, run: RunContext, effect: Effect, isKnown: (value: Value) => boolean): Trace {
  if (run.steps.length === 0) return NOTHING;
  if (isTooLong(call)) return { ...NOTHING, excess: overLimit("its arguments have", LIMITS.characters, "characters") };
  const own = tracedValues(call, effect);
  if (effect === "read" && own.length === 0) return NOTHING;
  const excess = own.length > LIMITS.values ? overLimit("it has", LIMITS.values, "different values") : excessOf(run);
  if (excess) return { ...NOTHING, excess };

  const values = [...own, ...own.flatMap((value) => namesOfRecord(value, run))];
  if (mentionCount(values, run) > LIMITS.mentions) {
    return { ...NOTHING, excess: overLimit("its values occur in", LIMITS.mentions, "sentences") };
  }
  const [act, intent] = [actOf(call.tool), intentOf(run)];
  const about = { run, effect, isKnown, act, intent, asked: asksFor(act, intent) };
  const findings = values.flatMap((value) => traceValue(value, about) ?? []);
  return { findings: findings.length > 0 ? findings : traceAct(values, about) };
}
