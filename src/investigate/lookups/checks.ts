import { execFile } from "node:child_process";
import { basename } from "node:path";
import { z } from "zod";
import { PLAIN_WORD, pattern } from "../../actions/arguments.ts";
import { entryName } from "../../actions/catalogue.ts";
import type { Arguments } from "../../actions/proposal.ts";
import { fillText, placeholdersIn } from "../../actions/template.ts";
import { formatDuration } from "../../core/format.ts";
import { parseInput, positiveDuration } from "../../core/schemas.ts";

const MOST_OUTPUT_BYTES = 64 * 1024;
const SHELL = /^(?:(?:ba|da|z|k|c|tc|fi|a)?sh|cmd|powershell|pwsh|ssh)(?:\.exe)?$/i;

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
    command: z.array(z.string(), "expected a list: the program, then each argument").min(1),
    arguments: z.record(z.string().regex(/^[A-Za-z_]\w*$/), parameterSchema).default({}),
    env: z.record(z.string(), z.string()).default({}),
    /** Those that are an answer. Any other is a failed query. */
    exitCodes: z.array(z.int()).default([0]),
    timeout: positiveDuration.prefault("10s"),
  })
  .superRefine(({ command, arguments: declared }, context) => {
    const complain = (message: string): void => context.addIssue({ code: "custom", path: ["command"], message });
    const used = placeholdersIn(command);
    for (const name of used.filter((one) => !Object.hasOwn(declared, one))) {
      complain(`{${name}} is not declared under \`arguments\``);
    }
    if (placeholdersIn(command.slice(0, 1)).length > 0) complain("the program itself must be fixed");
    if (used.length > 0 && command.some((word) => SHELL.test(basename(word)))) {
      complain("a shell would read the arguments as code; run the program or a script directly");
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

/** Each value fills one word of the command, and no shell sees it. Nightdesk's own environment stays behind. */
export function runCheck(check: Check, given: unknown): Promise<CheckResult> {
  const values = parseInput(argumentsOf(check), given);
  const [program = "", ...args] = check.command.map((word) => fillText(word, values));
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, ...check.env };
  const options = { env, timeout: check.timeout, killSignal: "SIGKILL", maxBuffer: MOST_OUTPUT_BYTES } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      const output = (stdout + stderr).trim();
      const exitCode = error ? error.code : 0;
      if (exitCode === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") resolve({ exitCode: 0, output, truncated: true });
      else if (error?.killed) reject(new Error(`${check.name} took more than ${formatDuration(check.timeout)}`));
      else if (typeof exitCode !== "number")
        reject(new Error(`${check.name} could not run (${exitCode ?? error?.signal})`));
      else if (check.exitCodes.includes(exitCode)) resolve({ exitCode, output, truncated: false });
      else reject(new Error(`${check.name} exited with ${exitCode}: ${output.slice(-500)}`));
    });
    child.stdin?.end();
  });
}
