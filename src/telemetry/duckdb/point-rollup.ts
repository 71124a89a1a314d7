import type { Window } from "../../core/time.ts";
import { METRIC_REACH, rollUpMetric, type StreamPoint } from "../rollup/metrics.ts";
import type { Catalog } from "./catalog.ts";
import type { Database } from "./database.ts";
import { IN_WINDOW } from "./schema.ts";

/** The window's points, and each instance's points from the last bucket before it in which it reported, and one more. */
const POINTS_BY_SERIES = `
  WITH nearby AS NOT MATERIALIZED (
    FROM points WHERE time >= $from - ${METRIC_REACH} AND time < $from
      AND series IN (SELECT series FROM points WHERE ${IN_WINDOW})
  ), latest AS (
    SELECT series, stream, floor(max(time) / $bucketMs) * $bucketMs AS bucket FROM nearby GROUP BY ALL
  ), lead_in AS (
    SELECT series, stream, coalesce(max(time) FILTER (time < bucket), bucket) AS since
    FROM nearby JOIN latest USING (series, stream) GROUP BY series, stream, bucket
  )
  SELECT series, stream, time, cumulative, start, value, count, bounds, counts FROM (
    SELECT nearby.* FROM nearby JOIN lead_in USING (series, stream) WHERE time >= since
    UNION ALL FROM points WHERE ${IN_WINDOW}
  ) ORDER BY series, time, batch`;

type PointRow = [
  series: number,
  stream: number,
  time: number,
  cumulative: boolean,
  start: number,
  value: number,
  count: number,
  bounds: string | null,
  counts: string | null,
];

/** Appends the rollups of the metric points in the window. */
export async function rollUpPoints(
  database: Database,
  catalog: Catalog,
  window: Window,
  bucketMs: number,
): Promise<void> {
  let current = 0;
  let points: StreamPoint[] = [];
  const finishSeries = (): void => {
    const kind = catalog.series.values.get(current)?.kind;
    for (const { bucket, value, max, count, p95 } of kind ? rollUpMetric(kind, points, bucketMs) : []) {
      if (bucket >= window.from) database.append("readings", [bucket, current, value, max, count, p95]);
    }
    points = [];
  };
  await database.each<PointRow>(POINTS_BY_SERIES, { ...window, bucketMs }, (row) => {
    const [series, stream, time, cumulative, start, value, count, bounds, counts] = row;
    if (series !== current) finishSeries();
    current = series;
    const distribution = counts ? { bounds: numbersIn(bounds), counts: numbersIn(counts) } : undefined;
    points.push({ stream, time, cumulative, start, value, count, distribution });
  });
  finishSeries();
}

function numbersIn(list: string | null): number[] {
  return list ? list.split(",").map(Number) : [];
}
