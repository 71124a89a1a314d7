import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { z } from "zod";
import { Refusal } from "../src/core/errors.ts";
import { SECOND } from "../src/core/time.ts";

const GRACE_MS = 5 * SECOND;

/** Any other variable could be a key, a connection string, or a setting that sends the demo's data elsewhere. */
const INHERITED = /^(PATH|LD_LIBRARY_PATH|OPENSSL_CONF|TMPDIR|TZ|LANG|TERM|NO_COLOR)$/i;

const readyMessage = z.object({ url: z.url() });

export interface Program {
  readonly name: string;
  /** A built file, as a path under dist/. */
  readonly file: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

export interface Running {
  readonly url: string;
  /** Sends a message, and waits for the answer. */
  ask(message: object): Promise<void>;
}

/** The demo's child processes. Each exits when its channel to this process closes, so none outlives it. */
export class Processes {
  readonly #children = new Set<ChildProcess>();
  readonly #onCrash: (error: Refusal) => void;
  readonly #stop = new AbortController();
  readonly stopping: AbortSignal = this.#stop.signal;

  /** `onCrash` hears of a process that ends unasked after it was ready. */
  constructor(onCrash: (error: Refusal) => void) {
    this.#onCrash = onCrash;
  }

  /** Resolves once the program has said where it listens, and rejects if it ends before that. */
  async start({ name, file, args, env }: Program): Promise<Running> {
    if (this.stopping.aborted) throw new Error(`${name} was not started, because the demo is stopping`);
    const inherited = Object.entries(process.env).filter(([variable]) => INHERITED.test(variable));
    const child = fork(createRequire(import.meta.url).resolve(`#dist/${file}`), args, {
      env: { ...Object.fromEntries(inherited), ...env },
      execArgv: [],
      stdio: ["ignore", "ignore", "inherit", "ipc"],
      // Ctrl-C then reaches only this process, which stops the others in order.
      detached: process.platform !== "win32",
    });
    this.#children.add(child);
    const ended = new Promise<Refusal>((resolve) => {
      const end = (how: string): void => {
        this.#children.delete(child);
        resolve(new Refusal("conflict", `The demo's ${name} process ended unexpectedly (${how}).`));
      };
      child.on("exit", (code, signal) => end(signal ?? `exit code ${code}`));
      child.on("error", (error) => child.pid === undefined && end(error.message));
    });
    const answer = async (): Promise<unknown> => {
      const first = await Promise.race([once(child, "message"), ended]);
      if (first instanceof Refusal) throw first;
      return first[0];
    };
    const { url } = readyMessage.parse(await answer());
    void ended.then((error) => this.stopping.aborted || this.#onCrash(error));
    return {
      url,
      ask: async (message) => {
        child.send(message);
        await answer();
      },
    };
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all([...this.#children].map(stopChild));
  }
}

function stopChild(child: ChildProcess): Promise<void> {
  return new Promise((resolve) => {
    const force = setTimeout(() => child.kill("SIGKILL"), GRACE_MS);
    child.once("exit", () => {
      clearTimeout(force);
      resolve();
    });
    child.kill("SIGTERM");
  });
}
