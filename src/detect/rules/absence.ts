import { meanOf, quantilesOf, type Sample } from "../samples.ts";
import type { Baseline } from "../signal.ts";
import { breachesIn, excessOf, type Rule } from "./rule.ts";

/** Something that ran for fewer samples than this may be a job, whose end is no news. */
const STEADY_SAMPLES = 60;
/** Longer than a restart takes. */
const MIN_SAMPLES = 6;
const TIMES_LONGEST_LULL = 3;
const DROP_TO = 1 / 4;

/** For traffic that falls away, and a subject that falls silent. A lull must far outlast those of the past. */
export const ABSENCE_RULE: Rule = {
  minWeight: 1,

  learn(history) {
    const known = sinceFirstSeen(history);
    if (known.length < STEADY_SAMPLES) return undefined;
    const normal = quantilesOf(known)(0.5) || meanOf(known);
    return { normal, limit: normal * DROP_TO };
  },

  convinced(run, baseline, history) {
    const known = sinceFirstSeen(history);
    // The more often a sample is low anyway, the more of them in a row it takes to beat odds of a million to one.
    const byChance = Math.log(1e-6) / Math.log((breachesIn(known, baseline).length + 1) / (known.length + 10));
    const needed = Math.max(MIN_SAMPLES, byChance, TIMES_LONGEST_LULL * longestLull(known, baseline));
    return breachesIn(run, baseline).length >= needed;
  },
};

function sinceFirstSeen(history: readonly Sample[]): readonly Sample[] {
  const first = history.findIndex(({ value }) => value > 0);
  return first < 0 ? [] : history.slice(first);
}

function longestLull(history: readonly Sample[], baseline: Baseline): number {
  let longest = 0;
  let lull = 0;
  for (const { value } of history) {
    lull = excessOf(value, baseline) > 1 ? lull + 1 : 0;
    longest = Math.max(longest, lull);
  }
  return longest;
}
