import { type Clock, HOUR } from "../../core/time.ts";
import type { Journal } from "../../state/journal.ts";
import { RemoteEngine } from "../engine/remote.ts";
import type { Retention } from "../settings.ts";
import type { TelemetryStore } from "../store.ts";
import { addressOf } from "./address.ts";
import { AgentSpans } from "./agent-spans.ts";
import { Client } from "./client.ts";
import { erase } from "./erase.ts";
import type { ThreadOptions } from "./options.ts";
import { prepare } from "./prepare.ts";
import { Rows } from "./rows.ts";
import { recordsKeptMs } from "./schema.ts";
import type { Written } from "./writer.ts";

export interface ClickHouseOptions {
  /** As in `NIGHTDESK_CLICKHOUSE_URL`. */
  readonly url: string;
  /** All replicas must share it: agent spans get their positions there. */
  readonly journal: Journal;
  readonly bucketMs: number;
  readonly latenessMs: number;
  readonly retention: Retention;
  readonly clock: Clock;
}

/** Opens the store that any number of replicas share. */
export async function openClickHouseStore(options: ClickHouseOptions): Promise<TelemetryStore> {
  const { journal, bucketMs, latenessMs, retention, clock } = options;
  const address = addressOf(options.url);
  const client = new Client(address);
  const { id, replicated } = await prepare(client, address, bucketMs, retention).catch(async (error: unknown) => {
    await client.close();
    throw error;
  });
  const shared: ThreadOptions = { id, address, bucketMs, latenessMs, retention };
  const thread = (): RemoteEngine => new RemoteEngine("clickhouse/worker.js", shared, { clock, restarts: true });
  // Two threads, so that a long read delays no acknowledgement.
  const [writer, reader] = [thread(), thread()];
  await Promise.all([writer.ready(), reader.ready()]);
  const agentSpans = new AgentSpans({ client, journal, store: id, keptMs: recordsKeptMs(retention), clock });
  return {
    id,
    ...reader.reads(),
    async ingest(payload) {
      const { agentBatch, ...rejected }: Written = await writer.ingest(payload);
      if (agentBatch) await agentSpans.place(agentBatch);
      return rejected;
    },
    recordChange: (change) => client.insert("changes", new Rows().float(change.time).text(JSON.stringify(change))),
    agentSpans: (after, limit) => agentSpans.read(after, limit),
    async erase(erasure) {
      const patient = new Client(address, HOUR);
      return erase(patient, replicated, erasure, clock()).finally(() => patient.close());
    },
    async close() {
      await Promise.all([writer.close(), reader.close()]);
      await client.close();
    },
  };
}
