import { MINUTE } from "../../core/time.ts";
import { meanOf, type Sample, spanOf, weightOf } from "../samples.ts";
import type { Burn } from "../signal.ts";
import type { Rule } from "./rule.ts";

const MIN_BAD = 5;

function within(windowMs: number, samples: readonly Sample[]): Sample[] {
  const from = (samples.at(-1)?.time ?? 0) - windowMs;
  return samples.filter(({ time }) => time > from);
}

/** The budget must burn that fast over the whole window, and still be burning in the last twelfth of it. */
export function burnRule({ target, rate, windowMs }: Burn, bucketMs: number): Rule {
  // With a loose target, the rate could otherwise ask for more than every request to fail.
  const limit = Math.min((1 - target) * rate, 1 - target / 2);
  return {
    minWeight: 10,
    fixedWindowMs: windowMs,
    learn: () => ({ normal: 0, limit }),

    convinced(run, _baseline, history) {
      const long = within(windowMs, [...history, ...run]);
      const bad = meanOf(long) * weightOf(long);
      // The part of the window that is older than the data counts as good.
      const covered = Math.min(1, (spanOf(long) + bucketMs) / windowMs);
      return bad >= MIN_BAD && meanOf(long) * covered > limit && meanOf(within(windowMs / 12, long)) > limit;
    },
  };
}

const LOOP_RESTARTS = 3;
const LOOP_WINDOW_MS = 15 * MINUTE;
/** Longer than the five minutes to which Kubernetes backs off between restarts. */
const LOOP_CALM_MS = 7 * MINUTE;

/** One restart is routine. Several in a row are a loop. */
export const RESTART_RULE: Rule = {
  minWeight: 1,
  calmMs: LOOP_CALM_MS,
  fixedWindowMs: LOOP_WINDOW_MS,
  learn: () => ({ normal: 0, limit: 0.01 }),
  convinced: (run) => within(LOOP_WINDOW_MS, run).reduce((restarts, { value }) => restarts + value, 0) >= LOOP_RESTARTS,
};
