import { z } from "zod";
import { digestOf } from "../core/digest.ts";
import { type Expression, expressionOf } from "../core/expression.ts";
import { subjectFields } from "../core/schemas.ts";
import { FAULT_CLASSES, type FaultClass } from "../investigate/diagnosis.ts";
import {
  dynatraceEvent,
  dynatraceEventSchema,
  dynatraceWorkflow,
  dynatraceWorkflowSchema,
} from "../sources/dynatrace/effects.ts";
import { kubernetesActionSchema } from "../sources/kubernetes/settings.ts";
import { argumentSchema, FACTS } from "./arguments.ts";
import { cloudRunActionSchema, SERVICE_NAME } from "./cloud-run/settings.ts";
import { commandEffect, commandSchema } from "./command.ts";
import type { Effect } from "./effect.ts";
import { httpEffect, httpSchema } from "./http.ts";
import { mcpToolEffect, mcpToolSchema } from "./mcp-tool.ts";
import { SUITS } from "./scaling.ts";
import { placeholdersIn } from "./template.ts";

export const entryName = z.string().regex(/^[a-z0-9][\w-]{0,63}$/i, "use letters, digits, hyphens and underscores");

const expression = expressionOf(...FACTS, "args");

const declaration = z.strictObject({
  name: entryName,
  title: z.string().min(1).optional(),
  target: z.strictObject(subjectFields),
  /** Empty for an action that is only another's undo. A platform's operations have their own default. */
  suits: z.array(z.enum(Object.keys(FAULT_CLASSES) as FaultClass[])).optional(),
  exposure: z.string().optional(),
  /** Must hold when it is proposed, and again just before it runs. */
  when: expressionOf(...FACTS, "args", "live").optional(),
  arguments: z.record(z.string().regex(/^[A-Za-z_]\w*$/), argumentSchema).default({}),
  http: httpSchema.optional(),
  command: commandSchema.optional(),
  mcp: mcpToolSchema.optional(),
  kubernetes: kubernetesActionSchema.optional(),
  cloudRun: cloudRunActionSchema.optional(),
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

type Declaration = z.output<typeof declaration>;
type EffectKind = "http" | "command" | "mcp" | "dynatraceEvent" | "dynatraceWorkflow";

export type Action = Omit<Declaration, "title" | "suits"> & {
  readonly title: string;
  readonly suits: readonly FaultClass[];
  /** An operation on a platform has none: it comes with the connection. */
  readonly effect?: Effect;
  readonly definition: string;
};

function effectsOf(declared: Declaration): Record<EffectKind, Effect | undefined> {
  const { http, command, mcp, dynatraceEvent: event, dynatraceWorkflow: workflow } = declared;
  return {
    http: http && httpEffect(http),
    command: command && commandEffect(command),
    mcp: mcp && mcpToolEffect(mcp),
    dynatraceEvent: event && dynatraceEvent(event),
    dynatraceWorkflow: workflow && dynatraceWorkflow(workflow),
  };
}

export const actionSchema = declaration.transform((declared, context): Action => {
  const complain = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  const effects = effectsOf(declared);
  const { kubernetes, cloudRun, target } = declared;
  const kinds = { ...effects, kubernetes, cloudRun };
  const [kind, second] = Object.entries(kinds).flatMap(([name, given]) => (given ? [name] : []));
  if (!kind || second) {
    context.addIssue(`give exactly one of ${Object.keys(kinds).join(", ")}`);
    return z.NEVER;
  }
  const { name, title = name, arguments: specs } = declared;
  const common = { ...declared, title, definition: digestOf(declared) };

  if (cloudRun && !SERVICE_NAME.test(cloudRun.service ?? target.subject)) {
    complain(kind, `"${target.subject}" cannot be a service's name; set \`service\``);
  }
  const operation = (kubernetes ?? cloudRun)?.do;
  if (operation) {
    const derived = {
      title: declared.title,
      arguments: Object.keys(specs)[0],
      applied: declared.applied,
      undo: declared.undo,
    };
    for (const [key, given] of Object.entries(derived)) {
      if (given) complain(key, `a \`${kind}\` action works this out from the live target; remove it`);
    }
    return { ...common, title: `${name} (${operation})`, suits: declared.suits ?? SUITS[operation] };
  }

  const effect = effects[kind as EffectKind];
  if (!declared.suits) complain("suits", "missing; list the fault classes that it mends, or [] for an undo");
  for (const [key, names] of Object.entries({ [kind]: effect?.placeholders ?? [], title: placeholdersIn(title) })) {
    for (const used of names.filter((one) => !Object.hasOwn(specs, one))) {
      complain(key, `{${used}} is not declared under \`arguments\``);
    }
  }
  return { ...common, suits: declared.suits ?? [], effect };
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

/** What the expressions of these actions read: the names of probes and checks, and whether the latest change. */
export function needsOf(actions: readonly Action[]): { probes: string[]; checks: string[]; change: boolean } {
  const text = actions
    .flatMap(expressionsOf)
    .map((one) => one.text)
    .join("\n");
  const namesAfter = (pattern: RegExp): string[] => [
    ...new Set([...text.matchAll(pattern)].map(([, name]) => name ?? "")),
  ];
  return {
    probes: namesAfter(/(?<![\w.])probes\.(\w+)/g),
    checks: namesAfter(/(?<![\w.])checks\.(\w+)/g),
    change: /(?<![\w.])change\./.test(text),
  };
}
