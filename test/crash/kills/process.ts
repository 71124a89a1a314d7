import { fork } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { TOKEN } from "../../support/api.ts";

const ROOT = dirname(createRequire(import.meta.url).resolve("#package"));

export type ServerProcess = ReturnType<typeof launch>;

/** Starts the built server on the `nightdesk.yaml` and data of a folder, with `preload.js` in it. */
export function launch(folder: string) {
  const child = fork(join(ROOT, "dist/src/cli/main.js"), ["serve", "--port", "0", "--data-dir", "data"], {
    cwd: folder,
    env: { PATH: process.env.PATH, NIGHTDESK_TOKEN: TOKEN },
    execArgv: ["--import", pathToFileURL(join(ROOT, "test/crash/kills/preload.js")).href],
    silent: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => (output += chunk));
  /** The signal that ended it, or its exit code. */
  const ended: Promise<string | number> = once(child, "exit").then(([code, signal]) => signal ?? code);
  const reply = () => Promise.race([once(child, "message").then(([message]) => message), ended.then(() => undefined)]);
  return {
    pid: child.pid as number,
    ended,
    /** Undefined if it ended before it listened. */
    url: reply().then((message): string | undefined => message?.url),
    output: () => output,
    kill(signal: NodeJS.Signals = "SIGKILL") {
      child.kill(signal);
      return ended;
    },
    /** Gives an order to `preload.js`. */
    async order(order: object): Promise<void> {
      child.send(order, () => {});
      await reply();
    },
  };
}
