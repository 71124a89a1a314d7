import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../config/schema.ts";
import type { Check } from "../connections/connection.ts";
import { randomId } from "../core/digest.ts";
import { type Clock, MINUTE, SECOND, toInstant } from "../core/time.ts";
import type { Outcome } from "../investigate/evidence.ts";
import { type Destination, otlpEndpoint, ownStore } from "../observe/destinations.ts";
import { encode } from "../observe/encode.ts";
import { spanIdOf, traceIdOf } from "../observe/records.ts";
import { openTelemetryStore } from "../telemetry/duckdb/open.ts";

/** A running server's API. */
export interface Server {
  readonly url: string;
  readonly headers: Record<string, string>;
  get<Result>(path: string): Promise<Result>;
  all<Item>(path: string): Promise<Item[]>;
  post<Result>(path: string, body: object): Promise<Result>;
}

const PATIENCE_MS = 15 * SECOND;

/** It is a span of Nightdesk's own, which detection never looks at. Gives its trace's id. */
export async function sendTestSpan(destination: Destination, now: number): Promise<string> {
  const id = randomId("doctor");
  const span = { traceId: traceIdOf(id), spanId: spanIdOf(id), name: "doctor", start: now, end: now, attributes: {} };
  for (const [signal, body] of encode({ spans: [span] }, (text) => text)) {
    const refusal = await destination.send(signal, body);
    if (refusal) throw new Error(refusal);
  }
  return span.traceId;
}

export async function throughServer(server: Server, clock: Clock): Promise<Check[]> {
  const now = clock();
  // This comes first, because a wrong token gets a better answer here than from OTLP.
  const window = { from: toInstant(now - MINUTE), to: toInstant(now + MINUTE) };
  const holds = async (traceId: string): Promise<boolean> =>
    (await server.post<Outcome<unknown>>("/reads/spans", { ...window, traceId })).kind === "found";
  await holds(traceIdOf(""));
  const traceId = await sendTestSpan(
    otlpEndpoint({ url: server.url, headers: server.headers, timeout: PATIENCE_MS }),
    now,
  );
  while (!(await holds(traceId))) {
    if (clock() > now + PATIENCE_MS) throw new Error(`${server.url} took a test span, but does not show it.`);
    await sleep(SECOND / 4);
  }
  return [{ outcome: "ok", text: `Sent a test span to ${server.url} and read it back.` }];
}

/** Shows that the store works on this machine, before any server runs. */
export async function throughScratchStore({ detection, retention }: Config, clock: Clock): Promise<Check[]> {
  const directory = await mkdtemp(join(tmpdir(), "nightdesk-doctor-"));
  const buckets = { bucketMs: detection.bucket, latenessMs: detection.lateness };
  const store = await openTelemetryStore({ directory, ...buckets, retention, clock });
  try {
    const now = clock();
    const traceId = await sendTestSpan(ownStore(store), now);
    const { items } = await store.spans({ from: now - MINUTE, to: now + MINUTE, traceId, order: "newest", limit: 1 });
    if (items.length === 0) throw new Error("The store took a test span, but does not show it.");
    return [{ outcome: "ok", text: "Wrote a test span to a scratch store and read it back." }];
  } finally {
    await store.close();
    await rm(directory, { recursive: true, force: true });
  }
}
