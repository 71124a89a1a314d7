import { sum, type Weighted, weightedMean, weightedMedian } from "../core/statistics.ts";
import { SECOND, type Window } from "../core/time.ts";
import type { Column, Reading, Series } from "../sources/source.ts";
import type { Claim, Shift } from "./diagnosis.ts";
import type { Evidence } from "./evidence.ts";

/** One measure of one series. */
export interface Plot {
  readonly series: Series;
  readonly measure: string;
  readonly stepMs: number;
  /** What a "share" is a share of: their counts, added up. */
  readonly whole?: readonly Series[];
}

/** The weight is how many requests or samples stand behind the value. */
export interface Point extends Weighted {
  readonly time: number;
}

const RATE_COUNTS = new Map([
  ["errorRate", "errors"],
  ["ownErrorRate", "ownErrors"],
  ["unansweredRate", "unanswered"],
]);

function columnOf(series: Series, measure: string): Column {
  const columns: Readonly<Record<string, Column>> = series.values;
  return columns[measure] ?? [];
}

/** The counts of some series, added up at each time. */
export function countsOf(all: readonly Series[]): Map<number, number> {
  const totals = new Map<number, number>();
  for (const { times, values } of all) {
    times.forEach((time, index) => {
      totals.set(time, (totals.get(time) ?? 0) + (values.count[index] ?? 0));
    });
  }
  return totals;
}

/** Each of a subject's log lines and steps is set against the same few wholes. */
const totalsByWhole = new WeakMap<readonly Series[], readonly (readonly [time: number, total: number])[]>();

function totalsOf(whole: readonly Series[]): readonly (readonly [time: number, total: number])[] {
  const totals =
    totalsByWhole.get(whole) ?? [...countsOf(whole)].filter(([, total]) => total > 0).sort(([a], [b]) => a - b);
  totalsByWhole.set(whole, totals);
  return totals;
}

/** The values to chart or compare, oldest first. Gaps are left out. */
export function pointsOf({ series, measure, stepMs, whole }: Plot): Point[] {
  const counts = series.values.count;
  if (measure === "share") {
    const parts = countsOf([series]);
    return totalsOf(whole ?? []).map(([time, total]) => ({
      time,
      value: (parts.get(time) ?? 0) / total,
      weight: total,
    }));
  }
  const isCount = measure === "count" || measure === "perSecond";
  const column = isCount ? counts : columnOf(series, RATE_COUNTS.get(measure) ?? measure);
  const points: Point[] = [];
  const isRate = RATE_COUNTS.has(measure);
  series.times.forEach((time, index) => {
    const value = column[index];
    const weight = isCount ? 1 : (counts[index] ?? 1);
    if (typeof value !== "number" || !Number.isFinite(value) || weight <= 0) return;
    const divisor = measure === "perSecond" ? stepMs / SECOND : isRate ? weight : 1;
    points.push({ time, value: value / divisor, weight });
  });
  return points;
}

export function within<Timed extends { readonly time: number }>(items: readonly Timed[], window: Window): Timed[] {
  return items.filter(({ time }) => time >= window.from && time < window.to);
}

/**
 * Counts are pooled over each window. For any other measure `before` is the median, so that old spikes do not
 * raise it, and `after` is the mean. A window with no data gives 0.
 */
export function levelsOf(plot: Plot, baseline: Window, during: Window): Pick<Shift, "before" | "after"> {
  const points = pointsOf(plot);
  if (plot.measure === "perSecond") {
    const rate = (window: Window): number =>
      (sum(within(points, window).map(({ value }) => value)) * plot.stepMs) / (window.to - window.from);
    return { before: rate(baseline), after: rate(during) };
  }
  const usual = plot.measure === "share" || RATE_COUNTS.has(plot.measure) ? weightedMean : weightedMedian;
  return { before: usual(within(points, baseline)), after: weightedMean(within(points, during)) };
}

/** What a claim's shift is about, or nothing if it has no shift or its evidence holds no series. */
export function plotOf(claim: Claim, evidence: readonly Evidence[]): Plot | undefined {
  const [first, second] = claim.evidence.map((id) => {
    const cited = evidence.find((candidate) => candidate.id === id);
    return cited?.read === "series" && cited.outcome.kind === "found"
      ? (cited.outcome.result as Reading<Series>)
      : undefined;
  });
  const series = first?.items[0];
  if (!claim.shift || !series) return undefined;
  return { series, measure: claim.shift.measure, stepMs: first.resolutionMs, whole: second?.items };
}

/** The numbers that a claim's evidence gives for its shift, which a true claim's own numbers equal. */
export function recomputeShift(claim: Claim, evidence: readonly Evidence[]): Shift | undefined {
  const plot = plotOf(claim, evidence);
  return plot && claim.shift && { ...claim.shift, ...levelsOf(plot, claim.shift.baseline, claim.shift.during) };
}
