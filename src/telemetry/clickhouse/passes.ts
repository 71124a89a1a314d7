import { entryOf } from "../../core/maps.ts";
import { ceilTo, floorTo, type Window } from "../../core/time.ts";
import type { Stint } from "../presence.ts";
import { METRIC_REACH } from "../rollup/metrics.ts";
import { PointRollup, type PointRow } from "../rollup/points.ts";
import { SpanRollup, TRACE_REACH } from "../rollup/spans.ts";
import type { AppendRollup, RecordTable } from "../rollup/tables.ts";
import type { Client } from "./client.ts";
import type { Names } from "./names.ts";

/** Feeds the records of some buckets to the rollups that every store shares. */

export interface PassParts {
  readonly client: Client;
  readonly names: Names;
  readonly bucketMs: number;
  now(): number;
}

export interface Pass {
  /** How many records of the window were read, repeats included. */
  readonly records: number;
  /** As `relatedSpans` counts them. */
  readonly related?: ReadonlyMap<number, number>;
  readonly dependencies?: readonly Stint[];
}

export const IN_BUCKETS = "bucket >= {from:Int64} AND bucket < {to:Int64}";

const OF_ITS_TRACES = `
  FROM spans WHERE bucket >= {from:Int64} - {reach:Int64} AND bucket < {to:Int64} + {reach:Int64}
    AND cityHash64(trace) IN (SELECT cityHash64(trace) FROM spans WHERE ${IN_BUCKETS})`;

/** Hashes of 53 bits stand for ids, because JavaScript compares numbers much faster than big integers. */
const number = (id: string): string => `toFloat64(bitShiftRight(cityHash64(${id}), 11))`;

const SPANS_BY_TRACE = `
  SELECT ${number("trace")} AS hashed, ${number("id")}, if(empty(parent), 0, ${number("parent")}), toFloat64(operation),
    intDiv(end_micros, 1000) + end_micros % 1000 / 1000, duration_micros / 1000, failed
  ${OF_ITS_TRACES} ORDER BY bitShiftRight(cityHash64(trace), 11)`;
const SPAN_BYTES = 49;

const RELATED = `
  SELECT touched, sum(arrayCount(other -> abs(other - touched) <= {reach:Int64}, buckets))
  FROM (SELECT groupArray(bucket) AS buckets ${OF_ITS_TRACES} GROUP BY cityHash64(trace))
  ARRAY JOIN arrayDistinct(buckets) AS touched GROUP BY touched`;

/** The window's points, and each instance's points from the last bucket before it in which it reported, and one more. */
const POINTS_BY_SERIES = `
  SELECT series, stream, time, cumulative, start, value, count, bounds, counts FROM points
  WHERE bucket >= {from:Int64} - {reach:Int64} AND bucket < {to:Int64} AND (bucket >= {from:Int64} OR (series, stream, time) IN (
    SELECT series, stream, arrayJoin(arrayFilter(one -> one >= since, times)) FROM (
      SELECT series, stream, groupArray(time) AS times, max(bucket) AS latest,
        arrayMax(arrayFilter(one -> one < latest, times)) AS since
      FROM points WHERE bucket >= {from:Int64} - {reach:Int64} AND bucket < {from:Int64}
        AND time >= {from:Int64} - ${METRIC_REACH} GROUP BY series, stream
    )
  )) ORDER BY series, time, stream`;

const LOG_COUNTS = `
  SELECT bucket, kept, count(), sum(copies) FROM (
    SELECT bucket, min(series) AS kept, count() AS copies FROM logs WHERE ${IN_BUCKETS} GROUP BY bucket, request, line
  ) GROUP BY bucket, kept`;

/** How far before and after a bucket lie the records that its rollups depend on. */
export function reachOf(table: RecordTable, bucketMs: number): { before: number; after: number } {
  const before = ceilTo({ spans: TRACE_REACH, points: METRIC_REACH, logs: 0 }[table], bucketMs);
  return { before, after: table === "spans" ? before : 0 };
}

/** For each bucket, how many spans within reach its traces have. While that stays the same, so do its rollups. */
export async function relatedSpans({ client, bucketMs }: PassParts, window: Window): Promise<Map<number, number>> {
  return new Map(await client.rows<[number, number]>(RELATED, { ...window, reach: reachOf("spans", bucketMs).before }));
}

async function passOverSpans(
  { client, names, bucketMs }: PassParts,
  window: Window,
  append: AppendRollup,
): Promise<Pass> {
  const rollup = new SpanRollup(names.catalog, window, bucketMs);
  const operations = names.catalog.operations.values;
  const reach = reachOf("spans", bucketMs).before;
  const related = new RelatedCount(reach);
  let records = 0;
  for await (const rows of client.binary(SPANS_BY_TRACE, { ...window, reach }, SPAN_BYTES)) {
    for (let at = 0; at < rows.byteLength; at += SPAN_BYTES) {
      const trace = rows.getFloat64(at, true);
      const operation = rows.getFloat64(at + 24, true);
      const end = rows.getFloat64(at + 32, true);
      if (!operations.has(operation)) await names.read();
      if (end >= window.from && end < window.to) records++;
      related.add(trace, floorTo(end, bucketMs));
      rollup.add([
        trace,
        rows.getFloat64(at + 8, true),
        rows.getFloat64(at + 16, true),
        operation,
        end,
        rows.getFloat64(at + 40, true),
        rows.getUint8(at + 48) === 1,
      ]);
    }
  }
  return { records, related: related.finish(), dependencies: rollup.finish(append) };
}

async function passOverPoints(
  { client, names, bucketMs }: PassParts,
  window: Window,
  append: AppendRollup,
): Promise<Pass> {
  const rows = await client.rows<PointRow>(POINTS_BY_SERIES, { ...window, reach: reachOf("points", bucketMs).before });
  if (rows.some(([series]) => !names.catalog.series.values.has(series))) await names.read();
  const rollup = new PointRollup(names.catalog, window, bucketMs, append);
  let records = 0;
  for (const row of rows) {
    // JSON has null for the sum that a histogram lacks.
    row[5] ??= Number.NaN;
    if (row[2] >= window.from) records++;
    rollup.add(row);
  }
  rollup.finishSeries();
  return { records };
}

async function passOverLogs({ client }: PassParts, window: Window, append: AppendRollup): Promise<Pass> {
  let records = 0;
  await client.each<[number, number, number, number]>(LOG_COUNTS, { ...window }, ([bucket, series, count, copies]) => {
    append("log_counts", [bucket, series, count]);
    records += copies;
  });
  return { records };
}

export const PASSES: Readonly<Record<RecordTable, typeof passOverSpans>> = {
  spans: passOverSpans,
  points: passOverPoints,
  logs: passOverLogs,
};

/** What `relatedSpans` would give, from spans that come trace by trace. */
class RelatedCount {
  readonly #reach: number;
  readonly #totals = new Map<number, { count: number }>();
  readonly #buckets: number[] = [];
  readonly #counts: number[] = [];
  #trace = -1;

  constructor(reach: number) {
    this.#reach = reach;
  }

  add(trace: number, bucket: number): void {
    if (trace !== this.#trace) this.#endTrace();
    this.#trace = trace;
    const known = this.#buckets.indexOf(bucket);
    const index = known < 0 ? this.#buckets.push(bucket) - 1 : known;
    this.#counts[index] = known < 0 ? 1 : (this.#counts[index] ?? 0) + 1;
  }

  finish(): Map<number, number> {
    this.#endTrace();
    return new Map([...this.#totals].map(([bucket, { count }]) => [bucket, count]));
  }

  #endTrace(): void {
    for (const bucket of this.#buckets) {
      const total = entryOf(this.#totals, bucket, () => ({ count: 0 }));
      this.#buckets.forEach((other, index) => {
        if (Math.abs(other - bucket) <= this.#reach) total.count += this.#counts[index] ?? 0;
      });
    }
    this.#buckets.length = 0;
  }
}
