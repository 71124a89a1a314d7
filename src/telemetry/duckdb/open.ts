import { mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, Refusal } from "../../core/errors.ts";
import { type Clock, SECOND } from "../../core/time.ts";
import { RemoteEngine } from "../engine/remote.ts";
import type { Retention } from "../settings.ts";
import type { TelemetryStore } from "../store.ts";
import type { EngineOptions } from "./engine.ts";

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
  // A new private store would be empty, and its answers wrong.
  const remote = new RemoteEngine("duckdb/worker.js", engineOptions, { clock, restarts: served !== undefined });
  let closing: Promise<void> | undefined;

  function close(): Promise<void> {
    closing ??= remote.close().then(async () => {
      if (!served) await rm(directory, { recursive: true, force: true });
      directoriesInUse.delete(directory);
    });
    return closing;
  }

  const id = await remote.ready().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return {
    id,
    ...remote.reads(),
    ingest: (payload) => remote.ingest(payload),
    recordChange: remote.method("recordChange"),
    agentSpans: remote.method("agentSpans"),
    erase: remote.method("erase"),
    backup: served && remote.method("backup"),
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
