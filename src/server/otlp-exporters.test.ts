import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { OTLPLogExporter as GrpcLogs } from "@opentelemetry/exporter-logs-otlp-grpc";
import { OTLPLogExporter as JsonLogs } from "@opentelemetry/exporter-logs-otlp-http";
import { OTLPLogExporter as ProtoLogs } from "@opentelemetry/exporter-logs-otlp-proto";
import { OTLPMetricExporter as GrpcMetrics } from "@opentelemetry/exporter-metrics-otlp-grpc";
import { OTLPMetricExporter as JsonMetrics } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtoMetrics } from "@opentelemetry/exporter-metrics-otlp-proto";
import { OTLPTraceExporter as GrpcTraces } from "@opentelemetry/exporter-trace-otlp-grpc";
import { OTLPTraceExporter as JsonTraces } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtoTraces } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { LoggerProvider, SimpleLogRecordProcessor } from "@opentelemetry/sdk-logs";
import { AggregationType, MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import Fastify from "fastify";
import { afterAll, expect, test } from "vitest";
import { HOUR } from "../core/time.ts";
import { openTelemetryStore } from "../telemetry/duckdb/open.ts";
import { decodePayload } from "../telemetry/otlp/decode.ts";
import { Gate } from "./limits/gate.ts";
import { startOtlpGrpc } from "./otlp-grpc.ts";
import { otlpHttp } from "./otlp-http.ts";

const store = await openTelemetryStore({});
const points = [];
function ingest(payload) {
  points.push(...decodePayload(payload).points);
  return store.ingest(payload);
}

const options = { store: { ingest }, gate: new Gate(), authorise: async () => ({ authenticated: false }) };
const app = Fastify({ forceCloseConnections: true }).register(otlpHttp, options);
const httpUrl = await app.listen({ host: "127.0.0.1", port: 0 });
const grpc = await startOtlpGrpc({ ...options, host: "127.0.0.1", port: 0 });
afterAll(async () => {
  await Promise.all([app.close(), grpc.close()]);
  await store.close();
});

const EXPORTERS = {
  protobuf: [ProtoTraces, ProtoMetrics, ProtoLogs],
  json: [JsonTraces, JsonMetrics, JsonLogs],
  grpc: [GrpcTraces, GrpcMetrics, GrpcLogs],
};

async function exportAll(protocol, compression, subject) {
  const [Traces, Metrics, Logs] = EXPORTERS[protocol];
  const to = (signal) => ({
    url: protocol === "grpc" ? `http://127.0.0.1:${grpc.port}` : `${httpUrl}/v1/${signal}`,
    compression,
    timeoutMillis: 30_000,
  });
  const resource = resourceFromAttributes({ "service.name": subject, "deployment.environment.name": "prod" });
  const tracing = new NodeTracerProvider({
    resource,
    spanProcessors: [new SimpleSpanProcessor(new Traces(to("traces")))],
  });
  const logging = new LoggerProvider({
    resource,
    processors: [new SimpleLogRecordProcessor({ exporter: new Logs(to("logs")) })],
  });
  const metering = new MeterProvider({
    resource,
    readers: [new PeriodicExportingMetricReader({ exporter: new Metrics(to("metrics")) })],
    views: [
      { instrumentName: "size", aggregation: { type: AggregationType.EXPONENTIAL_HISTOGRAM, options: { maxSize: 2 } } },
    ],
  });

  const attributes = { "http.request.method": "POST", "http.route": "/orders" };
  const span = tracing.getTracer("test").startSpan("POST", { kind: SpanKind.SERVER, attributes });
  span.recordException(new TypeError("no stock"));
  span.setStatus({ code: SpanStatusCode.ERROR }).end();
  logging.getLogger("test").emit({ severityText: "ERROR", body: { order: 7 } });
  const meter = metering.getMeter("test");
  meter.createGauge("heat").record(0.5, { room: "a" });
  meter.createCounter("sales", { valueType: 0 }).add(3);
  meter.createHistogram("wait", { unit: "s", advice: { explicitBucketBoundaries: [1, 2] } }).record(1.5);
  const size = meter.createHistogram("size");
  for (const value of [0, 0.2, 0.3, 0.45]) size.record(value);

  await Promise.all([tracing.forceFlush(), logging.forceFlush()]);
  await Promise.all([tracing.shutdown(), logging.shutdown(), metering.shutdown()]);
  return span.spanContext();
}

test.each(Object.keys(EXPORTERS).flatMap((protocol) => ["none", "gzip"].map((compression) => [protocol, compression])))(
  "the official %s exporters are understood, with compression %s",
  async (protocol, compression) => {
    const subject = { subject: `${protocol}-${compression}`, environment: "prod", namespace: "" };
    const { traceId, spanId } = await exportAll(protocol, compression, subject.subject);

    const query = { from: Date.now() - HOUR, to: Date.now() + HOUR, subject, order: "oldest", limit: 10 };
    expect((await store.spans(query)).items).toMatchObject([
      { traceId, spanId, name: "POST /orders", kind: "server", failed: true, error: "TypeError: no stock" },
    ]);
    expect((await store.logs(query)).items).toMatchObject([{ severity: 17, body: '{"order":7}' }]);
    const sent = points.filter(({ resource }) => resource.subject === subject.subject);
    expect(sent.sort((a, b) => a.name.localeCompare(b.name))).toMatchObject([
      { name: "heat", kind: "level", value: 0.5, labels: { room: "a" } },
      { name: "sales", kind: "counter", cumulative: true, value: 3 },
      { name: "size", count: 4, distribution: { bounds: [0, 0.125, 0.25, 0.5], counts: [1, 0, 1, 2, 0] } },
      { name: "wait", unit: "s", count: 1, value: 1.5, distribution: { bounds: [1, 2], counts: [0, 1, 0] } },
    ]);
    const { items } = await store.series({ ...query, families: ["metrics"], subjects: [subject], name: "heat" });
    expect(items).toMatchObject([{ detail: "room=a", values: { value: [0.5] } }]);
  },
);
