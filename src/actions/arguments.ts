import { z } from "zod";
import { type Expression, expressionOf, type Scalar } from "../core/expression.ts";
import type { JsonObject } from "../core/json.ts";
import type { Arguments } from "./proposal.ts";

/** Enough for versions, names and image tags, and harmless wherever it is put. */
export const PLAIN_WORD = /^[A-Za-z0-9][\w.:@+-]{0,199}$/;

export const pattern = z.string().transform((source, context) => {
  try {
    new RegExp(source, "u");
    return source;
  } catch {
    context.addIssue("not a valid regular expression");
    return z.NEVER;
  }
});

export const FACTS = ["probes", "checks", "change"];
const expression = expressionOf(...FACTS);
const bound = z.number({ error: "a number argument needs both `min` and `max`" });

export const argumentSchema = z.discriminatedUnion("type", [
  z
    .strictObject({ type: z.enum(["integer", "number"]), min: bound, max: bound, value: expression })
    .refine(({ min, max }) => min <= max, { error: "must not be below `min`", path: ["max"] }),
  z.strictObject({
    type: z.literal("string"),
    pattern: pattern.optional(),
    oneOf: z.array(z.string()).min(1).optional(),
    value: expression,
  }),
  z.strictObject({ type: z.literal("boolean"), value: expression }),
]);

export type ArgumentSpec = z.output<typeof argumentSchema>;

/** Computes each argument, by its own expression or a given one. Throws when one is out of its bounds. */
export function computeArguments(
  specs: Readonly<Record<string, ArgumentSpec>>,
  variables: JsonObject,
  overrides: Readonly<Record<string, Expression>> = {},
): Arguments {
  return Object.fromEntries(
    Object.entries(specs).map(([name, spec]) => {
      const value = (overrides[name] ?? spec.value).evaluate(variables);
      const broken = brokenBound(spec, value);
      if (broken) throw new Error(`${name} would be ${JSON.stringify(value).slice(0, 80)}, which is not ${broken}`);
      return [name, value];
    }),
  );
}

function brokenBound(spec: ArgumentSpec, value: Scalar): string | undefined {
  if (spec.type === "boolean") return typeof value === "boolean" ? undefined : "true or false";
  if (spec.type === "string") {
    if (typeof value !== "string") return "a string";
    if (spec.oneOf && !spec.oneOf.includes(value)) return `one of ${spec.oneOf.join(", ")}`;
    if (spec.pattern) return new RegExp(`^(?:${spec.pattern})$`, "u").test(value) ? undefined : `like ${spec.pattern}`;
    return spec.oneOf || PLAIN_WORD.test(value) ? undefined : "a plain word (set `pattern` to allow more)";
  }
  if (typeof value !== "number") return "a number";
  if (spec.type === "integer" && !Number.isInteger(value)) return "a whole number";
  return value >= spec.min && value <= spec.max ? undefined : `from ${spec.min} to ${spec.max}`;
}
