import { latest, meanOf, type Sample, weightOf } from "../samples.ts";
import type { Baseline } from "../signal.ts";

/** How one kind of measure is judged. A run is the samples since the first one beyond the limit. */
export interface Rule {
  /** Undefined while the history says too little. */
  learn(history: readonly Sample[]): Baseline | undefined;
  /** Whether a run, whose last sample is beyond the limit, is more than chance or a blip. */
  convinced(run: readonly Sample[], baseline: Baseline, history: readonly Sample[]): boolean;
  /** The fewest requests that can show health. Quiet buckets are pooled until they hold as many. */
  readonly minWeight: number;
  /** Whether it judges what does not arrive, so that a sample of 0 is no sign of life. */
  readonly absence?: boolean;
  /** For something that happens only now and then: how long it must stay away. */
  readonly calmMs?: number;
  /** For a rule whose limit is given: how far back it looks. It has no learning time, and no level is expected. */
  readonly fixedWindowMs?: number;
}

/** How far a value is from normal towards the limit: 0 is normal, and above 1 is beyond the limit. */
export function excessOf(value: number, { normal, limit }: Baseline): number {
  return (value - normal) / (limit - normal);
}

export function breachesIn(samples: readonly Sample[], baseline: Baseline): Sample[] {
  return samples.filter(({ value }) => excessOf(value, baseline) > 1);
}

/** The unbroken breaches that a run ends with. */
export function streakOf(run: readonly Sample[], baseline: Baseline): Sample[] {
  return run.slice(run.findLastIndex(({ value }) => excessOf(value, baseline) <= 1) + 1);
}

/** A level has to come well back inside the limit, so one that hovers at the limit does not flap. */
const HEALTHY_EXCESS = 0.75;

/** A signal clears, and a fix is proved, after this many healthy buckets. */
export const CLEAR_BUCKETS = 6;

export type Condition = "healthy" | "unhealthy" | "too-little";

/** Judges the samples of the latest `buckets`, and at least two, each pooled with as many before it as it needs. */
export function conditionOf(
  samples: readonly Sample[],
  baseline: Baseline,
  rule: Rule,
  { buckets, bucketMs }: { readonly buckets: number; readonly bucketMs: number },
): Condition {
  const from = (samples.at(-1)?.time ?? 0) - Math.max((buckets - 1) * bucketMs, rule.calmMs ?? 0);
  for (let last = samples.length - 1; last >= 0; last--) {
    const pooled = latest(samples, rule.minWeight, last);
    if (weightOf(pooled) < rule.minWeight) break;
    if (excessOf(meanOf(pooled), baseline) > HEALTHY_EXCESS) return "unhealthy";
    if (last < samples.length - 1 && (samples[last]?.time ?? 0) <= from) return "healthy";
  }
  return "too-little";
}
