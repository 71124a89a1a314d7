import { median, quantile, sum, totalWeight } from "../core/statistics.ts";
import type { Window } from "../core/time.ts";
import { metricRole } from "../sources/metric-role.ts";
import type { Series } from "../sources/source.ts";
import { doublings, failureSize } from "./findings/finding.ts";
import { type Point, pointsOf } from "./shift.ts";
import type { Survey } from "./survey.ts";
import { LEAST_DELAY_MS } from "./usual.ts";

/** An unbroken stretch in which one series was clearly worse than at its calm times. */
export interface Episode extends Window {
  readonly series: Series;
  readonly points: number;
  /** How many requests or samples it holds. */
  readonly weight: number;
  /** Its mean size, where 1 is a doubling or its like. */
  readonly size: number;
  /** How many episodes the series has. Many mean that it is restless by nature. */
  readonly siblings: number;
}

interface Track {
  readonly measure: string;
  readonly direction: number;
  readonly size: (calm: number, point: Point) => number;
}

/** Calm is judged by the better values, so that it can be found when most of the window is trouble. */
const CALM_QUANTILE = 0.15;
const CLEAR_Z = 4;
const LEAST_SIZE = 0.7;

function tracksOf(series: Series): Track[] {
  if (series.family === "requests") {
    const latency = (calm: number, { value }: Point): number =>
      doublings(Math.exp(calm), Math.exp(value), LEAST_DELAY_MS);
    return [
      { measure: "logMean", direction: 1, size: latency },
      { measure: "errorRate", direction: 1, size: (calm, { value }) => failureSize(value - calm) },
    ];
  }
  if (series.family !== "metrics") return [];
  const { kind, aspect, bad, ceiling } = metricRole(series);
  if (kind === "host" || bad === "either") return [];
  const size = (calm: number, { value }: Point): number =>
    aspect === "success"
      ? failureSize(1 - value / calm)
      : doublings(calm, value, ceiling ? ceiling / 10 : Math.abs(value - calm) / 10);
  return [{ measure: "value", direction: bad === "up" ? 1 : -1, size }];
}

export function episodesOf({ series: all, stepMs }: Survey): Episode[] {
  return all.flatMap((series) =>
    tracksOf(series).flatMap(({ measure, direction, size }) => {
      const points = pointsOf({ series, measure, stepMs });
      const values = points.map(({ value }) => value);
      const calm = quantile(values, direction > 0 ? CALM_QUANTILE : 1 - CALM_QUANTILE);
      // Steps from one point to the next show the noise, whatever the level does.
      const noise = median(values.slice(1).map((value, index) => Math.abs(value - (values[index] ?? value))));
      const runs: Point[][] = [[]];
      for (const point of points) {
        const isBad = direction * (point.value - calm) > CLEAR_Z * noise && size(calm, point) >= LEAST_SIZE;
        if (isBad) runs.at(-1)?.push(point);
        else if (runs.at(-1)?.length) runs.push([]);
      }
      const found = runs.filter((run) => run.length > 0);
      return found.map((run) => ({
        series,
        from: run[0]?.time ?? 0,
        to: (run.at(-1)?.time ?? 0) + stepMs,
        points: run.length,
        weight: totalWeight(run),
        size: sum(run.map((point) => size(calm, point))) / run.length,
        siblings: found.length,
      }));
    }),
  );
}
