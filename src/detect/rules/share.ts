import { SECOND } from "../../core/time.ts";
import { meanOf, quantilesOf, type Sample, spanOf, weightOf } from "../samples.ts";
import { breachesIn, excessOf, type Rule } from "./rule.ts";

/** Thousands of shares are tested in every bucket, so a change must be a million times likelier than none. */
const EVIDENCE = 14;
/** When most requests go wrong, and more than a handful, waiting costs more than a mistake. */
const URGENT = { share: 0.5, bad: 15, evidence: 7 };
const MIN_HISTORY_WEIGHT = 5;
const MIN_BAD = 5;
const LASTS_MS = 6 * SECOND;
/** A bucket with fewer requests than this says nothing about how bursty the share is. */
const BUSY = 20;

/** The share beyond which things are wrong, given the normal one and that of its worst buckets. 1 for none. */
export type ShareLimit = (normal: number, usualPeak: number) => number;

/** At least `change` more, three times the odds, and twice as far out as its usual peaks. */
export function risesBy(change: number): ShareLimit {
  return (normal, usualPeak) => Math.max(normal + change, (3 * normal) / (1 + 2 * normal), 2 * usualPeak - normal);
}

/** For a share of requests that went wrong. */
export function shareRule(limitOf: ShareLimit, bucketMs: number, lastsMs = LASTS_MS): Rule {
  return {
    minWeight: 10,

    learn(history) {
      if (weightOf(history) < MIN_HISTORY_WEIGHT) return undefined;
      const busy = history.filter(({ weight }) => weight >= BUSY);
      // A past burst drags the mean up, so it is left out wherever buckets are busy enough to show it.
      const peak = busy.length > history.length / 2 ? quantilesOf(busy)(0.95) : undefined;
      const normal = meanOf(peak === undefined ? history : busy.filter(({ value }) => value <= peak));
      const limit = limitOf(normal, peak ?? 0);
      return limit < 1 ? { normal, limit } : undefined;
    },

    convinced(run, baseline, history) {
      const breaches = breachesIn(run, baseline);
      if (breaches.length < 2 || spanOf(breaches) + bucketMs < lastsMs) return false;
      const share = meanOf(run);
      const bad = share * weightOf(run);
      if (bad < MIN_BAD || excessOf(share, baseline) <= 1) return false;
      const needed = share >= URGENT.share && bad >= URGENT.bad ? URGENT.evidence : EVIDENCE;
      return evidenceOfChange(history, baseline.normal, run) >= needed;
    },
  };
}

/** The log of how much likelier two rates are than one. A short history or a few requests give little. */
function evidenceOfChange(history: readonly Sample[], normal: number, run: readonly Sample[]): number {
  // A baseline that is carried over from a signal has no history, and was well founded.
  const before = weightOf(history) || 1000;
  const after = weightOf(run);
  const share = meanOf(run);
  const together = (normal * before + share * after) / (before + after);
  return entropy(together) * (before + after) - entropy(normal) * before - entropy(share) * after;
}

function entropy(share: number): number {
  return share <= 0 || share >= 1 ? 0 : -share * Math.log(share) - (1 - share) * Math.log(1 - share);
}
