import { setTimeout } from "node:timers/promises";
import { Refusal } from "../../core/errors.ts";
import { ceilTo, SECOND } from "../../core/time.ts";
import { Admission, type RecordSink } from "../engine/admission.ts";
import { decodeOrRefuse, type ThreadEngine } from "../engine/serve.ts";
import type { Rejected } from "../records.ts";
import type { Payload } from "../store.ts";
import type { AgentBatch } from "./agent-spans.ts";
import { allStored, Client } from "./client.ts";
import { Commit } from "./commit.ts";
import { Names } from "./names.ts";
import type { ThreadOptions } from "./options.ts";
import { recordsKeptMs } from "./schema.ts";
import { SightingWriter } from "./sighting-writer.ts";

/** Each insert makes a part that ClickHouse must merge, so small commits begin no closer together than this. */
const COMMIT_GAP_MS = 100;
const LARGE_COMMIT_BYTES = 2 ** 20;
/** How soon the names that other replicas have added count against the caps here. */
const NAMES_READ_MS = 10 * SECOND;
const TIMEOUT_MS = 20 * SECOND;

export interface Written extends Rejected {
  /** Set when the payload had agent spans, which have yet to be given their positions. */
  readonly agentBatch?: AgentBatch;
}

/** Decodes payloads and inserts their rows. Any step may be done twice, so a failed commit needs no undoing. */
export class Writer implements Pick<ThreadEngine, "gather" | "advanceTo" | "ingest" | "close"> {
  readonly #options: ThreadOptions;
  readonly #client: Client;
  readonly #sightings: SightingWriter;
  #known: { readonly names: Names; readonly admission: Admission; readAt: number } | undefined;
  #commit: Commit;
  #now = 0;
  #nextCommitAt = 0;

  constructor(options: ThreadOptions) {
    this.#options = options;
    this.#client = new Client(options.address, TIMEOUT_MS);
    this.#sightings = new SightingWriter(this.#client, options.bucketMs);
    this.#commit = new Commit(0, options.bucketMs);
  }

  async gather(): Promise<void> {
    const waitMs = this.#nextCommitAt - performance.now();
    if (waitMs > 0) await setTimeout(waitMs);
  }

  async advanceTo(now: number): Promise<void> {
    this.#now = now;
  }

  async ingest(payloads: readonly Payload[]): Promise<(Written | Refusal)[]> {
    const bytes = payloads.reduce((sum, { body }) => sum + body.length, 0);
    this.#nextCommitAt = performance.now() + (bytes < LARGE_COMMIT_BYTES ? COMMIT_GAP_MS : 0);
    try {
      return await this.#store(payloads);
    } catch (error) {
      if (this.#known?.names.isSpent(this.#now)) return this.ingest(payloads);
      if (error instanceof Refusal) return payloads.map(() => error);
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.#sightings.flush().catch(() => {});
    await this.#client.close();
  }

  async #store(payloads: readonly Payload[]): Promise<(Written | Refusal)[]> {
    const { bucketMs, retention } = this.#options;
    const { names, admission } = await this.#catalog();
    const commit = new Commit(this.#now, bucketMs);
    this.#commit = commit;
    admission.begin(this.#now, ceilTo(this.#now - recordsKeptMs(retention), bucketMs));
    const outcomes = payloads.map((payload) => {
      const batch = decodeOrRefuse(payload);
      if (batch instanceof Refusal) return batch;
      commit.from(payload, batch.logs);
      return {
        rejected: admission.add(batch, payload),
        hasAgents: batch.spans.some((span) => span.agentAttributes),
      };
    });
    await names.write(this.#now);
    const inserts = Object.entries(commit.rows).map(([table, rows]) => this.#client.insert(table, rows));
    await allStored([...inserts, this.#sightings.add(admission.sightings())]);
    const agentBatch = { id: commit.batch, size: commit.agentKeys.size };
    return outcomes.map((outcome) => {
      if (outcome instanceof Refusal) return outcome;
      return outcome.hasAgents && agentBatch.size > 0 ? { ...outcome.rejected, agentBatch } : outcome.rejected;
    });
  }

  async #catalog(): Promise<{ names: Names; admission: Admission }> {
    const { bucketMs, retention } = this.#options;
    if (!this.#known || this.#known.names.isSpent(this.#now)) {
      const names = new Names(this.#client, bucketMs, this.#now, retention.rollups);
      const sink: RecordSink = {
        span: (span, operation, version, end, duration) => this.#commit.span(span, operation, version, end, duration),
        log: (log, series) => this.#commit.log(log, series),
        point: (point, series, stream) => this.#commit.point(point, series, stream),
      };
      this.#known = { names, admission: new Admission(names.catalog, sink, bucketMs), readAt: -Infinity };
    }
    if (Math.abs(this.#now - this.#known.readAt) >= NAMES_READ_MS) {
      await this.#known.names.read();
      this.#known.readAt = this.#now;
    }
    return this.#known;
  }
}
