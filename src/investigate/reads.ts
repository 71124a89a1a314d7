import { z } from "zod";
import { duration, instant, subjectFields } from "../core/schemas.ts";
import { refOf, type SubjectRef } from "../core/subject.ts";
import { toMs, type Window } from "../core/time.ts";
import type { Source } from "../sources/source.ts";
import type { Probes } from "./probes.ts";

export interface ReadContext {
  readonly source: Source;
  readonly probes: Probes;
}

export interface Read<Input extends z.ZodType = z.ZodType, Result = unknown> {
  readonly description: string;
  readonly input: Input;
  run(input: z.output<Input>, context: ReadContext): Promise<Result>;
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
    description: "New versions, deployments and configuration changes.",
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
  }),
  probe: defineRead({
    description: "The present answer of a health or state probe that the operator declared.",
    input: z.strictObject({ name: z.string() }),
    run: (input, { probes }) => probes.run(input.name),
  }),
};

export type ReadName = keyof typeof READS;
export type ReadInput<Name extends ReadName> = z.input<(typeof READS)[Name]["input"]>;
export type ReadResult<Name extends ReadName> = Awaited<ReturnType<(typeof READS)[Name]["run"]>>;
