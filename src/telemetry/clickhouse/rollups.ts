import { Refusal } from "../../core/errors.ts";
import { floorTo, type Window } from "../../core/time.ts";
import { CORRECTION_REACH } from "../rollup/dependencies.ts";
import type { RecordTable } from "../rollup/tables.ts";
import { IN_BUCKETS, PASSES, type PassParts, reachOf, relatedSpans } from "./passes.ts";
import { type Basis, basisKind, RollupRows } from "./rollup-rows.ts";
import { sightingRows } from "./sightings.ts";

/** Bounds the memory that one pass needs, unless a single bucket holds more. */
const RECORDS_AT_ONCE = 500_000;

export interface Bucket {
  readonly time: number;
  readonly records: number;
  readonly around: number;
  readonly stored: Basis | undefined;
}

export interface Freshness {
  /** Before this, records may have begun to expire, so a rollup that exists stands. */
  readonly wholeFrom: number;
  /** The dependencies that proved to be services, and when each was last seen. */
  readonly withdrawn: ReadonlyMap<number, number>;
}

/**
 * Brings rollups up to date, and returns whether it computed any. Nothing marks a bucket as stale: its rollups say how
 * many records they came from, so any replica can tell by counting, and two that compute them at once do no harm.
 */
export async function refreshRollups(
  parts: PassParts,
  table: RecordTable,
  buckets: readonly Bucket[],
  { wholeFrom, withdrawn }: Freshness,
): Promise<boolean> {
  const isMistaken = (time: number, subject: number): boolean =>
    time >= (withdrawn.get(subject) ?? Infinity) - CORRECTION_REACH;
  const stale = new Set<Bucket>();
  const doubted = new Set<Bucket>();
  for (const bucket of buckets) {
    const { time, records, around, stored } = bucket;
    if (!stored) stale.add(bucket);
    else if (time < wholeFrom) continue;
    else if (records > stored.records || stored.dependencies.some((id) => isMistaken(time, id))) stale.add(bucket);
    else if (around > stored.around) (table === "spans" ? doubted : stale).add(bucket);
  }
  // Spans near a bucket matter only if they are of its traces, which ClickHouse can tell by itself.
  const confirmed = new RollupRows(parts.names.catalog, table);
  for (const run of runsOf(buckets, doubted, 20 * RECORDS_AT_ONCE)) {
    const related = await relatedSpans(parts, windowOf(run, parts.bucketMs));
    for (const bucket of run) {
      const { time, around, stored } = bucket;
      if (stored && (related.get(time) ?? 0) <= stored.related) confirmed.writeBasis(time, { ...stored, around });
      else stale.add(bucket);
    }
  }
  await parts.client.insert("rollups", confirmed.rows);
  for (const run of runsOf(buckets, stale, RECORDS_AT_ONCE)) await compute(parts, table, run);
  return stale.size > 0;
}

/** The window's buckets that hold records, oldest first. */
export async function bucketsIn(
  { client, bucketMs }: PassParts,
  table: RecordTable,
  window: Window,
): Promise<Bucket[]> {
  const { before, after } = reachOf(table, bucketMs);
  const counts = new Map(
    await client.rows<[number, number]>(`SELECT bucket, count() FROM ${table} WHERE ${IN_BUCKETS} GROUP BY bucket`, {
      from: window.from - before,
      to: window.to + after,
    }),
  );
  const times = [...counts.keys()].filter((time) => time >= window.from && time < window.to).sort((a, b) => a - b);
  if (times[0] === undefined) return [];
  const bases = new Map<number, Basis>();
  await client.each<[number, number, number, number, number[]]>(
    `SELECT bucket, around, records, related, dependencies FROM rollups FINAL WHERE kind = {kind:String} AND ${IN_BUCKETS}`,
    { kind: basisKind(table), from: times[0], to: window.to },
    ([time, around, records, related, dependencies]) => bases.set(time, { around, records, related, dependencies }),
  );
  return times.map((time) => {
    let around = 0;
    for (let near = time - before; near <= time + after; near += bucketMs) around += counts.get(near) ?? 0;
    return { time, records: counts.get(time) ?? 0, around, stored: bases.get(time) };
  });
}

async function compute(parts: PassParts, table: RecordTable, run: readonly Bucket[]): Promise<void> {
  const { client, names, bucketMs } = parts;
  const rollups = new RollupRows(names.catalog, table);
  const pass = await PASSES[table](parts, windowOf(run, bucketMs), rollups.append);
  if (pass.records < run.reduce((sum, { records }) => sum + records, 0)) {
    throw new Refusal("busy", `ClickHouse gave fewer ${table} than it had counted. One of its replicas may be behind.`);
  }
  const { related, dependencies = [] } = pass;
  for (const { time, records, around, stored } of run) {
    const called = dependencies.filter(({ last }) => floorTo(last, bucketMs) === time).map(({ subject }) => subject);
    rollups.writeBucket(time, {
      records,
      // Erasure lowers the count, and this rollup must still replace the last.
      around: Math.max(around, stored?.around ?? 0),
      related: related?.get(time) ?? 0,
      dependencies: [...new Set(called)],
    });
  }
  // The rollups come last, because they say that the rest is done.
  await names.write(parts.now());
  await client.insert("sightings", sightingRows(dependencies, bucketMs));
  await client.insert("rollups", rollups.rows);
}

/** The wanted buckets, in stretches with no other bucket between them. */
function runsOf(buckets: readonly Bucket[], wanted: ReadonlySet<Bucket>, maxRecords: number): Bucket[][] {
  const runs: Bucket[][] = [];
  let room = -1;
  for (const bucket of buckets) {
    if (!wanted.has(bucket)) room = -1;
    else if (bucket.records <= room) {
      runs.at(-1)?.push(bucket);
      room -= bucket.records;
    } else {
      runs.push([bucket]);
      room = maxRecords - bucket.records;
    }
  }
  return runs;
}

function windowOf(run: readonly Bucket[], bucketMs: number): Window {
  return { from: run[0]?.time ?? 0, to: (run.at(-1)?.time ?? 0) + bucketMs };
}
