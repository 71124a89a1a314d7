import { mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, Refusal } from "../../core/errors.ts";
import { type Clock, SECOND } from "../../core/time.ts";
import type { Rejected } from "../records.ts";
import type { Retention } from "../settings.ts";
import type { Payload, TelemetryStore } from "../store.ts";
import type { Calls, EngineOptions, Job } from "./protocol.ts";
import { StoreThread } from "./thread.ts";

const MAX_WAITING_BYTES = 128 * 2 ** 20;
/** Charged for each waiting payload, so that their number is bounded too. */
const PAYLOAD_OVERHEAD = 8 * 2 ** 10;

/** DuckDB's lock on its file keeps out other processes, but not this one. */
const directoriesInUse = new Set<string>();

export interface TelemetryStoreOptions {
  /** Absent: a private store for recordings, which keeps everything until it is closed and waits for nothing. */
  readonly directory?: string;
  readonly bucketMs?: number;
  /** How long after its end a bucket is taken to be complete. Later data still counts. */
  readonly latenessMs?: number;
  readonly retention?: Retention;
  readonly clock?: Clock;
}

/** Opens the embedded store, which decodes, writes and queries in a thread of its own. */
export async function openTelemetryStore(options: TelemetryStoreOptions = {}): Promise<TelemetryStore> {
  const { clock = Date.now } = options;
  const engineOptions = await prepare(options);
  const { directory, served } = engineOptions;
  if (directoriesInUse.has(directory))
    throw new Refusal("conflict", `The telemetry in ${directory} is already in use.`);
  directoriesInUse.add(directory);
  let thread = new StoreThread(engineOptions);
  let closing: Promise<void> | undefined;
  let waitingBytes = 0;

  async function send(job: Job, transfer?: ArrayBuffer[]): Promise<unknown> {
    if (closing) throw new Refusal("busy", "The telemetry store is closed.");
    if (!thread.alive) {
      // A new private store would be empty, and its answers wrong.
      if (!served) throw new Refusal("busy", "The telemetry store has failed.");
      thread = new StoreThread(engineOptions);
      await thread.send({ kind: "ready" }, clock()).catch((error: unknown) => {
        throw new Refusal("busy", messageOf(error));
      });
    }
    return thread.send(job, clock(), transfer);
  }

  async function ingest(payload: Payload): Promise<Rejected> {
    const bytes = payload.body.length + PAYLOAD_OVERHEAD;
    if (waitingBytes > 0 && waitingBytes + bytes > MAX_WAITING_BYTES) {
      throw new Refusal("busy", "Telemetry is arriving faster than it can be stored.");
    }
    const body = ownedBytes(payload.body);
    waitingBytes += bytes;
    try {
      return (await send({ kind: "ingest", payload: { ...payload, body } }, [body.buffer])) as Rejected;
    } finally {
      waitingBytes -= bytes;
    }
  }

  function remote<Method extends keyof Calls>(method: Method): Calls[Method] {
    return ((...args: unknown[]) => send({ kind: "call", method, args })) as Calls[Method];
  }

  function close(): Promise<void> {
    closing ??= thread.close().then(async () => {
      if (!served) await rm(directory, { recursive: true, force: true });
      directoriesInUse.delete(directory);
    });
    return closing;
  }

  await send({ kind: "ready" }).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return {
    ingest,
    subjects: remote("subjects"),
    series: remote("series"),
    edges: remote("edges"),
    spans: remote("spans"),
    logs: remote("logs"),
    changes: remote("changes"),
    recordChange: remote("recordChange"),
    extent: remote("extent"),
    agentSpans: remote("agentSpans"),
    close,
  };
}

async function prepare({
  directory,
  bucketMs = 30 * SECOND,
  latenessMs = 15 * SECOND,
  retention,
}: TelemetryStoreOptions): Promise<EngineOptions> {
  if (directory === undefined) return { directory: await mkdtemp(join(tmpdir(), "nightdesk-")), bucketMs };
  await mkdir(directory, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new Refusal("invalid", `Cannot use ${directory} for telemetry: ${messageOf(error)}`);
  });
  const served = { latenessMs, retention: retention ?? (await import("../settings.ts")).retentionSchema.parse({}) };
  return { directory: await realpath(directory), bucketMs, served };
}

/** Bytes that can be handed to another thread. A view into a larger buffer, as small `Buffer`s are, is copied. */
function ownedBytes(body: Uint8Array): Uint8Array<ArrayBuffer> {
  const { buffer } = body;
  const isWhole = buffer instanceof ArrayBuffer && body.length > 0 && body.length === buffer.byteLength;
  return isWhole ? new Uint8Array(buffer) : new Uint8Array(body);
}
