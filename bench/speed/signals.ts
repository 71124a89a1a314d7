import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { Client, credentials } from "@grpc/grpc-js";
import { HOUR, MINUTE, SECOND } from "../../src/core/time.ts";
import type { SeriesFamily } from "../../src/sources/source.ts";
import { TIME_MS } from "../../test/support/otlp-requests.ts";
import { Random } from "../outages/random.ts";
import { type Case, type Figure, millisecondsOf } from "./case.ts";
import { CONNECTIONS, confirm, counted, untilQuiet } from "./ingest.ts";
import { freePort, inParallel, nightdesk, type Program, running } from "./program.ts";
import { exportOf, SERVICES, shopSpans } from "./shop.ts";
import { HISTOGRAMS, LINES, logsOf, metricsOf, SERIES } from "./signal-load.ts";
import { SDK_BATCH, SpanLoad } from "./span-load.ts";

/** Telemetry in its other shapes, on default settings. Each rate is of records stored and rolled up. */

/** Sends about so many records. Gives how many it sent, and what their rollups must count if that differs. */
type Send = (records: number, program: Program, grpcPort: number) => Promise<{ sent: number; counts?: number }>;

function atTwoSizes(unit: string, family: SeriesFamily, usual: number, send: Send): Case {
  async function figureOf(records: number): Promise<Figure> {
    const grpcPort = await freePort();
    return running(nightdesk({}, { args: ["--grpc-port", String(grpcPort)] }), async (program) => {
      await untilQuiet(program);
      const before = program.cpuSeconds();
      const { sent, counts = sent } = await send(records, program, grpcPort);
      confirm("Rolled up", await counted(program, family), counts);
      const value = sent / (program.cpuSeconds() - before);
      return { label: `${records.toLocaleString("en")} ${unit}`, value, unit: `${unit} per CPU-second` };
    });
  }
  return { measure: async () => [await figureOf(usual), await figureOf(10 * usual)] };
}

function spansBy(batchSize: number, connections: number, pack?: (body: Buffer) => Buffer): Send {
  return async (spans, program) => {
    const load = new SpanLoad(batchSize);
    const headers = pack && { "content-encoding": "gzip" };
    await load.send(spans, connections, (body) => program.send("/v1/traces", pack?.(body) ?? body, headers));
    return { sent: load.made.spans };
  };
}

const overGrpc: Send = async (spans, _program, port) => {
  const client = new Client(`127.0.0.1:${port}`, credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  const path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
  const same = (bytes: Buffer): Buffer => bytes;
  const post = promisify((body: Buffer, done: (error: unknown) => void) => {
    client.makeUnaryRequest(path, same, same, body, done);
  });
  const load = new SpanLoad();
  await load.send(spans, CONNECTIONS, post).finally(() => client.close());
  return { sent: load.made.spans };
};

const asJson: Send = async (spans, program) => {
  const random = new Random(2, "json");
  let sent = 0;
  while (sent < spans) {
    const scene = [...shopSpans(random, SDK_BATCH / 2, Date.now() - TIME_MS)];
    await Promise.all(
      scene.map(([service, own]) => program.send("/v1/traces", JSON.stringify(exportOf(service, own)))),
    );
    sent += scene.reduce((sum, [, own]) => sum + own.length, 0);
  }
  return { sent };
};

/** Every service reports once in each period, and the last period ends now. */
function periodic(signal: string, make: typeof logsOf, size: number, periodMs: number, counts = size): Send {
  return async (records, program) => {
    const senders = SERVICES.map((service) => make(service, new Random(3, service)));
    const requests = Math.ceil(records / size);
    const timeOf = (index: number): number => start + Math.floor(index / senders.length) * periodMs;
    const start = Date.now() - Math.ceil(requests / senders.length) * periodMs;
    await inParallel(requests, CONNECTIONS, async (index) => {
      await program.send(`/v1/${signal}`, senders[index % senders.length]?.(timeOf(index)));
    });
    return { sent: requests * size, counts: requests * counts };
  };
}

const IDLE_MS = 20 * SECOND;

/** With nothing stored, and then with an hour of the shop's spans. */
const atRest: Case = {
  measure: () =>
    running(nightdesk(), async (program) => {
      async function restart(label: string): Promise<Figure[]> {
        await program.stop();
        const readyMs = await millisecondsOf(async () => program.start(await nightdesk()(program)));
        await untilQuiet(program);
        const started = program.cpuSeconds();
        const idle = await program.cpuSecondsOf(() => sleep(IDLE_MS));
        return [
          { label: `${label}, until ready`, value: readyMs, unit: "ms" },
          { label: `${label}, start-up`, value: started, unit: "CPU-seconds" },
          { label: `${label}, idle`, value: (100 * idle * SECOND) / IDLE_MS, unit: "% of a core" },
          { label: `${label}, idle`, value: program.memoryBytes("now") / 1e6, unit: "MB" },
        ];
      }
      const empty = await restart("Empty");
      let time = Date.now() - HOUR;
      const load = new SpanLoad(SDK_BATCH, () => (time += MINUTE / 3));
      await load.send(2_000_000, CONNECTIONS, (body) => program.send("/v1/traces", body));
      confirm("Rolled up", await counted(program, "steps"), load.made.spans);
      return [...empty, ...(await restart("2,000,000 spans stored"))];
    }),
};

export const SIGNAL_CASES: Readonly<Record<string, Case>> = {
  spans: atTwoSizes("spans", "steps", 200_000, spansBy(SDK_BATCH, CONNECTIONS)),
  "spans-gzip": atTwoSizes("spans", "steps", 50_000, spansBy(SDK_BATCH, CONNECTIONS, gzipSync)),
  "spans-grpc": atTwoSizes("spans", "steps", 50_000, overGrpc),
  "spans-json": atTwoSizes("spans", "steps", 20_000, asJson),
  "spans-tiny": atTwoSizes("spans", "steps", 15_000, spansBy(5, 32)),
  logs: atTwoSizes("lines", "logs", 50_000, periodic("logs", logsOf, LINES, SECOND)),
  metrics: atTwoSizes("points", "metrics", 50_000, periodic("metrics", metricsOf, SERIES, 15 * SECOND, HISTOGRAMS)),
  "at-rest": atRest,
};
