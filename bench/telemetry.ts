import { randomBytes } from "node:crypto";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { formatNumber } from "../src/core/format.ts";
import { MINUTE } from "../src/core/time.ts";
import { openTelemetryStore } from "../src/telemetry/duckdb/open.ts";
import { toProtobuf } from "../test/support/otlp-protobuf.ts";
import { nanos, span, TIME_MS, traces } from "../test/support/otlp-requests.ts";

/** Measures the embedded store on disk, in CPU time. docs/storage.md holds the figures. */

const TRACES_PER_REQUEST = 128;
const SPANS_PER_TRACE = 4;
const REQUESTS_PER_MINUTE = 20;
/** Requests that arrive together share a commit. */
const SENDERS = Number(process.argv[2] ?? 10);
const SPANS_PER_MINUTE = TRACES_PER_REQUEST * SPANS_PER_TRACE * REQUESTS_PER_MINUTE;
const READS = 20;

const hex = (bytes: number): string => randomBytes(bytes).toString("hex");

/** One service's spans of many traces. Each trace is a chain: server, client, server, client. */
function hop(depth: number, traceIds: readonly string[], ids: readonly string[][], offsetMs: number): object[] {
  const served = depth % 2 === 0;
  const spans = traceIds.map((traceId, index) => {
    const path = `/orders/${hex(4)}`;
    const start = offsetMs + index * 20 + depth + Math.random();
    const times = {
      startTimeUnixNano: nanos(start),
      endTimeUnixNano: nanos(start + 40 - 9 * depth + 5 * Math.random()),
    };
    const lineage = { traceId, spanId: ids[index]?.[depth], parentSpanId: ids[index]?.[depth - 1] };
    return span(
      { ...lineage, ...times, name: "GET", kind: served ? 2 : 3 },
      {
        "http.request.method": "GET",
        "http.response.status_code": index % 100 === 0 ? 500 : 200,
        ...(served ? { "http.route": `/route${index % 20}/:id` } : { "url.full": `http://next${depth}:8080${path}` }),
        "url.path": path,
        "url.scheme": "http",
        "server.address": `next${depth}`,
        "server.port": 8080,
        "network.peer.address": "10.0.3.17",
        "network.protocol.version": "1.1",
        "user_agent.original": "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/128.0",
      },
    );
  });
  return traces(spans, { "service.name": depth < 2 ? "orders" : "payments" }).resourceSpans;
}

function request(offsetMs: number): Buffer {
  const traceIds = Array.from({ length: TRACES_PER_REQUEST }, () => hex(16));
  const ids = traceIds.map(() => Array.from({ length: SPANS_PER_TRACE }, () => hex(8)));
  const hops = Array.from({ length: SPANS_PER_TRACE }, (_, depth) => hop(depth, traceIds, ids, offsetMs));
  return toProtobuf("traces", { resourceSpans: hops.flat() });
}

async function cpuSeconds(work: () => Promise<unknown>): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

const directory = await mkdtemp(join(tmpdir(), "nightdesk-bench-"));
let now = TIME_MS;
const store = await openTelemetryStore({ directory, clock: () => now });
const spent = { storing: 0, rollingUp: 0 };

async function runMinute(): Promise<void> {
  const bodies = Array.from({ length: REQUESTS_PER_MINUTE }, (_, index) =>
    request(now - TIME_MS + (index * MINUTE) / REQUESTS_PER_MINUTE),
  );
  now += MINUTE;
  spent.storing += await cpuSeconds(async () => {
    while (bodies.length > 0) {
      const payload = { signal: "traces", encoding: "protobuf", gzip: false, authenticated: true } as const;
      await Promise.all(bodies.splice(0, SENDERS).map((body) => store.ingest({ ...payload, body })));
    }
  });
  spent.rollingUp += await cpuSeconds(() => store.series({ from: now - MINUTE, to: now }));
}

for (const minutes of [10, 100]) {
  while (now < TIME_MS + minutes * MINUTE) await runMinute();
  const window = { from: now - 10 * MINUTE, to: now };
  const reads = {
    series: () => store.series(window),
    spans: () => store.spans({ ...window, order: "slowest", limit: 20 }),
  };
  for (const [name, read] of Object.entries(reads)) {
    const seconds = await cpuSeconds(() => Promise.all(Array.from({ length: READS }, () => read())));
    console.log(`10 minutes of ${name}, out of ${minutes}: ${formatNumber((1000 * seconds) / READS)} ms`);
  }
}
await store.close();

const spans = (SPANS_PER_MINUTE * (now - TIME_MS)) / MINUTE;
console.log(`Stored: ${formatNumber(spans / spent.storing)} spans per CPU-second`);
console.log(`Stored and rolled up: ${formatNumber(spans / (spent.storing + spent.rollingUp))} spans per CPU-second`);
console.log(`On disk: ${formatNumber((await stat(join(directory, "telemetry.duckdb"))).size / spans)} bytes a span`);
await rm(directory, { recursive: true });
