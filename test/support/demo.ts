import { execFileSync, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, vi } from "vitest";
import { CLI } from "./cli.ts";

const PATIENCE = { timeout: 180_000, interval: 200 };

function livingProcesses() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).trim().split("\n");
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

/** Runs `nightdesk demo` with a temporary folder of its own. It ends with the test. */
export function spawnDemo(context: TestContext, args: string[], cli = CLI) {
  const temp = mkdtempSync(join(tmpdir(), "nightdesk-test-"));
  context.onTestFinished(() => rmSync(temp, { recursive: true, force: true }));
  const options = { cwd: temp, env: { PATH: process.env.PATH, TMPDIR: temp } };
  return { ...spawnWatched(context, [cli, "demo", ...args], options), files: () => readdirSync(temp) };
}

/** A program whose output the test follows. It ends with the test. */
export function spawnWatched({ onTestFinished }: TestContext, [program, ...args]: string[], options: SpawnOptions) {
  const child = spawn(program, args, options);
  const exited = once(child, "exit").then(([code]) => code as number | null);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.error(output);
    child.kill();
    await exited;
  });

  return {
    child,
    exited,
    /** Once every process that shares its output has ended. */
    finished: once(child, "close").then(([code]) => ({ code, output })),
    printed: (pattern: RegExp) =>
      vi.waitUntil(() => {
        const match = pattern.exec(output)?.[0];
        if (!match && child.exitCode !== null) throw new Error(`It ended without printing ${pattern}`);
        return match;
      }, PATIENCE),
    children: () => livingProcesses().flatMap(({ pid, parent }) => (parent === child.pid ? pid : [])),
    gone: (pids: number[]) => vi.waitUntil(() => livingProcesses().every(({ pid }) => !pids.includes(pid)), PATIENCE),
  };
}

export const SIGN_IN_LINK = /http:\S+#code=\S+/;
