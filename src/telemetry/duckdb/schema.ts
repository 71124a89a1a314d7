/** Raised whenever an older Nightdesk could no longer use the file. */
export const FORMAT_VERSION = 1;

const summary = (prefix: string): string =>
  ["count", "mean", "p50", "p95", "log_mean", "log_variance"].map((name) => `${prefix}${name} DOUBLE`).join(", ");

/**
 * Times are epoch milliseconds. No table has an index: rows arrive roughly in order of `time` and exactly in order of
 * `batch`, the number of their commit, so DuckDB skips the blocks outside a range of either.
 */
export const TABLES = {
  settings: "name VARCHAR, value DOUBLE",
  dictionary: "kind VARCHAR, id INTEGER, value VARCHAR",
  sightings: "subject INTEGER, kind VARCHAR, version VARCHAR, instance VARCHAR, first DOUBLE, last DOUBLE",
  receipts: "time DOUBLE, key VARCHAR",
  changes: "time DOUBLE, digest VARCHAR, change VARCHAR",
  // A span ends `micros` after `time`. Whole numbers compress far better than fractions.
  spans: `batch DOUBLE, time DOUBLE, micros INTEGER, duration_micros DOUBLE, trace_high UBIGINT, trace_low UBIGINT,
    id UBIGINT, parent UBIGINT, operation INTEGER, version INTEGER, error VARCHAR`,
  agent_spans: "position DOUBLE, time DOUBLE, span VARCHAR",
  logs: "batch DOUBLE, time DOUBLE, series INTEGER, severity INTEGER, body VARCHAR, trace VARCHAR",
  points: `batch DOUBLE, time DOUBLE, series INTEGER, stream UINTEGER, cumulative BOOLEAN, start DOUBLE, value DOUBLE,
    count DOUBLE, bounds VARCHAR, counts VARCHAR`,
  // Every bucket that holds records, and whether its rollups are out of date.
  buckets: "source VARCHAR, time DOUBLE, records DOUBLE, stale BOOLEAN",
  timings: `time DOUBLE, series INTEGER, errors DOUBLE, marked DOUBLE, ${summary("")}, ${summary("part_")}`,
  step_counts: "time DOUBLE, series INTEGER, count DOUBLE",
  log_counts: "time DOUBLE, series INTEGER, count DOUBLE",
  readings: "time DOUBLE, series INTEGER, value DOUBLE, max DOUBLE, count DOUBLE, p95 DOUBLE",
} as const;

export type Table = keyof typeof TABLES;

/** A condition on the parameters `$from` and `$to`. */
export const IN_WINDOW = "time >= $from AND time < $to";
