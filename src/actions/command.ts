import { z } from "zod";
import { messageOf } from "../core/errors.ts";
import { formatDuration } from "../core/format.ts";
import { positiveDuration } from "../core/schemas.ts";
import type { Effect } from "./effect.ts";
import { commandLine, fillCommand, runProgram } from "./program.ts";
import { placeholdersIn } from "./template.ts";

const OUTPUT_CHARACTERS = 500;

export const commandSchema = z.strictObject({
  run: commandLine.describe("The program, then each argument. No shell reads them"),
  env: z
    .record(z.string(), z.string())
    .refine((env) => placeholdersIn(env).length === 0, "arguments go in `run`, where the preview shows them")
    .default({})
    .describe("All that the program gets, beside PATH and HOME"),
  timeout: positiveDuration.prefault("60s"),
});

export function commandEffect({ run, env, timeout }: z.output<typeof commandSchema>): Effect {
  return {
    placeholders: placeholdersIn(run),
    preview: (values) => `Run ${JSON.stringify(fillCommand(run, values))}`,
    async apply(values, key) {
      try {
        const options = { env: { ...env, NIGHTDESK_IDEMPOTENCY_KEY: key }, timeout };
        const { exitCode, timedOut, output } = await runProgram(fillCommand(run, values), options);
        const said = output ? `: ${output.slice(-OUTPUT_CHARACTERS)}` : ".";
        if (exitCode !== null)
          return { kind: exitCode ? "failed" : "done", detail: `It exited with ${exitCode}${said}` };
        return {
          kind: "unknown",
          detail: `It was killed${timedOut ? ` after ${formatDuration(timeout)}` : ""}${said}`,
        };
      } catch (error) {
        return { kind: "failed", detail: `It could not start: ${messageOf(error)}.` };
      }
    },
  };
}
