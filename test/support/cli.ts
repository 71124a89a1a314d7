import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { apiAt, TOKEN } from "./api.ts";

export const CLI = fileURLToPath(new URL("../../dist/src/cli/main.js", import.meta.url));

type Environment = Record<string, string | undefined>;

/** A folder that is removed when the test ends. */
export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "nightdesk-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Nothing of the developer's own set-up, such as a login or a model, reaches the command. */
function isolated(env: Environment): Environment {
  return { PATH: process.env.PATH, XDG_CONFIG_HOME: join(tmpdir(), "nightdesk-test-nobody"), ...env };
}

/** Runs the built command to its end. */
export function nightdesk(args: string[], env: Environment = {}, cwd?: string) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const options = { env: isolated(env), cwd, maxBuffer: 2 ** 28 };
    execFile(process.execPath, [CLI, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code ?? 1) : 0, stdout, stderr }),
    );
  });
}

/** Starts the built `nightdesk serve` on a free port, unless `args` name one. It ends with the test. */
export async function spawnServer(
  dataDir: string,
  args: string[] = [],
  env: Environment = {},
  ports = ["--port", "0"],
) {
  const child = fork(CLI, ["serve", ...ports, "--data-dir", dataDir, ...args], {
    env: isolated({ NIGHTDESK_TOKEN: TOKEN, ...env }),
    execArgv: [],
    silent: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => (output += chunk));
  const exited = once(child, "exit");
  const stop = async (signal: NodeJS.Signals = "SIGTERM") => {
    child.kill(signal);
    return (await exited)[0] as number | null;
  };
  onTestFinished(async () => void (await stop("SIGKILL")));
  const failed = exited.then(() => Promise.reject(new Error(`The server stopped: ${output}`)));
  const [{ url }] = await Promise.race([once(child, "message"), failed]);
  return { url: url as string, pid: child.pid as number, api: apiAt(url), stop, output: () => output };
}
