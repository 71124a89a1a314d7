import { maxBy } from "../../core/lists.ts";
import { median } from "../../core/statistics.ts";
import { SECOND } from "../../core/time.ts";
import { metricRole, unitOf } from "../../sources/metric-role.ts";
import type { Change, Reading } from "../../sources/source.ts";
import { type Comparison, compareCounts, compareLevels, compareRates, type Periods } from "../compare.ts";
import type { Claim, Shift } from "../diagnosis.ts";
import type { Evidence } from "../evidence.ts";
import { levelsOf, type Plot, plotOf, pointsOf, within } from "../shift.ts";

/** A move must be this many times what chance gives, and this share of the larger level, to count as clear. */
const CLEAR = { z: 6, share: 0.3, shareOfSuccess: 0.01 };

export type Measured = Shift & { readonly clear: boolean; readonly z: number };

function unitOfPlot({ series, measure }: Plot): string {
  if (measure === "perSecond") return "/s";
  if (series.family === "metrics") return series.kind === "counter" ? `${unitOf(series)}/s` : unitOf(series);
  return measure.endsWith("Ms") ? "ms" : "ratio";
}

/** How a plot differs across the onset. Undefined when there is nothing on one side to compare. */
export function measure(plot: Plot, periods: Periods): Measured | undefined {
  const unit = unitOfPlot(plot);
  const counted = plot.measure === "perSecond";
  const points = pointsOf(plot);
  const sides = [periods.baseline, periods.during].filter((side) => within(points, side).length > 0);
  if (sides.length < (counted ? 1 : 2)) return undefined;

  const compare = counted
    ? compareCounts
    : plot.series.family !== "metrics" && unit === "ratio"
      ? compareRates
      : compareLevels;
  const moves = ([1, -1] as const).flatMap((direction): Comparison | [] => compare(plot, periods, direction) ?? []);
  const moved = maxBy(moves, ({ z }) => z);
  const { baseline, during } = moved && moved.z >= CLEAR.z ? moved : periods;
  const { before, after } = levelsOf(plot, baseline, during);
  const z = moved?.z ?? 0;
  const isSuccess = plot.series.family === "metrics" && metricRole(plot.series).aspect === "success";
  const least = isSuccess ? CLEAR.shareOfSuccess : CLEAR.share;
  const clear = z >= CLEAR.z && Math.abs(after - before) >= least * Math.max(Math.abs(before), Math.abs(after));
  return { measure: plot.measure, unit, before, after, baseline, during, clear, z };
}

/** When something began, as closely as the sampling can tell. */
export interface Start {
  readonly earliest: number;
  readonly latest: number;
}

export function changesCited(claim: Claim, evidence: readonly Evidence[]): Change[] {
  return evidence
    .flatMap(({ id, read, outcome }) =>
      read === "changes" && outcome.kind === "found" && claim.evidence.includes(id)
        ? (outcome.result as Reading<Change>).items
        : [],
    )
    .filter(({ kind, subject }) => kind !== "event" && subject === claim.subject);
}

/** When the move or the change in a claim began. Undefined for a claim that holds neither. */
export function startOf(claim: Claim, evidence: readonly Evidence[]): Start | undefined {
  const plot = plotOf(claim, evidence);
  if (!plot || !claim.shift) {
    const times = changesCited(claim, evidence).map(({ time }) => time);
    return times.length > 0 ? { earliest: Math.max(...times) - SECOND, latest: Math.max(...times) } : undefined;
  }
  const { before, after, baseline, during } = claim.shift;
  const points = pointsOf(plot);
  const interval = Math.max(
    plot.stepMs,
    median(points.slice(1).map(({ time }, index) => time - (points[index]?.time ?? time))),
  );
  const progress = (value: number): number => (value - before) / (after - before);
  const reached = (from: number): number =>
    points.find(({ time, value }) => time >= from && progress(value) >= 0.5)?.time ?? during.from;
  // A claim's window is the worst of its trouble, which in sparse data may have shown well before.
  const first = reached(Math.min(baseline.to, during.from));
  // A climb is traced back to the last point at its usual level, since nothing is known between points.
  const calm = points.findLast(({ time, value }) => time < first && progress(value) < 0.1)?.time;
  return { earliest: Math.min(calm ?? first, first - interval), latest: reached(during.from) + interval };
}
