import { createHash } from "node:crypto";

/** A seeded stream of random numbers. Each purpose has its own, so one part's draws do not shift another's. */
export class Random {
  #state: number;

  constructor(seed: number, purpose: string) {
    this.#state = createHash("sha256").update(`${seed}:${purpose}`).digest().readInt32BE();
  }

  /** In (0, 1): a counter passed through MurmurHash3's finalizer. */
  next(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return probability > 0 && this.next() < probability;
  }

  between(low: number, high: number): number {
    return low + (high - low) * this.next();
  }

  /** Both ends are included. */
  integer(low: number, high: number): number {
    return Math.floor(this.between(low, high + 1));
  }

  pick<T>(items: readonly T[]): T {
    const item = items[this.integer(0, items.length - 1)];
    if (item === undefined) throw new RangeError("There is nothing to pick from.");
    return item;
  }

  /** A log-normal factor whose median is 1. */
  spread(sigma: number): number {
    return Math.exp(sigma * Math.sqrt(-2 * Math.log(this.next())) * Math.cos(2 * Math.PI * this.next()));
  }

  /** The times of a Poisson process between `from` and `to`. */
  *arrivals(perMs: number, from: number, to: number): Generator<number> {
    const gap = (): number => -Math.log(this.next()) / perMs;
    for (let at = from + gap(); at < to; at += gap()) yield at;
  }

  /** `digits` is a multiple of 8. */
  hex(digits: number): string {
    let text = "";
    while (text.length < digits) text += this.integer(0, 0xffffffff).toString(16).padStart(8, "0");
    return text;
  }
}
