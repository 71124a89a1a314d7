import type { Distribution } from "../records.ts";
import { BadRecord } from "./bad-record.ts";

/** One side of an exponential histogram. */
export interface Buckets {
  readonly offset: number;
  readonly counts: readonly number[];
}

export interface ExponentialBuckets {
  readonly scale: number;
  readonly zeroCount: number;
  readonly zeroThreshold: number;
  readonly positive: Buckets;
  readonly negative: Buckets;
}

export function isCount(value: number): boolean {
  return Number.isFinite(value) && value >= 0;
}

/** Undefined for a histogram that gives only its count and sum. */
export function fromExplicit(bounds: readonly number[], counts: readonly number[]): Distribution | undefined {
  if (counts.length === 0) return undefined;
  if (counts.length !== bounds.length + 1) {
    throw new BadRecord("a histogram must have one more bucket count than it has bounds");
  }
  if (!counts.every(isCount)) throw new BadRecord("a histogram's bucket count is negative or not a number");
  if (!bounds.every((bound, index) => bound >= (bounds[index - 1] ?? -Infinity))) {
    throw new BadRecord("a histogram's bounds must ascend");
  }
  return withoutEmptyRanges(bounds, counts);
}

export function fromExponential(buckets: ExponentialBuckets): Distribution | undefined {
  const { scale, zeroCount, zeroThreshold, positive, negative } = buckets;
  // The exponent is exact, so a bound that two scales share is the very same number in both.
  const edge = (index: number): number => Math.max(zeroThreshold, 2 ** (index * 2 ** -scale));
  const edges = ({ offset, counts }: Buckets): number[] =>
    counts.length === 0 ? [] : Array.from({ length: counts.length + 1 }, (_, index) => edge(offset + index));
  // The empty bucket at each side's start keeps the lower edge of its first real one.
  const padded = ({ counts }: Buckets): number[] => (counts.length === 0 ? [] : [0, ...counts]);
  const below = edges(negative).map((bound) => -bound);
  return fromExplicit(
    [...below.reverse(), zeroThreshold, ...edges(positive)],
    [...padded({ ...negative, counts: negative.counts.toReversed() }), zeroCount, ...padded(positive), 0],
  );
}

/** Merges away infinite and repeated bounds, so that every bucket can be interpolated. */
function withoutEmptyRanges(bounds: readonly number[], counts: readonly number[]): Distribution {
  const kept = { bounds: [] as number[], counts: [] as number[] };
  let carried = 0;
  for (let index = 0; index < counts.length; index++) {
    const bound = bounds[index] ?? Infinity;
    carried += counts[index] as number;
    if (!Number.isFinite(bound)) continue;
    if (bound === kept.bounds.at(-1)) carried += kept.counts.pop() ?? 0;
    else kept.bounds.push(bound);
    kept.counts.push(carried);
    carried = 0;
  }
  kept.counts.push(carried);
  return kept;
}
