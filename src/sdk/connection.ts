import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { context } from "@opentelemetry/api";
import { suppressTracing } from "@opentelemetry/core";
import { messageOf } from "../core/errors.ts";
import { SECOND } from "../core/time.ts";

/** Or the agent's own instrumentation would show Nightdesk as one of its dependencies. */
function untraced<Result>(request: () => Result): Result {
  return context.with(suppressTracing(context.active()), request);
}

export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // A replacer is slow, and only a bigint needs one.
    return JSON.stringify(value, (_key, part) => (typeof part === "bigint" ? String(part) : part));
  }
}

interface Answer {
  readonly status: number;
  readonly text: string;
}

function causeIn(text: string): string {
  try {
    return JSON.parse(text).error;
  } catch (error) {
    return messageOf(error);
  }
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

/** What was sent does not fit what the server holds. */
export class Conflict extends Refused {}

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

  async #attempt<Reply>(path: string, body: string | undefined, patience: Patience): Promise<Reply> {
    const { status, text } = await untraced(() => this.#exchange(path, body, patience));
    if (status < 300) return JSON.parse(text);
    const why = `Nightdesk answered ${status}: ${causeIn(text)}`;
    if (status === 400 || status === 413) throw new Unreadable(why);
    if (status === 409) throw new Conflict(why);
    throw status >= 500 || status === 429 ? new Error(why) : new Refused(why);
  }

  /** `fetch` would cost far more CPU. Node's own agent keeps the connection open. */
  #exchange(path: string, body: string | undefined, { timeoutMs, signal }: Patience): Promise<Answer> {
    let timer: NodeJS.Timeout | undefined;
    return new Promise<Answer>((resolve, reject) => {
      signal?.throwIfAborted();
      const options = { method: body === undefined ? "GET" : "POST", headers: this.#headers, signal };
      const request = (this.#base.startsWith("https:") ? https : http).request(this.#base + path, options);
      timer = setTimeout(() => request.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
      request.on("error", reject).on("response", (response) => {
        let text = "";
        response.setEncoding("utf8").on("error", reject);
        response.on("data", (chunk) => (text += chunk));
        response.on("end", () => resolve({ status: response.statusCode ?? 0, text }));
      });
      request.end(body);
    }).finally(() => clearTimeout(timer));
  }
}
