import { z } from "zod";
import type { Operations } from "../actions/target.ts";
import type { JsonObject } from "../core/json.ts";
import { duration, instant, jsonSchemaOf, subjectFields } from "../core/schemas.ts";
import { refOf, type SubjectRef } from "../core/subject.ts";
import { toMs, type Window } from "../core/time.ts";
import type { Source } from "../sources/source.ts";
import { argumentsOf } from "./lookups/checks.ts";
import type { Lookups } from "./lookups/lookups.ts";
import { searchRunbooks } from "./lookups/runbooks.ts";
import type { Probes } from "./probes.ts";

export interface ReadContext {
  readonly source: Source;
  readonly probes: Probes;
  readonly lookups?: Lookups;
  readonly operations?: Operations;
}

export interface Read<Input extends z.ZodType = z.ZodType, Result = unknown> {
  readonly description: string;
  readonly input: Input;
  run(input: z.output<Input>, context: ReadContext): Promise<Result>;
  /** For a read of what the operator declared: a tool for each thing declared. Undefined is the read as one tool. */
  offers?(context: ReadContext, subjects: readonly SubjectRef[]): Promise<readonly Offer[] | undefined>;
}

/** A read as a model sees it. */
export interface Offer {
  readonly name: string;
  readonly description: string;
  /** JSON Schema. */
  readonly parameters: JsonObject;
  /** The read's input, from the model's arguments. */
  input(given: JsonObject): JsonObject;
}

function defineRead<Input extends z.ZodType, Result>(read: Read<Input, Result>): Read<Input, Result> {
  return read;
}

const window = { from: instant.describe("ISO 8601"), to: instant.describe("ISO 8601") };
const anySubject = { ...subjectFields, subject: subjectFields.subject.optional() };
const limit = z.int().min(1).max(500).default(20);

function windowOf(input: { from: string; to: string }): Window {
  return { from: toMs(input.from), to: toMs(input.to) };
}

function subjectOf({ subject, ...rest }: Omit<SubjectRef, "subject"> & { subject?: string }): SubjectRef | undefined {
  return subject === undefined ? undefined : refOf({ ...rest, subject });
}

function declared({ lookups }: ReadContext): Lookups {
  if (!lookups) throw new Error("only telemetry can be read here");
  return lookups;
}

const freeArguments = z.record(z.string(), z.json()).default({});

/** Every question that can be asked of the system, defined once. None of them changes anything. */
export const READS = {
  series: defineRead({
    description: "One subject's requests, calls, steps, log templates or metrics, over time.",
    input: z.strictObject({
      ...window,
      ...subjectFields,
      family: z.enum(["requests", "calls", "steps", "logs", "metrics"]),
      name: z.string().optional().describe("The operation, template or metric. Default: all"),
      detail: z.string().optional(),
      step: duration.optional().describe('Such as "60s"'),
    }),
    run: (input, { source }) =>
      source.series({
        ...windowOf(input),
        subjects: [refOf(input)],
        families: [input.family],
        name: input.name,
        detail: input.detail,
        stepMs: input.step,
      }),
  }),
  spans: defineRead({
    description: "Sample spans of a subject, or all the spans of one trace.",
    input: z.strictObject({
      ...window,
      ...anySubject,
      name: z.string().optional(),
      traceId: z
        .string()
        .toLowerCase()
        .regex(/^[0-9a-f]{32}$/)
        .optional(),
      failedOnly: z.boolean().optional(),
      order: z.enum(["oldest", "newest", "slowest"]).default("newest"),
      limit,
    }),
    run: (input, { source }) => source.spans({ ...input, ...windowOf(input), subject: subjectOf(input) }),
  }),
  logs: defineRead({
    description: "Log lines, newest first.",
    input: z.strictObject({
      ...window,
      ...anySubject,
      template: z.string().optional(),
      contains: z.string().optional(),
      minSeverity: z.int().min(0).max(24).optional().describe("13 is a warning and 17 an error"),
      limit,
    }),
    run: (input, { source }) => source.logs({ ...input, ...windowOf(input), subject: subjectOf(input) }),
  }),
  changes: defineRead({
    description: "New versions, deployments, configuration changes, and a platform's restarts and warnings.",
    input: z.strictObject({ ...window, ...anySubject }),
    run: (input, { source }) => {
      const subject = subjectOf(input);
      return source.changes({ ...windowOf(input), subjects: subject && [subject] });
    },
  }),
  topology: defineRead({
    description: "Who calls whom, with the numbers of calls and errors.",
    input: z.strictObject(window),
    run: (input, { source }) => source.edges(windowOf(input)),
  }),
  ledger: defineRead({
    description:
      "An agent's tool calls, newest first, with their arguments, outcomes, values and the guard's decisions.",
    input: z.strictObject({ ...window, ...anySubject, tool: z.string().optional(), limit }),
    async run(input, { source }) {
      if (!source.toolCalls) throw new Error("No ledger is kept here.");
      return source.toolCalls({ ...input, ...windowOf(input), agent: subjectOf(input) });
    },
    offers: async ({ source }) => (source.toolCalls ? undefined : []),
  }),
  usage: defineRead({
    description: "An agent's model calls, newest first, with their tokens and cost.",
    input: z.strictObject({ ...window, ...anySubject, limit }),
    async run(input, { source }) {
      if (!source.modelCalls) throw new Error("No ledger is kept here.");
      return source.modelCalls({ ...input, ...windowOf(input), agent: subjectOf(input) });
    },
    offers: async ({ source }) => (source.modelCalls ? undefined : []),
  }),
  probe: defineRead({
    description: "The present answer of a health or state probe that the operator declared.",
    input: z.strictObject({ name: z.string() }),
    run: (input, { probes }) => probes.run(input.name),
    offers: async ({ probes }, subjects) =>
      probes.of(subjects).map(({ name, kind, target }) => ({
        name: `probe_${name}`,
        description: `The present ${kind} of ${target.subject}.`,
        parameters: { type: "object", properties: {} },
        input: () => ({ name }),
      })),
  }),
  target: defineRead({
    description: "The present state of what a Kubernetes or Cloud Run action would change.",
    input: z.strictObject({ action: z.string() }),
    async run({ action }, { operations = {} }) {
      const operation = Object.hasOwn(operations, action) ? operations[action] : undefined;
      if (!operation) throw new Error(`no action on a platform is called "${action}"`);
      return { live: (await operation.look()).facts };
    },
    offers: async () => [],
  }),
  runbooks: defineRead({
    description: "Passages of the team's runbooks that match some words.",
    input: z.strictObject({ query: z.string().min(1).max(500), limit: z.int().min(1).max(20).default(3) }),
    run: (input, context) => searchRunbooks(declared(context).runbooks, input.query, input.limit),
    offers: async ({ lookups }) => (lookups?.runbooks.length ? undefined : []),
  }),
  incidents: defineRead({
    description: "Resolved incidents, newest first, with the fixes that were tried and whether they worked.",
    input: z.strictObject({ ...anySubject, limit: z.int().min(1).max(50).default(5) }),
    run: async (input, context) => ({
      items: (await declared(context).pastIncidents?.(subjectOf(input), input.limit)) ?? [],
    }),
    offers: async ({ lookups }) => (lookups?.pastIncidents ? undefined : []),
  }),
  check: defineRead({
    description: "The output of a read-only command that the operator declared.",
    input: z.strictObject({ name: z.string(), arguments: freeArguments }),
    run: (input, context) => declared(context).check(input.name, input.arguments),
    offers: async ({ lookups }) =>
      (lookups?.checks ?? []).map((check) => ({
        name: `check_${check.name}`,
        description: check.description,
        parameters: jsonSchemaOf(argumentsOf(check)),
        input: (given) => ({ name: check.name, arguments: given }),
      })),
  }),
  advice: defineRead({
    description:
      "The opinion of a vendor's assistant, such as Davis Copilot. It can suggest where to look, but is no evidence.",
    input: z.strictObject({ question: z.string().min(1).max(2000) }),
    run: (input, context) => declared(context).advice(input.question),
    offers: async ({ lookups }) => ((await lookups?.adviser().catch(() => undefined)) ? undefined : []),
  }),
  mcp: defineRead({
    description: "The answer of an MCP server's tool that the operator allowed.",
    input: z.strictObject({ server: z.string(), tool: z.string(), arguments: freeArguments }),
    run: (input, context) => declared(context).callTool(input.server, input.tool, input.arguments),
    offers: async ({ lookups }) =>
      ((await lookups?.mcpTools()) ?? []).map(({ server, tool, ...described }) => ({
        ...described,
        name: `mcp_${server}_${tool}`,
        input: (given) => ({ server, tool, arguments: given }),
      })),
  }),
};

export type ReadName = keyof typeof READS;
export type ReadInput<Name extends ReadName> = z.input<(typeof READS)[Name]["input"]>;
export type ReadResult<Name extends ReadName> = Awaited<ReturnType<(typeof READS)[Name]["run"]>>;
