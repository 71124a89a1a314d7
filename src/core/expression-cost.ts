import { CelScalar, celFunc, isCelList, isCelMap, type parse } from "@bufbuild/cel";
import { formatNumber } from "./format.ts";

/**
 * An operator writes a rule, but a model writes the arguments that it reads, so a harmless rule can be made to run for
 * minutes. Work is counted and not timed, so that a replay rules as the server did.
 */

export type Node = NonNullable<ReturnType<typeof parse>["expr"]>;

export const MAX_STEPS = 500_000;
/** Comparing, searching or copying this many characters takes about as long as evaluating one node. */
const CHARACTERS_PER_STEP = 64;
/** The regular expressions are linear in time, but slow for each character. */
const MATCHING_WEIGHT = 32;

/** These do not read through their operands. */
const CONSTANT_TIME = new Set(["_&&_", "_||_", "!_", "_?_:_", "_[_]", "@not_strictly_false"]);

const METER = "@meter";
let steps = 0;

export const meter = celFunc(METER, [CelScalar.DYN, CelScalar.DOUBLE], CelScalar.DYN, (value, weight) => {
  if (typeof value === "string") steps += (weight * value.length) / CHARACTERS_PER_STEP;
  else if (isCelList(value) || isCelMap(value)) steps += weight * value.size;
  if (steps > MAX_STEPS) throw new Error("too many steps");
  return value;
});

/** Runs an expression that was given meters. The count decides, since `||` and `exists` can swallow the meter's error. */
export function withinCost<Result>(text: string, evaluate: () => Result): Result {
  steps = 0;
  const result = evaluate();
  if (steps > MAX_STEPS) throw new Error(`\`${text}\` takes more than ${formatNumber(MAX_STEPS)} steps on this input`);
  return result;
}

/** Puts a meter on each loop's range, each match, and each operand inside a loop. Other expressions cost no more. */
export function addMeters(part: unknown, accumulator?: string): void {
  if (typeof part !== "object" || part === null) return;
  const { exprKind: kind } = part as Partial<Node>;
  if (kind?.case === "comprehensionExpr") {
    const { iterRange, loopStep, accuVar } = kind.value;
    const weight = nodesIn(loopStep);
    addMeters(iterRange, accumulator);
    addMeters(loopStep, accuVar);
    if (iterRange) putMeterOn(iterRange, weight);
    return;
  }
  for (const child of Object.values(part)) addMeters(child, accumulator);
  if (kind?.case !== "callExpr" || CONSTANT_TIME.has(kind.value.function)) return;
  const { function: name, target, args } = kind.value;
  if (name !== "matches" && accumulator === undefined) return;
  for (const operand of target ? [target, ...args] : args) {
    const { exprKind } = operand;
    const isFree =
      exprKind.case === "constExpr" || (exprKind.case === "identExpr" && exprKind.value.name === accumulator);
    if (!isFree) putMeterOn(operand, name === "matches" ? MATCHING_WEIGHT : 1);
  }
}

function nodesIn(part: unknown): number {
  if (typeof part !== "object" || part === null) return 0;
  return Object.values(part).reduce((count: number, child) => count + nodesIn(child), "exprKind" in part ? 1 : 0);
}

function putMeterOn(node: Node, weight: number): void {
  const constant = { constantKind: { case: "doubleValue", value: weight } };
  const args = [{ ...node }, { ...node, exprKind: { case: "constExpr", value: constant } }];
  node.exprKind = { case: "callExpr", value: { function: METER, args } } as Node["exprKind"];
}
