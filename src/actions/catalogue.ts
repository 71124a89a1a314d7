import { z } from "zod";
import { digestOf } from "../core/digest.ts";
import { type Expression, expression } from "../core/expression.ts";
import { subjectFields } from "../core/schemas.ts";
import { FAULT_CLASSES, type FaultClass } from "../investigate/diagnosis.ts";
import {
  dynatraceEvent,
  dynatraceEventSchema,
  dynatraceWorkflow,
  dynatraceWorkflowSchema,
} from "../sources/dynatrace/effects.ts";
import { argumentSchema } from "./arguments.ts";
import type { Effect } from "./effect.ts";
import { httpEffect, httpSchema } from "./http.ts";
import { placeholdersIn } from "./template.ts";

export const entryName = z.string().regex(/^[a-z0-9][\w-]{0,63}$/i, "use letters, digits, hyphens and underscores");

const declaration = z.strictObject({
  name: entryName,
  title: z.string().min(1).optional(),
  target: z.strictObject(subjectFields),
  /** Empty for an action that is only another's undo. */
  suits: z.array(z.enum(Object.keys(FAULT_CLASSES) as FaultClass[])),
  exposure: z.string().optional(),
  /** Must hold when it is proposed, and again just before it runs. */
  when: expression.optional(),
  arguments: z.record(z.string().regex(/^[A-Za-z_]\w*$/), argumentSchema).default({}),
  http: httpSchema.optional(),
  dynatraceEvent: dynatraceEventSchema.optional(),
  dynatraceWorkflow: dynatraceWorkflowSchema.optional(),
  /** True once it has taken effect. It settles an outcome that a crash or a timeout left unknown. */
  applied: expression.optional(),
  /** Whether sending it twice does no more than sending it once. */
  idempotent: z.boolean().default(false),
  undo: z
    .strictObject({ action: entryName.optional(), arguments: z.record(z.string(), expression).default({}) })
    .optional(),
});

export type Action = Omit<z.output<typeof declaration>, "http" | "dynatraceEvent" | "dynatraceWorkflow" | "title"> & {
  readonly title: string;
  readonly effect: Effect;
  readonly definition: string;
};

export const actionSchema = declaration.transform((declared, context): Action => {
  const { http, dynatraceEvent: event, dynatraceWorkflow: workflow, title = declared.name, ...rest } = declared;
  const effects = {
    http: http && httpEffect(http),
    dynatraceEvent: event && dynatraceEvent(event),
    dynatraceWorkflow: workflow && dynatraceWorkflow(workflow),
  };
  const [[kind, effect] = [], second] = Object.entries(effects).filter(([, given]) => given);
  if (!kind || !effect || second) {
    context.addIssue(`give exactly one of ${Object.keys(effects).join(", ")}`);
    return z.NEVER;
  }
  for (const [path, names] of Object.entries({ [kind]: effect.placeholders, title: placeholdersIn(title) })) {
    for (const name of names.filter((used) => !Object.hasOwn(rest.arguments, used))) {
      context.addIssue({ code: "custom", path: [path], message: `{${name}} is not declared under \`arguments\`` });
    }
  }
  return { ...rest, title, effect, definition: digestOf(declared) };
});

/** The action that takes this one back: itself with other arguments, unless it names another. */
export function undoerOf(action: Action, catalogue: readonly Action[]): Action | undefined {
  return action.undo && catalogue.find(({ name }) => name === (action.undo?.action ?? action.name));
}

function expressionsOf(action: Action): Expression[] {
  const values = Object.values(action.arguments).map(({ value }) => value);
  return [action.when, action.applied, ...values, ...Object.values(action.undo?.arguments ?? {})].filter(
    (one) => !!one,
  );
}

/** What the expressions of these actions read: the names of probes, and whether the latest change. */
export function needsOf(actions: readonly Action[]): { probes: string[]; change: boolean } {
  const text = actions
    .flatMap(expressionsOf)
    .map((one) => one.text)
    .join("\n");
  const probes = [...text.matchAll(/(?<![\w.])probes\.(\w+)/g)].map(([, name]) => name ?? "");
  return { probes: [...new Set(probes)], change: /(?<![\w.])change\./.test(text) };
}
