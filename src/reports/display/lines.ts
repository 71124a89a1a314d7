import { formatDuration, formatNumber, formatPercent } from "../../core/format.ts";
import { sum, weightedMean } from "../../core/statistics.ts";
import { floorTo, type Window } from "../../core/time.ts";
import { type Plot, type Point, pointsOf } from "../../investigate/shift.ts";
import type { Column, Series, SeriesFamily } from "../../sources/source.ts";

export const REQUEST_MEASURES = ["errorRate", "p95Ms", "perSecond"];

export const USUAL_MEASURES: Record<SeriesFamily, readonly string[]> = {
  requests: REQUEST_MEASURES,
  calls: REQUEST_MEASURES,
  steps: ["count"],
  logs: ["count"],
  metrics: ["value"],
};

export interface Line {
  readonly label: string;
  readonly values: Column;
}

/** The start of every step that touches a window, so that a step with no data shows as a gap. */
export function stepsOf({ from, to }: Window, stepMs: number): number[] {
  const first = floorTo(from, stepMs);
  return Array.from({ length: Math.ceil((to - first) / stepMs) }, (_, index) => first + index * stepMs);
}

/** One measure of several series as one line: counts are added, and the rest are means weighted by count. */
export function combine(plots: readonly Plot[], steps: readonly number[]): Column {
  const points = new Map<number, Point[]>(steps.map((time) => [time, []]));
  for (const point of plots.flatMap(pointsOf)) points.get(point.time)?.push(point);
  const counted = plots.every(({ measure }) => measure === "count" || measure === "perSecond");
  // No log line is a count of zero. No request is too, but only once the subject has been heard from.
  const heardFrom = Math.min(
    ...plots.map(({ series }) => (series.family === "logs" ? 0 : (series.times[0] ?? Infinity))),
  );
  return [...points].map(([time, here]) => {
    if (counted) return time >= heardFrom ? sum(here.map(({ value }) => value)) : null;
    return here.length > 0 ? weightedMean(here) : null;
  });
}

const MEASURE_NAMES: Readonly<Record<string, string>> = {
  errorRate: "Error rate",
  perSecond: "Per second",
  count: "Count",
  ownErrorRate: "Rate of its own errors",
  unansweredRate: "Unanswered calls",
  share: "Share of requests",
  meanMs: "Mean latency",
  p50Ms: "Median latency",
  p95Ms: "Latency, p95",
  selfMeanMs: "Mean time inside it",
  selfP50Ms: "Median time inside it",
  gapP50Ms: "Median time in transit",
  value: "Value",
  max: "Highest instance",
};

export function measureName(measure: string): string {
  return MEASURE_NAMES[measure] ?? measure;
}

export function unitOf(measure: string, series?: Series): string {
  if (measure === "errorRate") return "ratio";
  if (measure === "perSecond") return "/s";
  if (measure.endsWith("Ms")) return "ms";
  return series?.family === "metrics" && measure !== "count" ? series.unit : "";
}

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export function formatValue(value: number, unit: string): string {
  if (unit === "ratio") return formatPercent(value);
  if (unit === "ms") return formatDuration(value);
  const number = Math.abs(value) >= 1e5 ? compact.format(value) : formatNumber(value);
  // OpenTelemetry writes "1" or "{thing}" for a plain number.
  if (unit === "" || unit === "1" || unit.startsWith("{")) return number;
  return unit.startsWith("/") ? number + unit : `${number} ${unit}`;
}
