import { z } from "zod";
import { PLAIN_WORD, pattern } from "../../actions/arguments.ts";
import { entryName } from "../../actions/catalogue.ts";
import { commandLine, fillCommand, runProgram } from "../../actions/program.ts";
import type { Arguments } from "../../actions/proposal.ts";
import { placeholdersIn } from "../../actions/template.ts";
import { formatDuration } from "../../core/format.ts";
import { parseInput, positiveDuration } from "../../core/schemas.ts";

const described = { description: z.string().default("") };
const parameterSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("integer"), min: z.int().min(0), max: z.int(), ...described }),
  z.strictObject({
    type: z.literal("string"),
    pattern: pattern.optional(),
    oneOf: z.array(z.string()).min(1).optional(),
    ...described,
  }),
]);

/** A fixed command that the operator declares to change nothing. */
export const checkSchema = z
  .strictObject({
    name: entryName,
    description: z.string().min(1),
    command: commandLine,
    arguments: z.record(z.string().regex(/^[A-Za-z_]\w*$/), parameterSchema).default({}),
    env: z.record(z.string(), z.string()).default({}),
    /** Those that are an answer. Any other is a failed query. */
    exitCodes: z.array(z.int()).default([0]),
    timeout: positiveDuration.prefault("10s"),
  })
  .superRefine(({ command, arguments: declared }, context) => {
    for (const name of placeholdersIn(command).filter((one) => !Object.hasOwn(declared, one))) {
      context.addIssue({ code: "custom", path: ["command"], message: `{${name}} is not declared under \`arguments\`` });
    }
  });

export type Check = z.output<typeof checkSchema>;

export interface CheckResult {
  readonly exitCode: number;
  readonly output: string;
  readonly truncated: boolean;
}

export function argumentsOf(check: Check): z.ZodType<Arguments> {
  const fields = Object.entries(check.arguments).map(([name, spec]) => [
    name,
    valuesOf(spec).describe(spec.description),
  ]);
  return z.strictObject(Object.fromEntries(fields)) as z.ZodType<Arguments>;
}

function valuesOf(spec: z.output<typeof parameterSchema>): z.ZodType {
  if (spec.type === "integer") return z.int().min(spec.min).max(spec.max);
  if (spec.oneOf) return z.enum(spec.oneOf);
  return z
    .string()
    .max(200)
    .regex(spec.pattern ? new RegExp(`^(?:${spec.pattern})$`, "u") : PLAIN_WORD)
    .refine((text) => !text.startsWith("-"), "must not begin with a hyphen, as an option does");
}

export async function runCheck(check: Check, given: unknown): Promise<CheckResult> {
  const words = fillCommand(check.command, parseInput(argumentsOf(check), given));
  const ran = runProgram(words, { ...check, stopWhenFull: true });
  const { exitCode, timedOut, output, truncated } = await ran.catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(`${check.name} could not run (${code})`);
  });
  if (truncated) return { exitCode: 0, output, truncated };
  if (timedOut) throw new Error(`${check.name} took more than ${formatDuration(check.timeout)}`);
  if (exitCode === null) throw new Error(`${check.name} was killed`);
  if (!check.exitCodes.includes(exitCode))
    throw new Error(`${check.name} exited with ${exitCode}: ${output.slice(-500)}`);
  return { exitCode, output, truncated };
}
