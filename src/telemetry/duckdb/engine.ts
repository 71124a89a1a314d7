import { join } from "node:path";
import { digestOf } from "../../core/digest.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import { formatDuration } from "../../core/format.ts";
import { ceilTo, floorTo, type Window } from "../../core/time.ts";
import type { Change, Reading, SeriesFamily, SubjectInfo } from "../../sources/source.ts";
import { decodePayload } from "../otlp/decode.ts";
import type { Batch, Rejected } from "../records.ts";
import type { AgentSpan, Payload } from "../store.ts";
import { Catalog } from "./catalog.ts";
import { Database } from "./database.ts";
import { Intake } from "./intake.ts";
import type { Calls, EngineOptions } from "./protocol.ts";
import { limitOf, readChanges, readLogs, readSpans } from "./record-reads.ts";
import { type StoreParts, Sweeper } from "./retention.ts";
import { Rollups } from "./rollups.ts";
import type { RecordTable } from "./schema.ts";
import { FAMILIES, type Found, readEdges, readSeries } from "./series-reads.ts";

/** The store as its worker thread runs it: one job at a time, each after a call of `advanceTo`. */
export class Engine {
  readonly #parts: StoreParts;
  readonly #options: EngineOptions;
  readonly #sweeper: Sweeper | undefined;
  /** A recording is over, so all of it lies in the past. */
  #now = Infinity;

  private constructor(parts: StoreParts, options: EngineOptions) {
    this.#parts = parts;
    this.#options = options;
    this.#sweeper = options.served && new Sweeper(parts, options.served.retention);
  }

  static async open(options: EngineOptions): Promise<Engine> {
    const { directory, bucketMs, served } = options;
    const database = await Database.open(
      served && { path: join(directory, "telemetry.duckdb"), maxBytes: served.retention.size },
      join(directory, "telemetry.spill"),
    );
    try {
      const stored = database.get("bucketMs");
      if (stored === 0) await database.set("bucketMs", bucketMs);
      else if (stored !== bucketMs) {
        throw new Refusal(
          "conflict",
          `The telemetry in ${directory} has buckets of ${formatDuration(stored)}, not ${formatDuration(bucketMs)}. Set the bucket back, or delete telemetry.duckdb there to start afresh.`,
        );
      }
      const catalog = new Catalog(database, bucketMs);
      await catalog.load();
      const intake = await Intake.load(database, catalog, bucketMs);
      return new Engine(
        { database, catalog, intake, rollups: new Rollups(database, catalog, bucketMs), bucketMs },
        options,
      );
    } catch (error) {
      database.close();
      throw error;
    }
  }

  async advanceTo(now: number): Promise<void> {
    if (!this.#sweeper) return;
    this.#now = now;
    await this.#sweeper.sweepIfDue(now, this.#completeThrough());
  }

  /** Stores the payloads in one commit. One that cannot be decoded gets a refusal of its own. */
  async ingest(payloads: readonly Payload[]): Promise<(Rejected | Refusal)[]> {
    if (this.#sweeper?.full) {
      return payloads.map(
        () => new Refusal("busy", "The newest telemetry alone fills the store. Raise the retention size."),
      );
    }
    const { intake } = this.#parts;
    return intake.commit(this.#now, async () => {
      const outcomes: (Rejected | Refusal)[] = [];
      for (const payload of payloads) {
        const batch = decode(payload);
        outcomes.push(batch instanceof Refusal ? batch : await intake.add(batch, payload));
      }
      return outcomes;
    });
  }

  /** A query that fails having changed nothing gets a refusal of its own, and the store goes on. */
  async call(method: keyof Calls, args: readonly unknown[]): Promise<unknown> {
    try {
      return await Reflect.apply(this.#calls[method], undefined, args);
    } catch (error) {
      if (this.#parts.database.inTransaction) throw error;
      return new Refusal("busy", `The telemetry store could not answer: ${messageOf(error)}`);
    }
  }

  readonly #calls: Calls = {
    subjects: async (window) => {
      const { catalog, bucketMs } = this.#parts;
      const { from, to } = await this.#refresh(["spans"], window, bucketMs);
      const items = [...catalog.presence.bySubject.keys()].flatMap((subject): SubjectInfo[] => {
        const known = catalog.presence.describe(subject, to);
        return known && known.lastSeen >= from ? [{ ...catalog.subjects.get(subject), ...known }] : [];
      });
      return this.#reading({ items, truncated: false }, bucketMs);
    },
    series: async (query) => {
      const { database, catalog, bucketMs } = this.#parts;
      const stepMs = Math.max(bucketMs, ceilTo(query.stepMs ?? 0, bucketMs));
      const families = query.families ?? (Object.keys(FAMILIES) as SeriesFamily[]);
      const window = await this.#refresh(
        families.map((family) => FAMILIES[family].source),
        query,
        stepMs,
      );
      return this.#reading(await readSeries(database, catalog, { ...query, ...window, stepMs, families }), stepMs);
    },
    edges: async (window) => {
      const { database, catalog, bucketMs } = this.#parts;
      const items = await readEdges(database, catalog, await this.#refresh(["spans"], window, bucketMs));
      return this.#reading({ items, truncated: false }, bucketMs);
    },
    spans: async (query) => this.#reading(await readSpans(this.#parts.database, this.#parts.catalog, query), 0),
    logs: async (query) => this.#reading(await readLogs(this.#parts.database, this.#parts.catalog, query), 0),
    changes: async (query) => {
      const items = await readChanges(this.#parts.database, this.#parts.catalog, query);
      return this.#reading({ items, truncated: false }, 0);
    },
    recordChange: (change: Change) =>
      this.#parts.database.run(
        "INSERT INTO changes SELECT $time, $digest, $change WHERE $digest NOT IN (SELECT digest FROM changes WHERE time = $time)",
        { time: change.time, digest: digestOf(change), change: JSON.stringify(change) },
      ),
    extent: async () => {
      const stints = this.#parts.catalog.presence.all().filter(({ kind }) => kind !== "dependency");
      if (stints.length === 0) return undefined;
      return {
        first: stints.reduce((first, stint) => Math.min(first, stint.first), Infinity),
        last: stints.reduce((last, stint) => Math.max(last, stint.last), -Infinity),
      };
    },
    agentSpans: async (after, limit) => {
      // The ledger asks several times a second, and mostly there is nothing new.
      if (after >= this.#parts.intake.position) return [];
      const sql = "SELECT span FROM agent_spans WHERE position > $after ORDER BY position LIMIT $limit::BIGINT";
      const rows = await this.#parts.database.rows<[string]>(sql, { after, limit: limitOf({ limit }) });
      return rows.map(([text]): AgentSpan => JSON.parse(text));
    },
  };

  close(): void {
    this.#parts.database.close();
  }

  /** Brings the window's rollups up to date, and returns it widened to the start of its first step. */
  async #refresh(tables: readonly RecordTable[], { from, to }: Window, stepMs: number): Promise<Window> {
    const { rollups, intake } = this.#parts;
    const window = { from: floorTo(from, stepMs), to };
    await rollups.markStale(intake.batch);
    await rollups.refresh(tables, window);
    return window;
  }

  #reading<Item>(found: Found<Item>, resolutionMs: number): Reading<Item> {
    return { ...found, resolutionMs, completeThrough: this.#completeThrough() };
  }

  #completeThrough(): number {
    const { served, bucketMs } = this.#options;
    return served ? floorTo(this.#now - served.latenessMs, bucketMs) : END_OF_TIME;
  }
}

/** The latest time that a `Date` holds. Unlike Infinity, it survives JSON. */
const END_OF_TIME = 8.64e15;

function decode(payload: Payload): Batch | Refusal {
  try {
    return decodePayload(payload);
  } catch (error) {
    return error instanceof Refusal ? error : new Refusal("invalid", `Cannot decode the payload: ${messageOf(error)}`);
  }
}
