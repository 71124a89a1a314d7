import { messageOf, Refusal } from "../../core/errors.ts";
import { floorTo, MINUTE } from "../../core/time.ts";
import { type Reads, readsOf } from "../engine/reads.ts";
import type { ThreadEngine } from "../engine/serve.ts";
import { RECORD_TABLES } from "../rollup/tables.ts";
import { Client, Unreachable } from "./client.ts";
import type { ThreadOptions } from "./options.ts";
import { recordsKeptMs } from "./schema.ts";
import { SharedTables } from "./tables.ts";

const SWEEP_INTERVAL = 10 * MINUTE;
/** OpenTelemetry's exporters wait up to 45 seconds between two tries. */
const RESEND_MS = MINUTE;

/** The reads that bring no rollups up to date, and so must catch up with other replicas by themselves. */
const OF_RECORDS: ReadonlySet<string> = new Set<keyof Reads>(["spans", "logs", "changes", "extent"]);
const OF_PRESENCE: ReadonlySet<string> = new Set<keyof Reads>(["subjects", "spans", "changes", "extent"]);

/** Answers reads, and computes the rollups that they need. It holds nothing that it cannot read again. */
export class Reader implements Pick<ThreadEngine, "advanceTo" | "call" | "close"> {
  readonly #options: ThreadOptions;
  readonly #client: Client;
  #tables: SharedTables | undefined;
  #now = 0;
  #sweptAt = -Infinity;
  #answeredAt: number | undefined;
  #outage: { readonly since: number; readonly last: number } | undefined;

  constructor(options: ThreadOptions) {
    this.#options = options;
    this.#client = new Client(options.address);
  }

  async advanceTo(now: number): Promise<void> {
    this.#now = now;
  }

  async call(method: string, args: readonly unknown[]): Promise<unknown> {
    const now = this.#now;
    if (this.#outage && Math.abs(now - this.#outage.last) >= RESEND_MS) this.#outage = undefined;
    if (!this.#tables || this.#tables.names.isSpent(now)) {
      this.#tables = new SharedTables(this.#client, this.#options, () => this.#now);
    }
    const tables = this.#tables;
    try {
      await this.#sweepIfDue(tables);
      tables.needsPresence = OF_PRESENCE.has(method);
      if (OF_RECORDS.has(method)) await tables.catchUp();
      const reads = readsOf(tables, this.#options.bucketMs, () => this.#completeThrough());
      const answer: unknown = await Reflect.apply(reads[method as keyof Reads], undefined, args);
      this.#answeredAt = now;
      return answer;
    } catch (error) {
      if (tables.names.isSpent(now)) return this.call(method, args);
      if (error instanceof Unreachable)
        this.#outage = { since: this.#outage?.since ?? this.#answeredAt ?? now, last: now };
      return error instanceof Refusal
        ? error
        : new Refusal("busy", `The telemetry store could not answer: ${messageOf(error)}`);
    }
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  /** Records that nobody has read are rolled up before they expire. */
  async #sweepIfDue(tables: SharedTables): Promise<void> {
    if (Math.abs(this.#now - this.#sweptAt) < SWEEP_INTERVAL) return;
    this.#sweptAt = this.#now;
    await tables.refresh(RECORD_TABLES, { from: 0, to: this.#now - recordsKeptMs(this.#options.retention) });
  }

  /** What was refused while ClickHouse was down is still on its way, and its absence is no silence. */
  #completeThrough(): number {
    const { latenessMs, bucketMs } = this.#options;
    return floorTo((this.#outage?.since ?? this.#now) - latenessMs, bucketMs);
  }
}
