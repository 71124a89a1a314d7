import { formatDuration, formatNumber, formatPercent } from "../../core/format.ts";
import { refOf } from "../../core/subject.ts";
import { HOUR } from "../../core/time.ts";
import type { RequestSeries } from "../../sources/source.ts";
import { burnRule } from "../rules/fixed.ts";
import type { Objective } from "../settings.ts";
import type { Target } from "../signal.ts";
import { requestsReader } from "./spans.ts";
import { combine, samplesOf, type Watch } from "./watch.ts";

/** The shares of a period's budget that page when they are spent in a window, as the Google SRE workbook advises. */
const BURNS = [
  { budget: 0.02, windowMs: HOUR },
  { budget: 0.05, windowMs: 6 * HOUR },
];

export function objectiveTargets(objective: Objective): Target[] {
  const { operation = "", target, latency, period } = objective;
  return BURNS.map(({ budget, windowMs }) => ({
    measure: "burn",
    series: { ...refOf(objective), family: "requests", name: operation, detail: "" },
    // A rate below 1 would page for an objective that is being met.
    objective: { target, latencyMs: latency, rate: Math.max(1, (budget * period) / windowMs), windowMs },
  }));
}

const Z_OF_P95 = 1.645;

/** An estimate, from the log-normal curve through the bucket's median and 95th percentile. */
function slowShare({ values }: RequestSeries, index: number, latencyMs: number): number {
  const median = values.p50Ms[index] ?? Number.NaN;
  const spread = Math.log((values.p95Ms[index] ?? median) / median) / Z_OF_P95;
  if (!(spread > 0)) return Number(median > latencyMs);
  const z = Math.log(latencyMs / median) / spread;
  // Bowling's approximation of the normal distribution's upper tail.
  return 1 / (1 + Math.exp(1.5976 * z + 0.07056 * z ** 3));
}

export function objectiveWatch({ series, objective }: Target, bucketMs: number): Watch | undefined {
  if (!objective) return undefined;
  const { target, latencyMs, windowMs } = objective;
  const requests = requestsReader(series);
  return {
    kind: "objective",
    rule: burnRule(objective, bucketMs),
    samples: (frame) =>
      combine(
        requests(frame).flatMap((one) =>
          samplesOf(
            one.times,
            (index) =>
              latencyMs === undefined
                ? (one.values.errors[index] ?? 0) / (one.values.count[index] ?? 0)
                : slowShare(one, index, latencyMs),
            (index) => one.values.count[index],
          ),
        ),
      ),
    severity: () => (windowMs <= HOUR ? "critical" : "high"),
    summary: (share) =>
      `${formatPercent(share)} of requests to ${series.subject}${series.name && ` (${series.name})`} ` +
      `${latencyMs === undefined ? "fail" : `take over ${formatDuration(latencyMs)}`}. That burns the budget of its ` +
      `${Number((target * 100).toFixed(6))}% objective at ${formatNumber(share / (1 - target))} times the pace it allows, ` +
      `and the limit is ${formatNumber(objective.rate)} times over ${formatDuration(windowMs)}.`,
  };
}
