import { messageOf } from "../core/errors.ts";
import { formatDuration } from "../core/format.ts";
import { SECOND } from "../core/time.ts";

/** A store that is only busy answers well within this. */
const PATIENCE_MS = 30 * SECOND;

/** How a store last answered, where no answer is an answer too. */
export class StoreCheck {
  readonly #elapsed: () => number;
  #askedAt: number | undefined;
  #problem: string | undefined;

  constructor(elapsed: () => number) {
    this.#elapsed = elapsed;
  }

  async ask(question: () => Promise<unknown>): Promise<void> {
    this.#askedAt = this.#elapsed();
    try {
      await question();
      this.#problem = undefined;
    } catch (error) {
      this.#problem = messageOf(error);
      throw error;
    } finally {
      this.#askedAt = undefined;
    }
  }

  problem(): string | undefined {
    const waitedMs = this.#elapsed() - (this.#askedAt ?? Infinity);
    return waitedMs >= PATIENCE_MS ? `It has not answered for ${formatDuration(waitedMs)}.` : this.#problem;
  }
}
