import { z } from "zod";
import { type Action, entryName } from "../actions/catalogue.ts";
import { digestOf } from "../core/digest.ts";
import { expressionOf } from "../core/expression.ts";
import { formatDuration, plural } from "../core/format.ts";
import { positiveDuration } from "../core/schemas.ts";
import type { SubjectRef } from "../core/subject.ts";
import { DAY } from "../core/time.ts";
import { matches } from "../core/wildcard.ts";

const pattern = z.string().trim().default("*");

const limitsSchema = z.strictObject({
  runs: z.int().min(1).default(1).describe("How many fixes the rule may approve within `per`, over all that it covers"),
  per: positiveDuration.refine((ms) => ms <= 30 * DAY, "must be at most 30d").prefault("24h"),
  confidence: z.enum(["high", "medium"]).default("high").describe("The least that the diagnosis must have"),
  when: expressionOf("args", "severity", "faultClass").optional(),
  irreversible: z.boolean().default(false).describe("Whether it may run a fix that has no way back"),
});

const ruleSchema = z
  .strictObject({
    name: entryName.describe("Recorded as the authority for what the rule approves"),
    action: pattern,
    subject: pattern,
    environment: pattern,
    namespace: pattern,
    mode: z.enum(["shadow", "ask", "automatic"]),
    limits: limitsSchema.optional(),
  })
  .refine(({ mode, limits }) => mode !== "ask" || !limits, {
    path: ["limits"],
    error: "a rule that asks has no limits; remove them, or set the mode to automatic or shadow",
  })
  .transform(({ limits = limitsSchema.parse({}), ...rule }) => ({ ...rule, limits }));

export const autonomySchema = z.array(ruleSchema);

export type Rule = z.output<typeof ruleSchema>;

/** A rule as it stood when it approved something. */
export interface Authority {
  readonly name: string;
  readonly terms: string;
  readonly digest: string;
}

/** The first that matches. With none, a person is asked. */
export function ruleFor(rules: readonly Rule[], fix: SubjectRef & { readonly action: string }): Rule | undefined {
  const parts = ["action", "subject", "environment", "namespace"] as const;
  return rules.find((rule) => parts.every((part) => matches(rule[part], fix[part])));
}

export function ruleOver(rules: readonly Rule[], { name, target }: Action): Rule | undefined {
  return ruleFor(rules, { ...target, action: name });
}

export function authorityOf(rule: Rule): Authority {
  return { name: rule.name, terms: termsOf(rule), digest: digestOf(rule) };
}

export function termsOf({ limits: { runs, per, confidence, when, irreversible } }: Rule): string {
  return [
    `at most ${plural(runs, "fix", "fixes")} in ${formatDuration(per)}`,
    `${confidence} confidence${confidence === "high" ? "" : " or better"}`,
    irreversible ? "even with no way back" : "with a way back",
    ...(when ? [`when ${when.text}`] : []),
  ].join(", ");
}
