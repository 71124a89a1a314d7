import type { Window } from "../../core/time.ts";
import type { Catalog } from "../engine/catalog.ts";
import { METRIC_REACH } from "../rollup/metrics.ts";
import { PointRollup, type PointRow } from "../rollup/points.ts";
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

/** Appends the rollups of the metric points in the window. */
export async function rollUpPoints(
  database: Database,
  catalog: Catalog,
  window: Window,
  bucketMs: number,
): Promise<void> {
  const rollup = new PointRollup(catalog, window, bucketMs, (table, row) => database.append(table, row));
  await database.each<PointRow>(POINTS_BY_SERIES, { ...window, bucketMs }, (row) => rollup.add(row));
  rollup.finishSeries();
}
