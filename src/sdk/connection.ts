import { setTimeout as sleep } from "node:timers/promises";
import { context } from "@opentelemetry/api";
import { suppressTracing } from "@opentelemetry/core";
import { messageOf } from "../core/errors.ts";
import { SECOND } from "../core/time.ts";

/** Or the agent's own instrumentation would show Nightdesk as one of its dependencies. */
function untraced<Result>(request: () => Result): Result {
  return context.with(suppressTracing(context.active()), request);
}

export interface Patience {
  readonly retryForMs: number;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

/** The server understood and said no, so asking again would not help. */
class Refused extends Error {}

/** It refused what was sent. Whoever writes a tool's result can bring that about, so it is no outage. */
export class Unreadable extends Refused {}

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = SECOND;
/** Failures further apart than this are separate outages. */
const OUTAGE_GAP_MS = 5 * SECOND;

/** The guard's HTTP API, with retries. Every request is safe to send again. */
export class Connection {
  readonly #base: string;
  readonly #headers: Readonly<Record<string, string>>;
  /** Calls share one allowance, so that in a long outage each does not wait it out again. */
  #outage: { readonly since: number; readonly last: number } | undefined;

  constructor(url: string, token: string) {
    this.#base = `${new URL(url).href.replace(/\/+$/, "")}/api/v1/guard`;
    this.#headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  }

  /** A POST, or with no body a GET. */
  async send<Reply>(path: string, body: string | undefined, patience: Patience): Promise<Reply> {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      const began = Date.now();
      try {
        const reply = await this.#attempt<Reply>(path, body, patience);
        this.#outage = undefined;
        return reply;
      } catch (error) {
        patience.signal?.throwIfAborted();
        if (error instanceof Refused) throw error;
        const since = this.#outage && began - this.#outage.last < OUTAGE_GAP_MS ? this.#outage.since : Date.now();
        this.#outage = { since, last: Date.now() };
        if (Date.now() - since >= patience.retryForMs)
          throw new Error("Nightdesk could not be reached", { cause: error });
      }
      await sleep(pause * (0.5 + Math.random() / 2), undefined, { signal: patience.signal });
    }
  }

  async #attempt<Reply>(path: string, body: string | undefined, { timeoutMs, signal }: Patience): Promise<Reply> {
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
    try {
      const response = await untraced(() =>
        fetch(this.#base + path, {
          method: body === undefined ? "GET" : "POST",
          headers: this.#headers,
          body,
          redirect: "manual",
          signal: signal ? AbortSignal.any([signal, limit.signal]) : limit.signal,
        }),
      );
      if (response.ok) return (await response.json()) as Reply;
      const answer = await response.json().catch((error) => ({ error: messageOf(error) }));
      const why = `Nightdesk answered ${response.status}: ${(answer as { error?: string } | null)?.error}`;
      if (response.status === 400 || response.status === 413) throw new Unreadable(why);
      throw response.status >= 500 || response.status === 429 ? new Error(why) : new Refused(why);
    } finally {
      clearTimeout(timer);
    }
  }
}
