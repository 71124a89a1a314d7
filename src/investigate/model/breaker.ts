import { MINUTE } from "../../core/time.ts";

const FAILURES_TO_OPEN = 3;
const REST_MS = 5 * MINUTE;

/** Leaves a model alone for a while once it has failed several times running. One more failure renews the rest. */
export class Breaker {
  #failures = 0;
  #last = { at: 0, reason: "" };

  /** Why no call may be made now. */
  objection(now: number): string | undefined {
    if (this.#failures < FAILURES_TO_OPEN || now >= this.#last.at + REST_MS) return undefined;
    return `it failed ${this.#failures} times running, so it is left alone for a few minutes (last: ${this.#last.reason})`;
  }

  succeeded(): void {
    this.#failures = 0;
  }

  failed(at: number, reason: string): void {
    this.#failures += 1;
    this.#last = { at, reason };
  }
}
