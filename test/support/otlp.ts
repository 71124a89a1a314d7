import type { OtlpSignal, SpanKind } from "../../src/telemetry/records.ts";
import type { Payload } from "../../src/telemetry/store.ts";

/** Builds OTLP/JSON export requests. Times are epoch milliseconds. */

type Attributes = Readonly<Record<string, string | number | boolean | undefined>>;

export interface TestResource {
  readonly service: string;
  readonly environment?: string;
  readonly namespace?: string;
  readonly version?: string;
  readonly instance?: string;
}

export interface TestSpan extends TestResource {
  /** Small numbers, written out as hex ids. */
  readonly trace: number;
  readonly id: number;
  readonly parent?: number;
  readonly name?: string;
  /** Default: server. */
  readonly kind?: SpanKind;
  readonly start: number;
  readonly ms: number;
  /** Makes it a failed span. */
  readonly error?: string;
  readonly peer?: string;
  readonly attributes?: Attributes;
}

export interface TestLog extends TestResource {
  readonly time: number;
  readonly body: string;
  /** Default: 9, info. */
  readonly severity?: number;
}

export interface TestPoint extends TestResource {
  readonly name: string;
  readonly unit?: string;
  readonly labels?: Attributes;
  /** Default: gauge. With `counts`, the other two make a histogram whose sum is `value`. */
  readonly type?: "gauge" | "delta" | "cumulative";
  readonly start?: number;
  readonly time: number;
  readonly value: number;
  readonly counts?: readonly number[];
  readonly bounds?: readonly number[];
  /** In place of `bounds`: makes the histogram exponential. */
  readonly scale?: number;
}

const KINDS = ["unspecified", "internal", "server", "client", "producer", "consumer"];

export function traceId(trace: number): string {
  return trace.toString(16).padStart(32, "0");
}

export function spanId(id: number): string {
  return id.toString(16).padStart(16, "0");
}

export function traces(...spans: readonly TestSpan[]): Payload {
  const resourceSpans = spans.map((span) => {
    const record = {
      traceId: traceId(span.trace),
      spanId: spanId(span.id),
      parentSpanId: span.parent ? spanId(span.parent) : "",
      name: span.name ?? "work",
      kind: KINDS.indexOf(span.kind ?? "server"),
      startTimeUnixNano: nanos(span.start),
      endTimeUnixNano: nanos(span.start + span.ms),
      status: span.error === undefined ? {} : { code: 2, message: span.error },
      attributes: keyValues({ "server.address": span.peer, ...span.attributes }),
    };
    return { resource: resourceOf(span), scopeSpans: [{ spans: [record] }] };
  });
  return payloadOf("traces", { resourceSpans });
}

export function logs(...lines: readonly TestLog[]): Payload {
  const resourceLogs = lines.map((line) => {
    const record = {
      timeUnixNano: nanos(line.time),
      severityNumber: line.severity ?? 9,
      body: { stringValue: line.body },
    };
    return { resource: resourceOf(line), scopeLogs: [{ logRecords: [record] }] };
  });
  return payloadOf("logs", { resourceLogs });
}

export function metrics(...points: readonly TestPoint[]): Payload {
  const resourceMetrics = points.map((point) => ({
    resource: resourceOf(point),
    scopeMetrics: [{ metrics: [{ name: point.name, unit: point.unit, ...dataOf(point) }] }],
  }));
  return payloadOf("metrics", { resourceMetrics });
}

function dataOf({ type = "gauge", start = 0, time, labels = {}, value, counts, bounds, scale }: TestPoint): object {
  const point = { startTimeUnixNano: nanos(start), timeUnixNano: nanos(time), attributes: keyValues(labels) };
  if (type === "gauge") return { gauge: { dataPoints: [{ ...point, asDouble: value }] } };
  const aggregationTemporality = type === "delta" ? 1 : 2;
  if (!counts)
    return { sum: { aggregationTemporality, isMonotonic: true, dataPoints: [{ ...point, asDouble: value }] } };
  const totals = { ...point, sum: value, count: counts.reduce((sum, count) => sum + count, 0) };
  if (bounds) {
    return {
      histogram: { aggregationTemporality, dataPoints: [{ ...totals, explicitBounds: bounds, bucketCounts: counts }] },
    };
  }
  return {
    exponentialHistogram: {
      aggregationTemporality,
      dataPoints: [{ ...totals, scale, positive: { bucketCounts: counts } }],
    },
  };
}

function resourceOf({ service, environment, namespace, version, instance }: TestResource): object {
  return {
    attributes: keyValues({
      "service.name": service,
      "deployment.environment.name": environment,
      "service.namespace": namespace,
      "service.version": version,
      "service.instance.id": instance,
    }),
  };
}

function keyValues(attributes: Attributes): object[] {
  return Object.entries(attributes).flatMap(([key, value]): object[] => {
    if (value === undefined) return [];
    if (typeof value === "number")
      return [{ key, value: Number.isInteger(value) ? { intValue: value } : { doubleValue: value } }];
    return [{ key, value: typeof value === "string" ? { stringValue: value } : { boolValue: value } }];
  });
}

function nanos(ms: number): string {
  return String(BigInt(Math.round(ms * 1000)) * 1000n);
}

function payloadOf(signal: OtlpSignal, request: object): Payload {
  return {
    signal,
    encoding: "json",
    gzip: false,
    body: new TextEncoder().encode(JSON.stringify(request)),
    authenticated: true,
  };
}
