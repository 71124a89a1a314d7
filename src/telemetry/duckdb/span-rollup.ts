import type { Window } from "../../core/time.ts";
import { SpanRollup, TRACE_REACH, type TraceRow } from "../rollup/spans.ts";
import type { FileCatalog } from "./catalog.ts";
import type { Database } from "./database.ts";
import { IN_WINDOW } from "./schema.ts";

/** Hashes of 53 bits stand for ids, because JavaScript compares numbers much faster than big integers. */
const SPANS_BY_TRACE = `
  SELECT (hash(trace_high, trace_low) >> 11)::DOUBLE AS trace, (hash(id) >> 11)::DOUBLE,
    CASE WHEN parent = 0 THEN 0 ELSE hash(parent) >> 11 END::DOUBLE,
    operation::DOUBLE, time + micros / 1000, duration_micros / 1000, (error IS NOT NULL)::DOUBLE
  FROM spans
  WHERE time >= $from - ${TRACE_REACH} AND time < $to + ${TRACE_REACH}
    AND trace_low IN (SELECT trace_low FROM spans WHERE ${IN_WINDOW})
  ORDER BY trace`;

type Columns = ColumnsOf<TraceRow>;
type ColumnsOf<Row> = { [Index in keyof Row]: Float64Array };

/** Appends the rollups of the spans that ended in the window. */
export async function rollUpSpans(
  database: Database,
  catalog: FileCatalog,
  window: Window,
  bucketMs: number,
): Promise<void> {
  const rollup = new SpanRollup(catalog, window, bucketMs);
  await database.eachColumns(SPANS_BY_TRACE, { ...window }, (columns) => {
    const [trace, id, parent, operation, end, duration, failed] = columns as Columns;
    for (let at = 0; at < trace.length; at++) {
      rollup.add([trace[at], id[at], parent[at], operation[at], end[at], duration[at], failed[at]] as TraceRow);
    }
  });
  catalog.recordSightings(rollup.finish((table, row) => database.append(table, row)));
}
