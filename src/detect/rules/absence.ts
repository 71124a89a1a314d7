import { MINUTE } from "../../core/time.ts";
import { meanOf, quantilesOf, type Sample, spanOf } from "../samples.ts";
import type { Baseline } from "../signal.ts";
import { breachesIn, excessOf, type Rule, streakOf } from "./rule.ts";

/** Something that ran for fewer samples than this may be a job, whose end is no news. */
const STEADY_SAMPLES = 60;
/** Longer than a restart takes. */
const LONG_ENOUGH = { samples: 6, ms: 15 * MINUTE };
const TIMES_LONGEST_LULL = 3;
const RARE = 0.1;
const REGULAR_LULLS = 10;
const DROP_TO = 1 / 4;

/**
 * For traffic that falls away, and a subject that falls silent. A lull must far outlast those of the past.
 * `steadyMs` is how long a run of fewer samples has to be to count as steady.
 */
export function absenceRule(steadyMs = Number.POSITIVE_INFINITY): Rule {
  return {
    minWeight: 1,
    absence: true,

    learn(history) {
      const known = sinceFirstSeen(history);
      if (known.length < STEADY_SAMPLES && spanOf(known) < steadyMs) return undefined;
      const normal = quantilesOf(known)(0.5) || meanOf(known);
      const baseline = { normal, limit: normal * DROP_TO };
      return isDependable(known, baseline) ? baseline : undefined;
    },

    convinced(run, baseline, history) {
      const known = sinceFirstSeen(history);
      // The more often a sample is low anyway, the more of them in a row it takes to beat odds of a million to one.
      const byChance = Math.log(1e-6) / Math.log((breachesIn(known, baseline).length + 1) / (known.length + 10));
      const lull = streakOf(run, baseline);
      if (lull.length < Math.max(byChance, TIMES_LONGEST_LULL * Math.max(...lullsIn(known, baseline)))) return false;
      return lull.length >= LONG_ENOUGH.samples || spanOf(lull) >= LONG_ENOUGH.ms;
    },
  };
}

function sinceFirstSeen(history: readonly Sample[]): readonly Sample[] {
  const first = history.findIndex(({ value }) => value > 0);
  return first < 0 ? [] : history.slice(first);
}

/** Thin traffic stops and starts by chance. Only what rarely pauses, or reports like clockwork, can be missed. */
function isDependable(history: readonly Sample[], baseline: Baseline): boolean {
  const low = breachesIn(history, baseline).length;
  const lulls = lullsIn(history, baseline);
  const isRegular = lulls.length >= REGULAR_LULLS && Math.max(...lulls) <= 1.25 * (low / lulls.length) + 0.25;
  return low <= RARE * history.length || isRegular;
}

/** The length of each stretch of low samples. */
function lullsIn(history: readonly Sample[], baseline: Baseline): number[] {
  const lulls: number[] = [];
  let length = 0;
  for (const { value } of history) {
    if (excessOf(value, baseline) > 1) length++;
    else {
      if (length > 0) lulls.push(length);
      length = 0;
    }
  }
  return length > 0 ? [...lulls, length] : lulls;
}
