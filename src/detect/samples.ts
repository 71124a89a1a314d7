import { quantileOfSorted } from "../core/statistics.ts";
import { SECOND } from "../core/time.ts";

/** One measure of one bucket. Its weight is the number of requests behind it, or 1 where that is unknown. */
export interface Sample {
  readonly time: number;
  readonly value: number;
  readonly weight: number;
}

export function weightOf(samples: readonly Sample[]): number {
  return samples.reduce((sum, { weight }) => sum + weight, 0);
}

export function meanOf(samples: readonly Sample[]): number {
  return samples.reduce((sum, { value, weight }) => sum + value * weight, 0) / weightOf(samples);
}

/** From the start of the first sample to the start of the last. */
export function spanOf(samples: readonly Sample[]): number {
  return (samples.at(-1)?.time ?? 0) - (samples[0]?.time ?? 0);
}

/** Sorts once, and answers for any share from 0 to 1. */
export function quantilesOf(samples: readonly Sample[]): (share: number) => number {
  const sorted = new Float64Array(samples.map(({ value }) => value)).sort();
  return (share) => (sorted.length > 0 ? quantileOfSorted(sorted, share) : Number.NaN);
}

/** The sample at `last`, with as many before it as it takes to hold `weight` requests, or all that there are. */
export function latest(samples: readonly Sample[], weight: number, last = samples.length - 1): readonly Sample[] {
  let start = last;
  for (let held = samples[last]?.weight ?? 0; held < weight && start > 0; held += samples[start]?.weight ?? 0) start--;
  return samples.slice(start, last + 1);
}

const FIELDS = 3;
const EMPTY = { seconds: new Uint32Array(0), numbers: new Float32Array(0) };

/** The latest samples of a series, at twelve bytes each, because there is one of these for every series. */
export class History {
  readonly #capacity: number;
  #seconds = EMPTY.seconds;
  #numbers = EMPTY.numbers;
  #added = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  add({ time, value, weight }: Sample): void {
    const at = (this.#added++ % this.#capacity) * FIELDS;
    if (at === this.#seconds.length) this.#grow();
    this.#seconds[at] = time / SECOND;
    this.#numbers[at + 1] = value;
    this.#numbers[at + 2] = weight;
  }

  /** Oldest first. */
  since(from: number): Sample[] {
    const samples: Sample[] = [];
    for (let index = Math.max(0, this.#added - this.#capacity); index < this.#added; index++) {
      const at = (index % this.#capacity) * FIELDS;
      const time = (this.#seconds[at] ?? 0) * SECOND;
      if (time >= from) samples.push({ time, value: this.#numbers[at + 1] ?? 0, weight: this.#numbers[at + 2] ?? 0 });
    }
    return samples;
  }

  #grow(): void {
    const grown = new Uint32Array(Math.min(this.#capacity, Math.max(8, this.#added * 4)) * FIELDS);
    grown.set(this.#seconds);
    this.#seconds = grown;
    this.#numbers = new Float32Array(grown.buffer);
  }
}
