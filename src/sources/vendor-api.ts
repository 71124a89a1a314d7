import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import type { Receipt } from "../actions/target.ts";
import { type ConnectionState, Vitals } from "../connections/connection.ts";
import { MIB } from "../core/bytes.ts";
import { messageOf } from "../core/errors.ts";
import { formatDuration } from "../core/format.ts";
import { callHttp, type HttpCall, type HttpReply } from "../core/http.ts";
import { type Clock, MINUTE, SECOND } from "../core/time.ts";

const MOST_BYTES = 64 * MIB;
const RETRIES = 2;
/** A longer wait than this is not sat out: calls fail at once until it is over. */
const LONGEST_WAIT_MS = 5 * SECOND;
const LONGEST_REST_MS = 5 * MINUTE;

/** A vendor's JSON API. Whatever is not a proper answer is thrown, in words that name the cause. */
export class VendorApi {
  readonly #clock: Clock;
  readonly #vitals: Vitals;
  readonly #explain: (status: number, body: unknown) => string | undefined;
  readonly #transport: typeof callHttp;
  #rest = { until: 0, reason: "" };

  /** `explain` gives the vendor's own reason for a refusal, and what would mend it. */
  constructor(clock: Clock, explain: (status: number, body: unknown) => string | undefined, transport = callHttp) {
    this.#clock = clock;
    this.#vitals = new Vitals(clock);
    this.#explain = explain;
    this.#transport = transport;
  }

  state(): ConnectionState {
    return this.#vitals.state();
  }

  /** `prepare` runs for each attempt, so that it can fetch a fresh credential. */
  ask<Answer>(prepare: () => HttpCall | Promise<HttpCall>, answer: z.ZodType<Answer>): Promise<Answer> {
    return this.#vitals.watch(this.#ask(prepare, answer));
  }

  /** For a write: it is sent once, and a refusal is an answer. Throws when none comes. */
  async send(call: HttpCall): Promise<Receipt> {
    const { ok, status, text } = await this.#transport(call);
    return ok ? { status } : { status, reason: this.#reasonFor(status, text) };
  }

  #reasonFor(status: number, text: string): string {
    return this.#explain(status, jsonIn(text)) ?? text.trim().slice(0, 200);
  }

  async #ask<Answer>(prepare: () => HttpCall | Promise<HttpCall>, answer: z.ZodType<Answer>): Promise<Answer> {
    for (let attempt = 0; ; attempt++) {
      if (this.#clock() < this.#rest.until) throw new Error(this.#rest.reason);
      const { ok, status, text, truncated, retryAfterMs } = await this.#call(await prepare());
      if (truncated) throw new Error("its answer is over 64 MiB");
      if (ok) {
        const parsed = answer.safeParse(jsonIn(text));
        if (parsed.success) return parsed.data;
        throw new Error("its answer is not in the form of its API; check the URL");
      }
      const reason = `it answered ${status}: ${this.#reasonFor(status, text)}`;
      if (status !== 429 && status !== 502 && status !== 503) throw new Error(reason);
      const waitMs = retryAfterMs ?? (SECOND / 4) * 4 ** attempt;
      if (attempt < RETRIES && waitMs <= LONGEST_WAIT_MS) await sleep(waitMs);
      else throw status === 429 ? this.#restFor(waitMs, reason) : new Error(reason);
    }
  }

  async #call(call: HttpCall): Promise<HttpReply> {
    try {
      return await this.#transport({ ...call, maxBytes: MOST_BYTES });
    } catch (error) {
      if ((error as Error).name !== "TimeoutError") throw new Error(`${new URL(call.url).origin}: ${messageOf(error)}`);
      // An investigation makes many reads in a row, and each would wait as long.
      throw this.#restFor(call.timeout, `it gave no answer in ${formatDuration(call.timeout)}`);
    }
  }

  #restFor(ms: number, reason: string): Error {
    this.#rest = { until: this.#clock() + Math.min(ms, LONGEST_REST_MS), reason };
    return new Error(reason);
  }
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
