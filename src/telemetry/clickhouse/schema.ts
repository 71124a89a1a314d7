import { DAY, HOUR, SECOND } from "../../core/time.ts";
import type { RollupTable } from "../rollup/tables.ts";
import type { Retention } from "../settings.ts";

/** Raised whenever an older Nightdesk could no longer use the tables. */
export const FORMAT_VERSION = 1;

/** Records stay this long after reads have stopped showing them, so that a bucket is never rolled up from a part. */
export const RECORD_GRACE = HOUR;
/** A replica writes each name that it uses once in this time. Names outlive rollups by more than that. */
export const NAME_RENEWAL = DAY;
/** A TTL must end before the year 2106. */
const LONGEST_LIFE = 50 * 365 * DAY;

const summary = (prefix: string): string[] =>
  ["count", "mean", "p50", "p95", "log_mean", "log_variance"].map((name) => prefix + name);

/** In the order in which rollups give them. */
export const MEASURES: Readonly<Record<RollupTable, readonly string[]>> = {
  timings: ["errors", "marked", ...summary(""), ...summary("part_")],
  step_counts: ["count"],
  log_counts: ["count"],
  readings: ["value", "max", "count", "p95"],
};

export const MEASURE_COLUMNS: readonly string[] = [...new Set(Object.values(MEASURES).flat())];

interface TableDesign {
  readonly columns: string;
  readonly engine?: "MergeTree" | "ReplacingMergeTree(around)" | "AggregatingMergeTree";
  readonly order: string;
  /** Rows that one query needs together have the same value. */
  readonly shardBy: string;
  /** The column of epoch milliseconds by which rows expire, and with what. */
  readonly expires: readonly [column: string, kept: "records" | "rollups" | "names"];
  readonly indexes?: string;
  readonly rowsAMark?: number;
}

/** It is part of each insert, so it can never disagree with the rows. */
const countedBy = (column: string): string => `PROJECTION counts (SELECT ${column}, count() GROUP BY ${column})`;

const DESIGNS = {
  dictionary: {
    columns: "slot Int64, kind LowCardinality(String), id UInt64, value String",
    order: "slot, kind, id",
    shardBy: "slot",
    expires: ["slot", "names"],
    indexes: countedBy("slot"),
  },
  sightings: {
    columns: `hour Int64, subject UInt64, kind LowCardinality(String), version String, instance String,
      writes SimpleAggregateFunction(sum, UInt64), firsts SimpleAggregateFunction(minMap, Map(Int64, Float64)),
      lasts SimpleAggregateFunction(maxMap, Map(Int64, Float64))`,
    engine: "AggregatingMergeTree",
    order: "hour, subject, kind, version, instance",
    shardBy: "subject",
    expires: ["hour", "names"],
  },
  changes: { columns: "time Float64, change String", order: "time", shardBy: "time", expires: ["time", "names"] },
  spans: {
    columns: `bucket Int64, trace FixedString(16) CODEC(LZ4), id FixedString(8) CODEC(LZ4), parent FixedString(8) CODEC(LZ4),
      end_micros Int64 CODEC(T64, LZ4), duration_micros Int64 CODEC(T64, LZ4), operation UInt64, version UInt64,
      failed Bool, error String`,
    order: "bucket, trace",
    shardBy: "trace",
    expires: ["bucket", "records"],
    indexes: countedBy("bucket"),
  },
  agent_spans: {
    columns: "batch String, line UInt64, time Int64, key String, span String",
    order: "batch, line",
    shardBy: "batch",
    expires: ["time", "records"],
    indexes: "INDEX times time TYPE minmax GRANULARITY 1",
    rowsAMark: 512,
  },
  // A line is known by the digest of its request and its place there.
  logs: {
    columns: `bucket Int64, request FixedString(12), line UInt64 CODEC(T64, LZ4), time Float64, series UInt64,
      severity UInt8, body String, trace String`,
    order: "bucket, series, time",
    shardBy: "request",
    expires: ["bucket", "records"],
    indexes: countedBy("bucket"),
  },
  points: {
    columns: `bucket Int64, series UInt64, stream UInt64, time Float64, cumulative Bool, start Float64, value Float64,
      count Float64, bounds String, counts String`,
    order: "bucket, series, stream, time",
    shardBy: "series",
    expires: ["bucket", "records"],
    indexes: countedBy("bucket"),
  },
  // One row holds all the series of a family in a bucket, so that a newer rollup replaces an older one whole.
  rollups: {
    columns: `kind LowCardinality(String), bucket Int64, around UInt64, records UInt64, related UInt64,
      dependencies Array(UInt64), series Array(UInt64),
      ${MEASURE_COLUMNS.map((name) => `${name} Array(Nullable(Float64))`).join(", ")}`,
    engine: "ReplacingMergeTree(around)",
    order: "kind, bucket",
    shardBy: "bucket",
    expires: ["bucket", "rollups"],
    rowsAMark: 64,
  },
} as const satisfies Record<string, TableDesign>;

export type Table = keyof typeof DESIGNS;
export const TABLES = Object.keys(DESIGNS) as readonly Table[];

/** In a Replicated database, the rows are in a table of this name on each shard, behind a Distributed table. */
export function storedAs(table: Table, replicated: boolean): string {
  return replicated ? `${table}_local` : table;
}

export function recordsKeptMs({ records, rollups }: Retention): number {
  return Math.min(records, rollups);
}

/** Also the table's comment, by which a changed retention is noticed. */
export function ttlOf(table: Table, retention: Retention): string {
  const [column, kept] = DESIGNS[table].expires;
  const lives = {
    records: recordsKeptMs(retention) + RECORD_GRACE,
    rollups: retention.rollups + RECORD_GRACE,
    names: retention.rollups + 3 * NAME_RENEWAL,
  };
  return `${dateOf(column)} + toIntervalSecond(${Math.ceil(Math.min(lives[kept], LONGEST_LIFE) / SECOND)})`;
}

export function createTable(table: Table, retention: Retention, replicated: boolean): string {
  const { columns, engine = "MergeTree", order, expires, indexes, rowsAMark = 8192 }: TableDesign = DESIGNS[table];
  const [column, kept] = expires;
  const ttl = ttlOf(table, retention);
  return `
    CREATE TABLE IF NOT EXISTS ${storedAs(table, replicated)} (${columns}${indexes ? `, ${indexes}` : ""})
    ENGINE = ${replicated ? "Replicated" : ""}${engine}
    PARTITION BY intDiv(toInt64(${column}), ${kept === "records" ? 6 * HOUR : DAY}) ORDER BY (${order}) TTL ${ttl}
    SETTINGS ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1, index_granularity = ${rowsAMark},
      fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 30
    COMMENT '${ttl}'`;
}

export function shardKeyOf(table: Table): string {
  return `cityHash64(${DESIGNS[table].shardBy})`;
}

export function createDistributed(table: Table): string {
  const { columns } = DESIGNS[table];
  return `
    CREATE TABLE IF NOT EXISTS ${table} (${columns})
    ENGINE = Distributed({cluster:String}, {database:String}, '${storedAs(table, true)}', ${shardKeyOf(table)})`;
}

function dateOf(column: string): string {
  return `toDateTime(intDiv(toInt64(${column}), 1000))`;
}
