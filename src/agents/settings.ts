import { z } from "zod";
import { httpEffect, httpSchema } from "../actions/http.ts";
import { expressionOf } from "../core/expression.ts";
import { isCurrency } from "../core/money.ts";
import { currencyCode, decimal, duration, money, positiveDuration } from "../core/schemas.ts";
import { describeSubject, type SubjectRef } from "../core/subject.ts";
import { inScope } from "./scope.ts";

const mode = z.enum(["enforce", "shadow"]);
const unreachable = z.enum(["allow-reads", "allow", "deny"]);
const stop = z.enum(["hold", "deny"]);
const name = z.string().trim().min(1);
const expression = expressionOf("args", "result");

/** One amount, or one for each currency. */
const ceilings = z
  .union([z.string().transform((one) => [one]), z.array(z.string())], { error: "expected an amount, such as 500 USD" })
  .pipe(z.array(money).min(1))
  .refine((all) => new Set(all.map(({ currency }) => currency)).size === all.length, "give each currency once");

/** A code such as USD, or an expression that gives one. */
const currency = z.preprocess(
  (given) => (typeof given === "string" && isCurrency(given.toUpperCase()) ? JSON.stringify(given) : given),
  expression,
);

const undoSchema = z
  .strictObject({
    arguments: z.record(z.string(), expression).default({}),
    http: httpSchema,
    idempotent: z.boolean().default(false),
  })
  .superRefine(({ arguments: given, http }, context) => {
    for (const missing of httpEffect(http).placeholders.filter((one) => !Object.hasOwn(given, one))) {
      const message = `{${missing}} has no value; add \`${missing}\` to the undo's \`arguments\``;
      context.addIssue({ code: "custom", path: ["http"], message });
    }
  });

const boundsSchema = z
  .strictObject({ min: z.number().optional(), max: z.number().optional() })
  .refine(({ min, max }) => (min ?? max) !== undefined, "give `min`, `max` or both")
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, { error: "must not be below `min`", path: ["max"] });

const toolSchema = z
  .strictObject({
    sideEffect: z.boolean().optional(),
    value: expression.optional(),
    currency: currency.optional(),
    beneficiary: expression.optional(),
    undo: undoSchema.optional(),
    autoUndo: z.strictObject({ limit: decimal, currency: currencyCode }).optional(),
    limits: z
      .strictObject({
        value: ceilings.optional(),
        arguments: z.record(z.string(), boundsSchema).default({}),
        decision: stop.default("deny"),
      })
      .optional(),
  })
  .superRefine((tool, context) => {
    const need = (wanted: unknown, key: string, given: unknown, what: string): void => {
      if (wanted && !given) context.addIssue({ code: "custom", path: [key], message: `this needs ${what}` });
    };
    need(tool.value, "value", tool.currency, "a `currency`");
    need(tool.currency, "currency", tool.value, "a `value`");
    need(tool.limits?.value, "limits", tool.value, "the tool's `value`");
    need(tool.autoUndo, "autoUndo", tool.undo && tool.value, "the tool's `undo` and `value`");
    need(tool.undo, "undo", tool.sideEffect !== false, "a tool that has side effects");
  })
  .transform((tool) => ({ ...tool, sideEffect: tool.sideEffect ?? (tool.undo || tool.value ? true : undefined) }));

const ruleSchema = z.strictObject({
  name,
  tools: z.array(name).min(1).optional(),
  when: expressionOf("args", "tool", "sideEffect", "value", "currency", "beneficiary"),
  decision: stop.default("deny"),
  message: name.optional(),
});

const budgetSchema = z
  .strictObject({
    name,
    tools: z.array(name).min(1).optional(),
    per: z.enum(["agent", "beneficiary", "run"]).default("agent"),
    window: positiveDuration,
    calls: z.int().min(0).optional(),
    value: ceilings.optional(),
    decision: stop.default("deny"),
  })
  .refine(({ calls, value }) => (calls ?? value) !== undefined, "give `calls`, `value` or both");

const agentSchema = z
  .strictObject({
    name,
    environment: z.string().optional(),
    namespace: z.string().optional(),
    mode: mode.optional(),
    unreachable: unreachable.optional(),
    tools: z
      .record(z.string(), toolSchema)
      .default({})
      .transform((tools): ReadonlyMap<string, ToolSettings> => new Map(Object.entries(tools))),
    rules: z.array(ruleSchema).max(1000).default([]),
    budgets: z.array(budgetSchema).default([]),
  })
  .superRefine(
    ({ tools, budgets }, context) => {
      for (const [index, budget] of budgets.entries()) {
        const complain = (message: string): void =>
          context.addIssue({ code: "custom", path: ["budgets", index], message });
        if (budgets.findIndex((other) => other.name === budget.name) < index) complain("its name is used twice");
        for (const fact of ["value", "beneficiary"] as const) {
          if (fact === "value" ? !budget.value : budget.per !== fact) continue;
          const lacking = budget.tools?.find((tool) => !tools.get(tool)?.[fact]);
          if (lacking) complain(`declare the \`${fact}\` of ${lacking} under \`tools\``);
          else if (![...tools.values()].some((tool) => tool[fact])) complain(`no tool declares a \`${fact}\``);
        }
      }
    },
    { when: ({ issues }) => issues.length === 0 },
  );

export const agentsSchema = z.array(agentSchema).superRefine((agents, context) => {
  const scopes = agents.map((agent) => JSON.stringify([agent.name, agent.environment, agent.namespace]));
  for (const [index, scope] of scopes.entries()) {
    if (scopes.indexOf(scope) === index) continue;
    context.addIssue({ code: "custom", path: [index, "name"], message: "this agent is declared twice; join the two" });
  }
});

/** What holds for every agent that does not say otherwise. */
export const guardSchema = z.strictObject({
  mode: mode.default("enforce"),
  unreachable: unreachable.default("allow-reads"),
  retryFor: duration.prefault("30s"),
  holdExpiry: positiveDuration.prefault("15m"),
});

export type Mode = z.output<typeof mode>;
export type ToolSettings = z.output<typeof toolSchema>;
export type Rule = z.output<typeof ruleSchema>;
export type Budget = z.output<typeof budgetSchema>;
export type AgentSettings = z.output<typeof agentSchema>;
export type GuardSettings = z.output<typeof guardSchema>;

export const UNDECLARED: AgentSettings = { name: "", tools: new Map(), rules: [], budgets: [] };

export function undeclaredWarning(agent: SubjectRef): string {
  return `No entry under \`agents\` covers ${describeSubject(agent)}, so no declared limit or rule binds it.`;
}

/** The entry that names the agent most exactly. */
export function settingsOf(agents: readonly AgentSettings[], agent: SubjectRef): AgentSettings {
  const exactness = ({ environment, namespace }: AgentSettings): number =>
    (environment === undefined ? 0 : 2) + (namespace === undefined ? 0 : 1);
  return agents.filter((one) => inScope(one, agent)).sort((a, b) => exactness(b) - exactness(a))[0] ?? UNDECLARED;
}
