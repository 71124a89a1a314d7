import { maxBy } from "../core/lists.ts";
import { clamp, median, quantile, sum, totalWeight, weightedMean, weightedMedian } from "../core/statistics.ts";
import type { Window } from "../core/time.ts";
import type { Series } from "../sources/source.ts";
import { levelsOf, type Plot, type Point, pointsOf, within } from "./shift.ts";
import { type Direction, type Measure, precedentOf, troubledStretch } from "./stretch.ts";

export interface Periods {
  readonly baseline: Window;
  readonly during: Window;
}

/** How a plot moved. `during` is narrowed to the worst half of the trouble, which may lag or be over. */
export interface Comparison extends Periods {
  readonly plot: Plot;
  readonly before: number;
  readonly after: number;
  /** The move, in multiples of what chance and the series' own unrest would give. */
  readonly z: number;
}

/** Fewer samples or requests than this are no baseline. */
const MIN_BASELINE = 3;
/** However still a series has been, a move of this share of its level is ordinary. */
const LEAST_UNREST = 0.03;
const LEAST_LOG_SD = 0.25;
/** However far out one span or sample is, it shows no more than this. */
const Z_PER_WITNESS = 5;
const DEVIANCE_PER_ODDITY = 4;

function spanOf(points: readonly Point[], stepMs: number): Window {
  return { from: points[0]?.time ?? 0, to: (points.at(-1)?.time ?? 0) + stepMs };
}

/** A standard deviation that one outlier cannot inflate, and that recurring bursts do. */
function unrestOf(points: readonly Point[], usual: number, direction: Direction): number {
  const deviations = points.map(({ value }) => direction * (value - usual));
  return Math.max(1.48 * median(deviations.map(Math.abs)), quantile(deviations, 0.95) / 1.64);
}

function comparison(plot: Plot, baseline: Window, stretch: readonly Point[], z: number): Comparison {
  const during = spanOf(stretch, plot.stepMs);
  return { plot, baseline, during, z, ...levelsOf(plot, baseline, during) };
}

interface LevelOptions {
  /** Default: a small share of the level. */
  readonly leastUnrest?: number;
  readonly measure?: Measure;
  /** Whether the values are shares of a whole, which have no wild outliers. */
  readonly isBounded?: boolean;
}

/** For sampled values. */
export function compareLevels(
  plot: Plot,
  periods: Periods,
  direction: Direction,
  { leastUnrest, measure = "most", isBounded = false }: LevelOptions = {},
): Comparison | undefined {
  const points = pointsOf(plot);
  const [earlier, later] = [within(points, periods.baseline), within(points, periods.during)];
  if (earlier.length < MIN_BASELINE || later.length === 0) return undefined;
  const usual = weightedMedian(earlier);
  const troubled = troubledStretch(later, usual, direction, measure);
  const { points: stretch, move } = troubled;
  if (move <= 0) return undefined;
  const least = leastUnrest ?? LEAST_UNREST * Math.max(Math.abs(usual), move / 3);
  // Neighbouring samples are far from independent, so a long stretch is only a little surer than a short one.
  const lasting = measure === "most" ? clamp((stretch.length / MIN_BASELINE) ** 0.25, 1, 2) : 1;
  const witnesses = stretch.filter(({ value }) => direction * (value - usual) > move / 2).length;
  const unrest = Math.max(
    unrestOf(earlier, usual, direction),
    precedentOf(earlier, troubled, usual, direction) / 2,
    least,
  );
  const z = Math.min((lasting * move) / unrest, isBounded ? Infinity : Z_PER_WITNESS * witnesses);
  return comparison(plot, { from: earlier[0]?.time ?? 0, to: periods.baseline.to }, stretch, z);
}

/** For a counter that is first reported when it first counts. Its `siblings` show that the subject was reporting. */
export function compareFromNothing(plot: Plot, periods: Periods, siblings: readonly Series[]): Comparison | undefined {
  const points = pointsOf(plot);
  const later = within(points, periods.during);
  const wasReporting = siblings.some(({ times }) => (times[MIN_BASELINE - 1] ?? Infinity) < periods.baseline.to);
  if (!wasReporting || within(points, periods.baseline).length > 0) return undefined;
  const counting = later.filter(({ value }) => value > 0).length;
  if (counting === 0) return undefined;
  return comparison(
    plot,
    periods.baseline,
    troubledStretch(later, 0, 1, "mean").points,
    Z_PER_WITNESS * Math.sqrt(counting),
  );
}

/** The columns that describe one duration. */
export interface Timing {
  readonly logMean: string;
  readonly logSd: string;
  readonly reported: readonly string[];
}

/** For durations of spans, which are judged on a log scale, knowing how many spans there were. */
export function compareTimings(
  source: Omit<Plot, "measure">,
  timing: Timing,
  periods: Periods,
  direction: Direction,
): Comparison | undefined {
  const points = pointsOf({ ...source, measure: timing.logMean });
  const [earlier, later] = [within(points, periods.baseline), within(points, periods.during)];
  if (totalWeight(earlier) < MIN_BASELINE || later.length === 0) return undefined;
  const usual = weightedMedian(earlier);
  const { points: stretch, move } = troubledStretch(later, usual, direction, "most");
  if (move <= 0) return undefined;

  const spreads = within(pointsOf({ ...source, measure: timing.logSd }), periods.baseline);
  const withinSteps = weightedMean(spreads.map(({ value, weight }) => ({ value: value ** 2, weight })));
  const betweenSteps = unrestOf(earlier, usual, direction) ** 2;
  const perSpan = Math.max(withinSteps + betweenSteps, LEAST_LOG_SD ** 2);
  const drift = Math.max(LEAST_UNREST ** 2, betweenSteps - perSpan / median(earlier.map(({ weight }) => weight)));
  const error = Math.sqrt(drift + perSpan * (1 / totalWeight(stretch) + 1 / totalWeight(earlier)));
  // One pause delays every span that is under way, so spans in one step are hardly separate witnesses.
  const witnesses = sum(stretch.map(({ weight }) => 1 + Math.log(weight)));
  const z = Math.min(move / error, Z_PER_WITNESS * Math.sqrt(witnesses));

  const reports = timing.reported.map((measure) => comparison({ ...source, measure }, periods.baseline, stretch, z));
  return maxBy(
    reports.filter(({ before, after }) => direction * (after - before) > 0),
    ({ before, after }) => direction * (after - before),
  );
}

/** For how often something happens for each request or run, by a likelihood-ratio test. */
export function compareRates(plot: Plot, periods: Periods, direction: Direction): Comparison | undefined {
  const points = pointsOf(plot);
  // A rate above one is of things, such as log lines, that happen several times in one request.
  const isChance = points.every(({ value }) => value <= 1);
  const { baseline, during } = periods;
  return testRates(plot, baseline, within(points, baseline), within(points, during), direction, isChance);
}

function testRates(
  plot: Plot,
  baseline: Window,
  earlier: readonly Point[],
  later: readonly Point[],
  direction: Direction,
  isChance: boolean,
): Comparison | undefined {
  if (totalWeight(earlier) < MIN_BASELINE) return undefined;
  const usual = weightedMean(earlier);
  if (later.every(({ value }) => direction * (value - usual) <= 0)) return undefined;
  const { points: stretch, judged, move } = troubledStretch(later, usual, direction, "mean");
  if (move <= 0) return undefined;

  const pooled = weightedMean([...earlier, ...judged]);
  const deviance = (group: readonly Point[]): number => {
    const rate = weightedMean(group);
    return 2 * totalWeight(group) * (surprise(rate, pooled) + (isChance ? surprise(1 - rate, 1 - pooled) : 0));
  };
  const variance = isChance ? usual * (1 - usual) : usual;
  const scatter = sum(earlier.map(({ value, weight }) => weight * (value - usual) ** 2)) / (variance || 1);
  const burstiness = Math.max(1, scatter / Math.max(1, earlier.length - 1));
  // However rare it was before, one odd request is no pattern.
  const oddities = Math.abs(weightedMean(judged) - usual) * totalWeight(judged);
  const z = Math.sqrt(clamp((deviance(earlier) + deviance(judged)) / burstiness, 0, DEVIANCE_PER_ODDITY * oddities));
  return comparison(plot, baseline, stretch, z);
}

/** For events per second. A step with no data had none. */
export function compareCounts(plot: Plot, periods: Periods, direction: Direction): Comparison | undefined {
  const counts = new Map(pointsOf({ ...plot, measure: "count" }).map(({ time, value }) => [time, value]));
  const steps = ({ from, to }: Window): Point[] =>
    Array.from({ length: Math.max(0, Math.floor((to - from) / plot.stepMs)) }, (_, index) => {
      const time = from + index * plot.stepMs;
      return { time, value: counts.get(time) ?? 0, weight: 1 };
    });
  return testRates(plot, periods.baseline, steps(periods.baseline), steps(periods.during), direction, false);
}

function surprise(seen: number, expected: number): number {
  return seen <= 0 || expected <= 0 ? 0 : seen * Math.log(seen / expected);
}
