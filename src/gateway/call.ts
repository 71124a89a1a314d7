import { once } from "node:events";
import { formatDuration } from "../core/format.ts";
import { MINUTE } from "../core/time.ts";
import { CallDenied, type Guard, type GuardedCall, type Verdict } from "../sdk/index.ts";
import { type Answer, type Exchange, toolFailure } from "./exchange.ts";
import { readablePart } from "./memory.ts";

const INPUT_WAIT_MS = 10 * MINUTE;

export interface CallOptions {
  readonly guard: Guard;
  readonly about: GuardedCall;
  /** How long a request may wait on a hold, which must be less than its client waits. */
  readonly answerWithinMs: number;
  forward(exchange: Exchange): Promise<Answer>;
}

/** What a request is told, and whether the call goes on after that. */
export interface Turn {
  readonly answer: Answer;
  readonly final: boolean;
}

/**
 * One tool call: checked once and run once, however many requests it takes. A request that has waited too long on a
 * hold is told to ask again, and a server that needs the user's input is asked again too.
 */
export class Call {
  readonly #options: CallOptions;
  readonly #cancelled = new AbortController();
  /** Says "turn" when there is something to tell, and "asked" at each request. */
  readonly #events = new EventTarget();
  readonly ended: Promise<void>;
  #exchange: Exchange;
  #untold: Turn | undefined;
  #hold: Verdict | undefined;
  #running = false;

  constructor(exchange: Exchange, options: CallOptions) {
    this.#exchange = exchange;
    this.#options = options;
    this.ended = this.#run().then((answer) => this.#offer({ answer, final: true }));
  }

  /** Whether it reached the MCP server. */
  get ran(): boolean {
    return this.#running;
  }

  /** Gives a request what the call has to tell, now or as soon as it has. */
  async attend(exchange: Exchange): Promise<Turn> {
    this.#exchange = exchange;
    if (!this.#untold) {
      const cancel = (): void => this.cancel();
      exchange.signal.addEventListener("abort", cancel);
      const timer = setTimeout(() => this.#putOff(), this.#options.answerWithinMs);
      const told = once(this.#events, "turn");
      this.#events.dispatchEvent(new Event("asked"));
      await told;
      clearTimeout(timer);
      exchange.signal.removeEventListener("abort", cancel);
    }
    const turn = this.#untold ?? { answer: toolFailure(exchange.request, this.#standing()), final: false };
    this.#untold = undefined;
    return turn;
  }

  cancel(): void {
    this.#cancelled.abort();
  }

  async #run(): Promise<Answer> {
    const { guard, about } = this.#options;
    const { signal } = this.#cancelled;
    let answer: Answer | undefined;
    try {
      await guard.call({ ...about, signal, onHold: (verdict) => this.#held(verdict) }, async () => {
        answer = await this.#converse();
        if ("error" in answer) throw new Error(answer.error.message);
        return readablePart(answer.result);
      });
    } catch (error) {
      if (error instanceof CallDenied) return toolFailure(this.#exchange.request, error.message);
    }
    return answer ?? toolFailure(this.#exchange.request, "The call was cancelled, or its input never came.");
  }

  async #converse(): Promise<Answer> {
    const { signal } = this.#cancelled;
    this.#running = true;
    for (;;) {
      const answer = await this.#options.forward({ ...this.#exchange, signal });
      if ("error" in answer || answer.result.resultType !== "input_required") return answer;
      this.#offer({ answer, final: false });
      const givenUp = setTimeout(() => this.cancel(), INPUT_WAIT_MS);
      await once(this.#events, "asked", { signal }).finally(() => clearTimeout(givenUp));
    }
  }

  #offer(turn: Turn): void {
    this.#untold = turn;
    this.#events.dispatchEvent(new Event("turn"));
  }

  #held(verdict: Verdict): void {
    this.#hold = verdict;
    const progressToken = this.#exchange.request.params?._meta?.progressToken;
    if (progressToken === undefined) return;
    const params = { progressToken, progress: 0, message: verdict.message };
    this.#exchange.send({ jsonrpc: "2.0", method: "notifications/progress", params });
  }

  /** A tool that is only slow is left to its client's own timeout, as it would be without the gateway. */
  #putOff(): void {
    if (this.#hold || !this.#running) this.#events.dispatchEvent(new Event("turn"));
  }

  #standing(): string {
    const { about, answerWithinMs } = this.#options;
    const state = this.#running
      ? "This call was approved and is still running."
      : `${this.#hold?.message ?? "This call is still being checked."}\nIt has not run yet, and will if it is allowed.`;
    const wait = `That waits up to ${formatDuration(answerWithinMs)} more, and does not run it twice.`;
    return `${state} To get its outcome, call ${about.tool} again with exactly the same arguments. ${wait}`;
  }
}
