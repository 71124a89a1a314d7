import { join } from "node:path";
import { doAside } from "../../core/aside.ts";
import { digestOf } from "../../core/digest.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import { formatDuration } from "../../core/format.ts";
import { floorTo } from "../../core/time.ts";
import type { Change } from "../../sources/source.ts";
import type { Calls } from "../engine/protocol.ts";
import { type Reads, readsOf } from "../engine/reads.ts";
import { limitOf } from "../engine/record-reads.ts";
import { decodeOrRefuse, type ThreadEngine } from "../engine/serve.ts";
import type { Rejected } from "../records.ts";
import type { Retention } from "../settings.ts";
import type { AgentSpan, Payload } from "../store.ts";
import { FileCatalog } from "./catalog.ts";
import { Database } from "./database.ts";
import { eraseRecords } from "./erase.ts";
import type { DatabaseFile } from "./file.ts";
import { Intake } from "./intake.ts";
import { type StoreParts, Sweeper } from "./retention.ts";
import { Rollups } from "./rollups.ts";
import { tablesOf } from "./tables.ts";

export interface EngineOptions {
  readonly directory: string;
  readonly bucketMs: number;
  /** Absent for a private store. */
  readonly served?: { readonly latenessMs: number; readonly retention: Retention };
}

export function fileOf({ directory, served }: EngineOptions): DatabaseFile | undefined {
  return served && { path: join(directory, "telemetry.duckdb"), maxBytes: served.retention.size };
}

/** The store as its worker thread runs it: one job at a time, each after a call of `advanceTo`. */
export class Engine implements ThreadEngine {
  readonly #parts: StoreParts;
  readonly #options: EngineOptions;
  readonly #calls: Calls;
  readonly #sweeper: Sweeper | undefined;
  /** A recording is over, so all of it lies in the past. */
  #now = Infinity;

  private constructor(parts: StoreParts, options: EngineOptions) {
    this.#parts = parts;
    this.#options = options;
    this.#sweeper = options.served && new Sweeper(parts, options.served.retention);
    this.#calls = { ...readsOf(tablesOf(parts), parts.bucketMs, () => this.#completeThrough()), ...this.#ownCalls };
  }

  static async open(options: EngineOptions): Promise<Engine> {
    const { directory, bucketMs } = options;
    const database = await Database.open(fileOf(options), join(directory, "telemetry.spill"));
    try {
      const stored = database.get("bucketMs");
      if (stored === 0) await database.set("bucketMs", bucketMs);
      else if (stored !== bucketMs) {
        throw new Refusal(
          "conflict",
          `The telemetry in ${directory} has buckets of ${formatDuration(stored)}, not ${formatDuration(bucketMs)}. Set the bucket back, or delete telemetry.duckdb there to start afresh.`,
        );
      }
      const catalog = new FileCatalog(database, bucketMs);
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

  get id(): string {
    return this.#parts.database.get("id").toString(16);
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
        const batch = decodeOrRefuse(payload);
        outcomes.push(batch instanceof Refusal ? batch : await intake.add(batch, payload));
      }
      return outcomes;
    });
  }

  /** A query that fails having changed nothing gets a refusal of its own, and the store goes on. */
  async call(method: keyof Calls, args: readonly unknown[]): Promise<unknown> {
    try {
      return await Reflect.apply(this.#calls[method] as CallableFunction, undefined, args);
    } catch (error) {
      if (this.#parts.database.inTransaction) throw error;
      return new Refusal("busy", `The telemetry store could not answer: ${messageOf(error)}`);
    }
  }

  readonly #ownCalls: Omit<Calls, keyof Reads> = {
    recordChange: (change: Change) =>
      this.#parts.database.run(
        "INSERT INTO changes SELECT $time, $digest, $change WHERE $digest NOT IN (SELECT digest FROM changes WHERE time = $time)",
        { time: change.time, digest: digestOf(change), change: JSON.stringify(change) },
      ),
    erase: (erasure) => eraseRecords(this.#parts, erasure),
    // No other job runs meanwhile, so the file stands still.
    backup: async (target) => {
      await this.#parts.database.checkpoint();
      await doAside("copy", fileOf(this.#options)?.path ?? "", target);
    },
    agentSpans: async (after, limit) => {
      // The ledger asks several times a second, and mostly there is nothing new.
      if (after >= this.#parts.intake.position) return [];
      const sql = "SELECT span FROM agent_spans WHERE position > $after ORDER BY position LIMIT $limit::BIGINT";
      const rows = await this.#parts.database.rows<[string]>(sql, { after, limit: limitOf({ limit }) });
      return rows.map(([text]): AgentSpan => JSON.parse(text));
    },
  };

  async close(): Promise<void> {
    const { database } = this.#parts;
    try {
      if (!database.inTransaction && this.#options.served) await database.checkpoint();
    } finally {
      database.close();
    }
  }

  #completeThrough(): number {
    const { served, bucketMs } = this.#options;
    return served ? floorTo(this.#now - served.latenessMs, bucketMs) : END_OF_TIME;
  }
}

/** The latest time that a `Date` holds. Unlike Infinity, it survives JSON. */
const END_OF_TIME = 8.64e15;
