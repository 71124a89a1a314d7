import { entryOf } from "../../core/maps.ts";
import type { Distribution } from "../records.ts";

/** Exponential bounds of two scales meet only to within rounding. */
const TOLERANCE = 1e-9;

/** What a cumulative histogram gained. Its bounds may have grown coarser or wider since `before`. */
export function subtractDistribution(now: Distribution, before: Distribution): Distribution {
  let next = 0;
  const counts = now.counts.map((count, index) => {
    const bound = now.bounds[index] ?? Infinity;
    let gained = count;
    while (next < before.counts.length && (before.bounds[next] ?? Infinity) <= bound + Math.abs(bound) * TOLERANCE) {
      gained -= before.counts[next++] ?? 0;
    }
    return Math.max(0, gained);
  });
  return { bounds: now.bounds, counts };
}

/** Takes values to be spread evenly between two bounds, and those past the last bound to lie on it. */
export function percentileOf(distributions: readonly Distribution[], share: number): number | null {
  const ranges = new Map<number, { lower: number; count: number }>();
  let total = 0;
  for (const { bounds, counts } of distributions) {
    counts.forEach((count, index) => {
      const upper = bounds[index] ?? bounds.at(-1);
      if (count === 0 || upper === undefined) return;
      const lower = bounds[index - 1] ?? Math.min(0, upper);
      // A hair above the last bound keeps the open range apart from the one below it.
      entryOf(ranges, index < bounds.length ? upper : upper + Math.abs(upper) * TOLERANCE, () => ({
        lower,
        count: 0,
      })).count += count;
      total += count;
    });
  }
  let rank = total * share;
  for (const [upper, { lower, count }] of [...ranges].sort(([a], [b]) => a - b)) {
    if (rank <= count) return lower + ((upper - lower) * rank) / count;
    rank -= count;
  }
  return null;
}
