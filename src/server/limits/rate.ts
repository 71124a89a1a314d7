import { LRUCache } from "lru-cache";
import { type Clock, SECOND } from "../../core/time.ts";

export interface RateLimit {
  readonly perSecond: number;
  /** How many may come at once after a quiet spell. */
  readonly burst: number;
}

/** Senders choose their own keys, so the room for them is counted in characters. One that is forgotten starts afresh. */
export const SENDERS_KEPT = { maxSize: 4e6, sizeCalculation: (_: unknown, key: string): number => key.length + 100 };

/** A token bucket for each sender, kept as the one time at which it will be full again. */
export class Rate {
  readonly #buckets = new LRUCache<string, { fullAt: number }>(SENDERS_KEPT);
  readonly #intervalMs: number;
  readonly #burst: number;
  readonly #clock: Clock;

  constructor({ perSecond, burst }: RateLimit, clock: Clock) {
    this.#intervalMs = SECOND / perSecond;
    this.#burst = burst;
    this.#clock = clock;
  }

  isSpent(sender: string): boolean {
    return this.#isEmpty(this.#buckets.get(sender)?.fullAt ?? -Infinity, this.#clock());
  }

  /** False, and nothing is taken, when the sender has none left. */
  take(sender: string): boolean {
    const now = this.#clock();
    const bucket = this.#buckets.get(sender);
    if (!bucket) this.#buckets.set(sender, { fullAt: now + this.#intervalMs });
    else if (this.#isEmpty(bucket.fullAt, now)) return false;
    else bucket.fullAt = Math.max(bucket.fullAt, now) + this.#intervalMs;
    return true;
  }

  #isEmpty(fullAt: number, now: number): boolean {
    return fullAt - now > (this.#burst - 1) * this.#intervalMs;
  }
}
