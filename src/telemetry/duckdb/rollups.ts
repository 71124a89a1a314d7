import { floorTo, type Window } from "../../core/time.ts";
import { CORRECTION_REACH, mistakenDependencies } from "../rollup/dependencies.ts";
import { METRIC_REACH } from "../rollup/metrics.ts";
import { TRACE_REACH } from "../rollup/spans.ts";
import { RECORD_TABLES, type RecordTable, ROLLUPS_OF } from "../rollup/tables.ts";
import type { FileCatalog } from "./catalog.ts";
import type { Database } from "./database.ts";
import { rollUpPoints } from "./point-rollup.ts";
import { IN_WINDOW } from "./schema.ts";
import { rollUpSpans } from "./span-rollup.ts";

/** Bounds the memory that one pass needs, unless a single bucket holds more. */
const RECORDS_AT_ONCE = 250_000;

const BUCKET = "floor(time / $bucketMs) * $bucketMs";

/** The buckets of older records whose rollups the new records in a window may alter. */
const AFFECTED: Partial<Record<RecordTable, string>> = {
  spans: `
    SELECT ${BUCKET} FROM spans
    WHERE batch <= $marked AND time >= $from - ${TRACE_REACH} AND time < $to + ${TRACE_REACH}
      AND trace_low IN (SELECT trace_low FROM spans WHERE batch > $marked AND ${IN_WINDOW})`,
  points: `
    SELECT ${BUCKET} FROM points
    JOIN (SELECT series, min(time) AS earliest FROM points WHERE batch > $marked AND ${IN_WINDOW} GROUP BY ALL) USING (series)
    WHERE batch <= $marked AND time >= $from AND time < $to + ${METRIC_REACH} AND time > earliest`,
};

/**
 * Keeps rollups true to the records. Records carry the number of their commit, so those past a stored mark are the new
 * ones, also after a crash. Their buckets become stale, and a stale bucket is computed afresh when it is next read.
 */
export class Rollups {
  readonly #database: Database;
  readonly #catalog: FileCatalog;
  readonly #bucketMs: number;
  #knownRoutes = "";

  constructor(database: Database, catalog: FileCatalog, bucketMs: number) {
    this.#database = database;
    this.#catalog = catalog;
    this.#bucketMs = bucketMs;
  }

  /** Marks the buckets that the commits up to `batch` have made stale. */
  async markStale(batch: number): Promise<void> {
    const marked = this.#database.get("markedThrough");
    if (batch === marked) return;
    const bucketMs = this.#bucketMs;
    const counts = RECORD_TABLES.map(
      (table) =>
        `SELECT '${table}' AS source, ${BUCKET} AS time, count(*) AS records FROM ${table} WHERE batch > $marked GROUP BY ALL`,
    ).join(" UNION ALL ");
    await this.#database.transaction(async () => {
      const touched = await this.#database.rows<[RecordTable, number]>(
        `MERGE INTO buckets USING (${counts}) AS fresh USING (source, time)
        WHEN MATCHED THEN UPDATE SET records = buckets.records + fresh.records, stale = true
        WHEN NOT MATCHED THEN INSERT VALUES (fresh.source, fresh.time, fresh.records, true)
        RETURNING source, time`,
        { marked, bucketMs },
      );
      for (const [table, affected] of marked > 0 ? Object.entries(AFFECTED) : []) {
        const times = touched.filter(([source]) => source === table).map(([, time]) => time);
        for (const window of this.#stretches(times)) await this.#mark(table, affected, { ...window, marked, bucketMs });
      }
      await this.#database.set("markedThrough", batch);
    });
  }

  /** Computes the stale buckets of `tables` that overlap the window. */
  async refresh(tables: readonly RecordTable[], { from, to }: Window): Promise<void> {
    const window = { from: floorTo(from, this.#bucketMs), to };
    // A pass can learn of a service, which makes earlier buckets stale again.
    for (let again = true; again; ) {
      again = false;
      for (const run of await this.#staleRuns(window)) {
        if (!tables.includes(run.table)) continue;
        if (await this.#database.transaction(() => this.#compute(run.table, { from: run.from, to: run.to })))
          again = true;
      }
    }
  }

  async #staleRuns(window: Window): Promise<(Window & { readonly table: RecordTable })[]> {
    const runs: { table: RecordTable; from: number; to: number; records: number }[] = [];
    let open: (typeof runs)[number] | undefined;
    await this.#database.each<[RecordTable, number, number, boolean]>(
      `FROM buckets WHERE ${IN_WINDOW} ORDER BY source, time`,
      { ...window },
      ([table, time, records, stale]) => {
        if (!stale) open = undefined;
        else if (open?.table === table && open.records + records <= RECORDS_AT_ONCE) {
          open.to = time + this.#bucketMs;
          open.records += records;
        } else {
          open = { table, from: time, to: time + this.#bucketMs, records };
          runs.push(open);
        }
      },
    );
    return runs;
  }

  /** Returns whether it made other buckets stale. */
  async #compute(table: RecordTable, window: Window): Promise<boolean> {
    const database = this.#database;
    for (const rollups of ROLLUPS_OF[table])
      await database.run(`DELETE FROM ${rollups} WHERE ${IN_WINDOW}`, { ...window });
    await database.run(`UPDATE buckets SET stale = false WHERE source = $table AND ${IN_WINDOW}`, { table, ...window });
    if (table === "spans") {
      await rollUpSpans(database, this.#catalog, window, this.#bucketMs);
      return this.#correctDependencies();
    }
    if (table === "points") await rollUpPoints(database, this.#catalog, window, this.#bucketMs);
    else {
      const sql = `INSERT INTO log_counts SELECT ${BUCKET}, series, count(*) FROM logs WHERE ${IN_WINDOW} GROUP BY ALL ORDER BY ALL`;
      await database.run(sql, { ...window, bucketMs: this.#bucketMs });
    }
    return false;
  }

  /** Withdraws the dependencies that have turned out to be addresses of services. */
  async #correctDependencies(): Promise<boolean> {
    const { operations, routes, presence } = this.#catalog;
    const knownRoutes = `${operations.values.size} ${routes.values.size}`;
    if (knownRoutes === this.#knownRoutes) return false;
    this.#knownRoutes = knownRoutes;
    const subjects = mistakenDependencies(this.#catalog);
    const mistaken = new Set(
      presence.all().filter(({ kind, subject }) => kind === "dependency" && subjects.has(subject)),
    );
    if (mistaken.size === 0) return false;
    for (const { first, last } of mistaken) {
      const from = Math.max(first, last - CORRECTION_REACH);
      await this.#mark("spans", `SELECT time FROM buckets WHERE ${IN_WINDOW}`, { from, to: last + this.#bucketMs });
    }
    this.#database.flush();
    await this.#catalog.keepStints((stint) => !mistaken.has(stint));
    return true;
  }

  #mark(table: string, times: string, parameters: Readonly<Record<string, number>>): Promise<void> {
    const sql = `UPDATE buckets SET stale = true WHERE source = $table AND NOT stale AND time IN (${times})`;
    return this.#database.run(sql, { table, ...parameters });
  }

  /** Groups buckets that lie near each other, so that one late record does not cause a search of all since. */
  #stretches(times: readonly number[]): Window[] {
    const stretches: { from: number; to: number }[] = [];
    for (const time of times.toSorted((a, b) => a - b)) {
      const last = stretches.at(-1);
      if (last && time - last.to <= 2 * METRIC_REACH) last.to = time + this.#bucketMs;
      else stretches.push({ from: time, to: time + this.#bucketMs });
    }
    return stretches;
  }
}
