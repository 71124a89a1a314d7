import { ceilTo, floorTo, MINUTE, type Window } from "../../core/time.ts";
import type { Catalog } from "../engine/catalog.ts";
import { SPAN_ORDER } from "../engine/record-reads.ts";
import { FAMILIES } from "../engine/series-reads.ts";
import type { LogFilter, LogRow, SpanFilter, SpanRow, StepFilter, StepRow, Tables } from "../engine/tables.ts";
import { mistakenDependencies } from "../rollup/dependencies.ts";
import type { RecordTable } from "../rollup/tables.ts";
import { type Client, hexOf, oneOf, type Parameters } from "./client.ts";
import { Names } from "./names.ts";
import type { ThreadOptions } from "./options.ts";
import { IN_BUCKETS, type PassParts } from "./passes.ts";
import { bucketsIn, refreshRollups } from "./rollups.ts";
import { MEASURES, RECORD_GRACE, recordsKeptMs } from "./schema.ts";
import { Sightings } from "./sightings.ts";

/** The latest time that a `Date` holds. */
const END_OF_TIME = 8.64e15;
/** Leaves time for the records within reach of a bucket, and for clocks that differ. */
const WHOLE_GRACE = RECORD_GRACE - 20 * MINUTE;

/** The tables as one replica sees them. What is past its retention is left out, whenever ClickHouse drops it. */
export class SharedTables implements Tables {
  readonly names: Names;
  /** Whether the read in hand looks at who was seen. Most need only the names. */
  needsPresence = false;
  readonly #client: Client;
  readonly #options: ThreadOptions;
  readonly #parts: PassParts;
  readonly #sightings: Sightings;
  readonly #withdrawn = new Map<number, number>();
  #mistaken = { asOf: "", subjects: new Set<number>() };

  constructor(client: Client, options: ThreadOptions, now: () => number) {
    const { bucketMs, retention } = options;
    this.#client = client;
    this.#options = options;
    this.names = new Names(client, bucketMs, now(), retention.rollups);
    this.#parts = { client, names: this.names, bucketMs, now };
    this.#sightings = new Sightings(client, this.catalog.presence, bucketMs);
  }

  get catalog(): Catalog {
    return this.names.catalog;
  }

  /** Takes in what other replicas have written. Names are read after sightings, because they were written before. */
  async catchUp(): Promise<void> {
    const { presence } = this.catalog;
    if (!this.needsPresence) await this.names.read();
    if (!this.needsPresence && this.#mistakenDependencies().size === 0) return;
    await this.#sightings.read(this.#keptFrom("rollups"));
    await this.names.read();
    const mistaken = this.#mistakenDependencies();
    presence.keep(({ kind, subject, last }) => {
      if (kind !== "dependency" || !mistaken.has(subject)) return true;
      this.#withdrawn.set(subject, Math.max(last, this.#withdrawn.get(subject) ?? 0));
      return false;
    });
  }

  async refresh(tables: readonly RecordTable[], asked: Window): Promise<void> {
    const window = this.#buckets(asked, "rollups");
    const freshness = { wholeFrom: this.#keptFrom("records") - WHOLE_GRACE, withdrawn: this.#withdrawn };
    const found = await Promise.all(
      [...new Set(tables)].map(async (table) => ({ table, buckets: await bucketsIn(this.#parts, table, window) })),
    );
    await this.catchUp();
    const withdrawn = this.#withdrawn.size;
    for (const { table, buckets } of found) {
      if ((await refreshRollups(this.#parts, table, buckets, freshness)) && table === "spans") await this.catchUp();
    }
    // A pass can learn of a service, which makes other buckets stale.
    if (this.#withdrawn.size > withdrawn) await this.refresh(["spans"], asked);
  }

  async steps({ family, ids, whole, stepMs, ...window }: StepFilter, visit: (row: StepRow) => void): Promise<void> {
    const { table, measures } = FAMILIES[family];
    const [wanted, lists] = whole ? ["true", {}] : oneOf("series", ids);
    const known = this.catalog.series.values;
    await this.#client.each<StepRow>(
      `SELECT series, bucket - bucket % {stepMs:Int64} AS step, ${Object.values(measures).join(", ")}
      FROM ${rollupsOf(MEASURES[table])} WHERE ${wanted} GROUP BY series, step ORDER BY series, step`,
      { ...this.#buckets(window, "rollups"), ...lists, family, stepMs },
      (row) => known.has(row[0]) && visit(row),
    );
  }

  async traffic(window: Window): Promise<[number, number, number][]> {
    const rows = await this.#client.rows<[number, number, number]>(
      `SELECT series, sum(count), sum(errors) FROM ${rollupsOf(["count", "errors"])} GROUP BY series ORDER BY series`,
      { ...this.#buckets(window, "rollups"), family: "calls" },
    );
    if (rows.some(([series]) => !this.catalog.series.values.has(series))) await this.names.read();
    return rows;
  }

  async spans({ operations, traceId, failedOnly, order, limit, ...window }: SpanFilter): Promise<SpanRow[]> {
    const [wanted, lists] = operations ? oneOf("operation", operations) : ["true", {}];
    const conditions = [within("intDiv(end_micros, 1000)"), wanted];
    if (traceId !== undefined) conditions.push("trace = unhex({traceId:String})");
    if (failedOnly) conditions.push("failed");
    const rows = await this.#client.rows<SpanRow>(
      `SELECT lower(hex(trace)), lower(hex(id)), if(empty(parent), '', lower(hex(parent))), operation, version,
        (end_micros - duration_micros) / 1000 AS start, duration_micros / 1000 AS duration, if(failed, error, NULL)
      FROM spans WHERE ${conditions.join(" AND ")}
      ORDER BY ${SPAN_ORDER[order]}, substring(trace, 9), id LIMIT {limit:UInt64}`,
      { ...this.#records(window), ...lists, traceId: traceId ?? "", limit },
    );
    const { operations: known, versions } = this.catalog;
    if (rows.some((row) => !known.values.has(row[3]) || !versions.values.has(row[4]))) await this.names.read();
    return rows;
  }

  async logs({ ids, minSeverity, contains, limit, ...window }: LogFilter): Promise<LogRow[]> {
    const [wanted, lists] = oneOf("series", ids);
    const sql = `
      SELECT series, time, severity, body, trace, hex(request) || toString(line) FROM logs
      WHERE ${within("time")} AND ${wanted} AND severity >= {minSeverity:Float64}
        AND ({contains:String} = '' OR positionCaseInsensitiveUTF8(body, unhex({contains:String})) > 0)
      ORDER BY time DESC, body LIMIT {asked:UInt64}`;
    const parameters = { ...this.#records(window), ...lists, minSeverity, contains: hexOf(contains) };
    // Repeated lines are rare, so asking again for more is cheaper than sorting the whole window.
    for (let asked = limit; ; asked *= 4) {
      const rows = await this.#client.rows<[...LogRow, key: string]>(sql, { ...parameters, asked });
      const distinct = [...new Map(rows.map((row) => [row.pop(), row as unknown as LogRow])).values()];
      if (distinct.length >= limit || rows.length < asked) return distinct.slice(0, limit);
    }
  }

  async changes({ from, to }: Window): Promise<string[]> {
    const sql = "SELECT DISTINCT change FROM changes WHERE time >= {from:Float64} AND time < {to:Float64}";
    return (await this.#client.rows<[string]>(sql, { from: Math.max(from, this.#keptFrom("rollups")), to })).flat();
  }

  #mistakenDependencies(): ReadonlySet<number> {
    const { operations, routes, subjects } = this.catalog;
    const asOf = [operations, routes, subjects].map(({ values }) => values.size).join();
    if (asOf !== this.#mistaken.asOf) this.#mistaken = { asOf, subjects: mistakenDependencies(this.catalog) };
    return this.#mistaken.subjects;
  }

  #keptFrom(kept: "records" | "rollups"): number {
    const { bucketMs, retention } = this.#options;
    const age = kept === "records" ? recordsKeptMs(retention) : retention.rollups;
    return Math.max(0, floorTo(this.#parts.now() - age, bucketMs));
  }

  /** The buckets that overlap the window and are still kept. */
  #buckets({ from, to }: Window, kept: "records" | "rollups"): Window {
    const { bucketMs } = this.#options;
    return {
      from: Math.min(Math.max(floorTo(from, bucketMs), this.#keptFrom(kept)), END_OF_TIME),
      to: Math.min(Math.max(ceilTo(to, bucketMs), 0), END_OF_TIME),
    };
  }

  #records(window: Window): Parameters {
    return { ...this.#buckets(window, "records"), since: window.from, until: window.to };
  }
}

function within(time: string): string {
  return `${IN_BUCKETS} AND ${time} >= {since:Float64} AND ${time} < {until:Float64}`;
}

/** A row for each series and bucket of the family. */
function rollupsOf(measures: readonly string[]): string {
  const arrays = ["series", ...measures].join(", ");
  return `(SELECT bucket, ${arrays} FROM rollups FINAL WHERE kind = {family:String} AND ${IN_BUCKETS}) ARRAY JOIN ${arrays}`;
}
