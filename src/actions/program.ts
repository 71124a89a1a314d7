import { spawn } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import { z } from "zod";
import type { Arguments } from "./proposal.ts";
import { fillText, placeholdersIn } from "./template.ts";

const MOST_OUTPUT_BYTES = 64 * 1024;
const SHELL = /^(?:(?:ba|da|z|k|c|tc|fi|a)?sh|cmd|powershell|pwsh|ssh)(?:\.exe)?$/i;

/** An operator's fixed command, for a check or a runbook. */
export const commandLine = z
  .array(z.string(), "expected a list: the program, then each argument")
  .min(1)
  .refine((words) => placeholdersIn(words.slice(0, 1)).length === 0, "the program itself must be fixed")
  .refine(
    (words) => placeholdersIn(words).length === 0 || !words.some((word) => SHELL.test(basename(word))),
    "a shell would read the arguments as code; run the program or a script directly",
  );

/** Each value stays inside its own word. Throws if one would turn that word into an option. */
export function fillCommand(words: readonly string[], values: Arguments): string[] {
  return words.map((word) => {
    const filled = fillText(word, values);
    if (filled.startsWith("-") && !word.startsWith("-")) throw new Error(`"${filled}" would be read as an option`);
    return filled;
  });
}

export interface ProgramOptions {
  readonly env: Readonly<Record<string, string>>;
  readonly timeout: number;
  /** Otherwise it runs on, and the rest of its output is dropped. */
  readonly stopWhenFull?: boolean;
}

export interface ProgramEnd {
  /** Null when it was killed. */
  readonly exitCode: number | null;
  readonly timedOut: boolean;
  readonly output: string;
  readonly truncated: boolean;
}

/** No shell reads the words, and Nightdesk's own environment stays behind. Throws only if it never started. */
export async function runProgram(
  [program = "", ...args]: readonly string[],
  options: ProgramOptions,
): Promise<ProgramEnd> {
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, ...options.env };
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  // Its own children may hold the pipes open after it has gone.
  const stop = (): void => {
    child.kill("SIGKILL");
    child.stdout.destroy();
    child.stderr.destroy();
  };
  let timedOut = false;
  const timer = setTimeout(() => {
    timedOut = child.exitCode === null;
    stop();
  }, options.timeout);
  let truncated = false;
  const kept = [child.stdout, child.stderr].map((stream) => {
    const chunks: Buffer[] = [];
    let room = MOST_OUTPUT_BYTES;
    stream.on("data", (chunk: Buffer) => {
      if (room > 0) chunks.push(chunk.subarray(0, room));
      room -= chunk.length;
      truncated ||= room < 0;
      if (truncated && options.stopWhenFull) stop();
    });
    return chunks;
  });
  const [exitCode] = await once(child, "close").finally(() => clearTimeout(timer));
  return { exitCode, timedOut, output: Buffer.concat(kept.flat()).toString().trim(), truncated };
}
