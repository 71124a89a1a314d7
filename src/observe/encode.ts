import { type HrTime, SpanKind, SpanStatusCode, TraceFlags, ValueType } from "@opentelemetry/api";
import { SeverityNumber } from "@opentelemetry/api-logs";
import {
  ProtobufLogsSerializer,
  ProtobufMetricsSerializer,
  ProtobufTraceSerializer,
} from "@opentelemetry/otlp-transformer";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { AggregationTemporality, DataPointType, type MetricData } from "@opentelemetry/sdk-metrics";
import { entryOf } from "../core/maps.ts";
import type { Redact } from "../core/redact.ts";
import { VERSION } from "../core/version.ts";
import type { OtlpSignal } from "../telemetry/records.ts";
import { type Attributes, METRICS, type Measurement, type OwnTelemetry, SELF } from "./records.ts";

const resource = resourceFromAttributes({ "service.name": SELF.subject, "service.namespace": SELF.namespace });
const scope = { name: "nightdesk", version: VERSION };
const BOUNDS_IN_SECONDS = [0.01, 0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600];

function hrTime(ms: number): HrTime {
  return [Math.floor(ms / 1000), Math.floor((ms % 1000) * 1e6)];
}

/** Binary protobuf with delta metrics, which is the one form that every backend takes, Dynatrace included. */
export function encode(
  { spans = [], logs = [], measurements = [] }: Partial<OwnTelemetry>,
  redact: Redact,
): [OtlpSignal, Uint8Array][] {
  const clean = (attributes: Attributes): Attributes =>
    Object.fromEntries(
      Object.entries(attributes).flatMap(([key, value]) =>
        value === undefined ? [] : [[key, typeof value === "string" ? redact(value) : value]],
      ),
    );
  const common = { resource, instrumentationScope: scope, droppedAttributesCount: 0 };
  const context = (traceId: string, spanId: string) => ({ traceId, spanId, traceFlags: TraceFlags.SAMPLED });
  const readableSpans = spans.map(({ traceId, spanId, parentId, name, start, end, error, attributes }) => ({
    ...common,
    name,
    kind: SpanKind.INTERNAL,
    spanContext: () => context(traceId, spanId),
    parentSpanContext: parentId === undefined ? undefined : context(traceId, parentId),
    startTime: hrTime(start),
    endTime: hrTime(end),
    duration: hrTime(end - start),
    status:
      error === undefined ? { code: SpanStatusCode.UNSET } : { code: SpanStatusCode.ERROR, message: redact(error) },
    attributes: clean(attributes),
    links: [],
    events: [],
    ended: true,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  }));
  const readableLogs = logs.map(({ traceId, spanId, time, level, body, attributes }) => ({
    ...common,
    hrTime: hrTime(time),
    hrTimeObserved: hrTime(time),
    spanContext: traceId && spanId ? context(traceId, spanId) : undefined,
    severityText: level,
    severityNumber: SeverityNumber[level],
    body: redact(body),
    attributes: clean(attributes),
  }));
  const metrics = aggregate(measurements.map((one) => ({ ...one, attributes: clean(one.attributes) })));
  const bodies: [OtlpSignal, Uint8Array | undefined | false][] = [
    ["traces", spans.length > 0 && ProtobufTraceSerializer.serializeRequest(readableSpans)],
    ["logs", logs.length > 0 && ProtobufLogsSerializer.serializeRequest(readableLogs)],
    [
      "metrics",
      metrics.length > 0 &&
        ProtobufMetricsSerializer.serializeRequest({ resource, scopeMetrics: [{ scope, metrics }] }),
    ],
  ];
  return bodies.flatMap(([signal, body]) => (body ? [[signal, body]] : []));
}

function aggregate(measurements: readonly Measurement[]): MetricData[] {
  const series = new Map<string, Measurement[]>();
  for (const one of measurements) entryOf(series, JSON.stringify([one.name, one.attributes]), () => []).push(one);
  return [...series.values()].map((all): MetricData => {
    const [{ name, attributes }] = all as [Measurement];
    const [times, values] = [all.map(({ time }) => time), all.map(({ value }) => value)];
    const sum = values.reduce((total, value) => total + value, 0);
    const point = { startTime: hrTime(Math.min(...times) - 1), endTime: hrTime(Math.max(...times)), attributes };
    const metric = {
      descriptor: { name, description: "", unit: METRICS[name].unit, valueType: ValueType.DOUBLE },
      aggregationTemporality: AggregationTemporality.DELTA,
    };
    if (METRICS[name].kind === "counter") {
      return { ...metric, dataPointType: DataPointType.SUM, isMonotonic: true, dataPoints: [{ ...point, value: sum }] };
    }
    const counts = [...BOUNDS_IN_SECONDS, Infinity].map(
      (bound, index) =>
        values.filter((value) => value <= bound && value > (BOUNDS_IN_SECONDS[index - 1] ?? -Infinity)).length,
    );
    const spread = { sum, count: values.length, min: Math.min(...values), max: Math.max(...values) };
    const value = { ...spread, buckets: { boundaries: BOUNDS_IN_SECONDS, counts } };
    return { ...metric, dataPointType: DataPointType.HISTOGRAM, dataPoints: [{ ...point, value }] };
  });
}
