import { MINUTE } from "../../core/time.ts";
import { meanOf, quantilesOf, type Sample, spanOf } from "../samples.ts";
import type { Baseline } from "../signal.ts";
import { breachesIn, excessOf, type Rule, streakOf } from "./rule.ts";

/** What makes a change of level matter. All of it must hold, and the level must be unlike its own past as well. */
export interface Materiality {
  readonly bad: "up" | "down";
  /** Times the normal level. */
  readonly ratio: number;
  /** In the measure's own unit. */
  readonly change: number;
  /** A level that must be passed in any case. */
  readonly beyond?: number;
  /** A level so bad that one sample is enough. */
  readonly saturated?: number;
  readonly lastsMs: number;
  /** Whether the measure has no ceiling and varies by multiples, so that its noise is judged in multiples too. */
  readonly unbounded?: boolean;
  /** A rise to less than this many times the normal level is mild, and has to last long. */
  readonly mildBelow?: number;
  /** Whether a sample may be an average over a window that its neighbours share. */
  readonly averaged?: boolean;
  /** Requests, where samples count them. */
  readonly weight: number;
  /** Whether the weights are only a cautious guess, which a long enough run outweighs. */
  readonly estimated?: boolean;
}

const MIN_HISTORY = 3;
/** The limit lies this many times further from the median than the 90th percentile does. */
const SWINGS = 3;
const SKEWED_SWINGS = 4;
/** And this many times further than any level that was held for two samples in a row. */
const TIMES_HELD = 1.5;
/** With a history this short, limits are twice as far. */
const DOUBTFUL_SAMPLES = 8;
/** Once there are ample samples the most recent are left out, so that the limit does not retreat before a slow rise. */
const AMPLE_SAMPLES = 24;
const RECENT_SAMPLES = 20;
/** Two samples are enough if one is this many times as far out as the limit. Otherwise it takes three. */
const FAR = 2;
/** The further out a counted request is, the more it weighs, up to this many times. */
const MOST_WORTH = 4;
/** So many samples in a row convince, however few requests are thought to stand behind them. */
const PERSISTENT_SAMPLES = 12;
/** A metric that comes more than once a minute often averages over one, which drags a burst out over several samples. */
const SMEARED_SAMPLES = 5;
/** A sample that is less far out than this share of its run's median is on its way back. */
const EBBING = 0.8;
const LONG_MS = 10 * MINUTE;
/** Samples do not come exactly on time. */
const JITTER = 1.1;

/** For latencies and metrics. Quantiles make no assumption about a series' shape, and shrug off its past spikes. */
export function levelRule(material: Materiality, bucketMs: number): Rule {
  const { ratio, change, beyond, saturated, estimated, mildBelow } = material;
  const sign = material.bad === "up" ? 1 : -1;

  /** The normal level, and how far from it the series goes by itself. */
  function noiseOf(known: readonly Sample[]): { normal: number; noise: number; doubt: number } {
    const history = known.slice(0, Math.max(AMPLE_SAMPLES, known.length - RECENT_SAMPLES));
    const quantile = quantilesOf(history);
    const normal = quantile(0.5);
    const doubt = doubtOf(history);
    const isSkewed = material.unbounded && sign > 0 && normal > 0;
    const noise = Math.max(
      isSkewed ? normal * ((quantile(0.9) / normal) ** (doubt * SKEWED_SWINGS) - 1) : 0,
      doubt * SWINGS * Math.abs(quantile(0.5 + sign * 0.4) - normal),
      TIMES_HELD * furthestHeld(history.map(({ value }) => sign * (value - normal))),
    );
    return { normal, noise, doubt };
  }

  return {
    minWeight: estimated ? Number.MIN_VALUE : Math.ceil(material.weight / MOST_WORTH),

    learn(history) {
      if (history.length < MIN_HISTORY) return undefined;
      const { normal, noise, doubt } = noiseOf(history);
      const distance = Math.max(
        noise,
        doubt * Math.abs(normal * (ratio ** sign - 1)),
        change,
        sign * ((beyond ?? normal) - normal),
      );
      return distance > 0 ? { normal, limit: normal + sign * distance } : undefined;
    },

    convinced(run, baseline, history) {
      const streak = streakOf(run, baseline);
      const all = breachesIn(run, baseline);
      const breaches = estimated ? streak : all;
      const interval = history.length > 1 ? spanOf(history) / (history.length - 1) : bucketMs;
      const lasted = (spanOf(breaches) + interval) * JITTER;
      const isMild =
        mildBelow !== undefined && meanOf(breaches) < baseline.normal * (1 + (mildBelow - 1) * doubtOf(history));
      if (lasted < (isMild ? LONG_MS : material.lastsMs)) return false;
      const isSmeared = material.averaged && interval * JITTER < MINUTE;
      if (isSmeared && (breaches.length < SMEARED_SAMPLES || isEbbing(run, baseline))) return false;
      const worthOf = ({ value, weight }: Sample): number =>
        estimated ? Math.min(weight, material.weight / 2) : weight * Math.min(excessOf(value, baseline), MOST_WORTH);
      const weight = breaches.reduce((sum, sample) => sum + worthOf(sample), 0);
      if (weight < material.weight && !(estimated && streak.length >= PERSISTENT_SAMPLES)) return false;
      if (saturated !== undefined && streak.some(({ value }) => sign * (value - saturated) >= 0)) return true;
      // Two samples that cover a long time need only stand clear of the noise.
      const bar = lasted >= LONG_MS ? noiseOf(history).noise : Math.abs(baseline.limit - baseline.normal);
      const needed = breaches.some(({ value }) => sign * (value - baseline.normal) >= FAR * bar) ? 2 : 3;
      return breaches.length >= needed && all.length >= (run.length * 2) / 3;
    },
  };
}

function isEbbing(run: readonly Sample[], baseline: Baseline): boolean {
  return excessOf(run.at(-1)?.value ?? 0, baseline) < EBBING * excessOf(quantilesOf(run)(0.5), baseline);
}

/** How many times wider a short history makes every margin. A baseline that was carried over has none, and is sound. */
function doubtOf({ length }: readonly Sample[]): number {
  return length < MIN_HISTORY ? 1 : 1 + (DOUBTFUL_SAMPLES / length) ** 2;
}

function furthestHeld(distances: readonly number[]): number {
  return distances.reduce((most, one, index) => Math.max(most, Math.min(one, distances[index - 1] ?? 0)), 0);
}
