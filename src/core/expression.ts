import {
  type CelFunc,
  type CelInput,
  CelScalar,
  celEnv,
  celFunc,
  celMap,
  isCelError,
  parse,
  plan,
} from "@bufbuild/cel";
import { RE2JS } from "@bufbuild/re2";
import Big from "big.js";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { messageOf } from "./errors.ts";
import { addMeters, meter, type Node, withinCost } from "./expression-cost.ts";
import { formatNumber } from "./format.ts";
import type { JsonObject } from "./json.ts";

const { DOUBLE, DYN, INT } = CelScalar;

const MAX_LENGTH = 10_000;

export type Scalar = string | number | boolean;

/** A CEL expression that an operator wrote, compiled once. */
export interface Expression {
  readonly text: string;
  /** Throws, quoting the expression, when it has no value that is a string, a number or a boolean. */
  evaluate(variables: JsonObject): Scalar;
  toJSON(): string;
}

function numberOf(value: unknown): number {
  if (typeof value === "number" || typeof value === "bigint") return Number(value);
  throw new Error("expected a number");
}

/** In decimal, since amounts of money are computed here: 0.1 * 3 is 0.3. */
function inDecimal(method: "plus" | "minus" | "times" | "div", inFloats: (a: number, b: number) => number) {
  return (a: number, b: number): number => {
    const rough = inFloats(a, b);
    return [a, b, rough].every(Number.isFinite) ? Big(a)[method](b).toNumber() : rough;
  };
}

// JSON numbers are all doubles to CEL, which would refuse `load * 2`.
const arithmetic: CelFunc[] = Object.entries({
  "_+_": inDecimal("plus", (a, b) => a + b),
  "_-_": inDecimal("minus", (a, b) => a - b),
  "_*_": inDecimal("times", (a, b) => a * b),
  "_/_": inDecimal("div", (a, b) => a / b),
}).flatMap(([operator, apply]) => [
  celFunc(operator, [DOUBLE, DOUBLE], DOUBLE, apply),
  celFunc(operator, [DOUBLE, INT], DOUBLE, (a, b) => apply(a, Number(b))),
  celFunc(operator, [INT, DOUBLE], DOUBLE, (a, b) => apply(Number(a), b)),
]);

/** CEL would compile a pattern anew for each match. */
const patterns = new LRUCache<string, RE2JS>({ max: 100, memoMethod: (pattern) => RE2JS.compile(pattern) });

const environment = celEnv({
  re2: { compile: (pattern) => patterns.memo(pattern) },
  funcs: [
    ...arithmetic,
    meter,
    ...(["ceil", "floor", "round", "abs"] as const).map((name) =>
      celFunc(name, [DYN], DOUBLE, (value) => Math[name](numberOf(value))),
    ),
    ...(["min", "max"] as const).map((name) =>
      celFunc(name, [DYN, DYN], DOUBLE, (a, b) => Math[name](numberOf(a), numberOf(b))),
    ),
  ],
});

/** CEL would convert a variable each time that it is read, and a call's rules all read the same ones. */
let last: { readonly variables: JsonObject; readonly input: Record<string, CelInput> } | undefined;

function inputOf(variables: JsonObject): Record<string, CelInput> {
  if (last?.variables === variables) return last.input;
  const input: Record<string, CelInput> = {};
  for (const name of Object.keys(variables)) {
    const value = variables[name];
    const isMap = typeof value === "object" && value !== null && !Array.isArray(value);
    input[name] = (isMap ? celMap(new Map(Object.entries(value))) : value) as CelInput;
  }
  last = { variables, input };
  return input;
}

function compile(text: string): Expression {
  const parsed = parse(text);
  addMeters(parsed.expr);
  const run = plan(environment, parsed);
  return {
    text,
    toJSON: () => text,
    evaluate(variables) {
      const value = withinCost(text, () => run(inputOf(variables)));
      if (isCelError(value)) throw new Error(`\`${text}\` failed: ${value.message}`);
      if (typeof value === "bigint") return Number(value);
      if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") return value;
      throw new Error(`\`${text}\` gave no string, number or boolean`);
    },
  };
}

/** CEL's names for types, as in `type(x) == string`. */
const TYPES = ["bool", "bytes", "double", "google", "int", "list", "map", "null_type", "string", "type", "uint"];

/** The names that a part of an expression reads, other than those that a macro such as `all` binds. */
function namesIn(part: unknown): string[] {
  if (typeof part !== "object" || part === null) return [];
  const { exprKind: kind } = part as Partial<Node>;
  if (kind?.case === "identExpr") return [kind.value.name];
  if (kind?.case !== "comprehensionExpr") return Object.values(part).flatMap(namesIn);
  const { iterRange, iterVar, accuVar, ...loop } = kind.value;
  return [...namesIn(iterRange), ...namesIn(loop).filter((name) => name !== iterVar && name !== accuVar)];
}

/**
 * An expression of these variables. CEL itself would find a misspelt one only on the night that it is needed.
 * YAML turns a bare `3` or `true` into a value, which is also the expression for itself.
 */
export function expressionOf(...variables: string[]) {
  return z
    .union([z.string(), z.number(), z.boolean()], { error: "expected a CEL expression" })
    .refine((source) => String(source).length <= MAX_LENGTH, `longer than ${formatNumber(MAX_LENGTH)} characters`)
    .transform((source, context) => {
      try {
        const text = String(source);
        const stray = namesIn(parse(text).expr).find((name) => !variables.includes(name) && !TYPES.includes(name));
        if (stray === undefined) return compile(text);
        context.addIssue(`\`${stray}\` is unknown here; read ${variables.join(", ")}, or write text as "'${stray}'"`);
      } catch (error) {
        context.addIssue(`not valid CEL: ${messageOf(error)}`);
      }
      return z.NEVER;
    });
}

export function holds(condition: Expression, variables: JsonObject): boolean {
  const value = condition.evaluate(variables);
  if (typeof value !== "boolean") throw new Error(`\`${condition.text}\` gave ${value}, not true or false`);
  return value;
}
