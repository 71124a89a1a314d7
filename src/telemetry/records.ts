import type { JsonObject } from "../core/json.ts";
import type { SubjectRef } from "../core/subject.ts";

/** What the OTLP decoders produce and the stores keep. Times are epoch milliseconds, with a fraction. */

export type OtlpSignal = "traces" | "metrics" | "logs";

export interface Resource extends SubjectRef {
  /** `service.version`, or empty. */
  readonly version: string;
  /** Tells replicas apart: `service.instance.id`, else the pod, else host and process. Empty when unknown. */
  readonly instance: string;
}

export type SpanKind = "unspecified" | "internal" | "server" | "client" | "producer" | "consumer";

export interface SpanRecord {
  readonly resource: Resource;
  /** Ids are lower-case hex. */
  readonly traceId: string;
  readonly spanId: string;
  /** Empty for a root. */
  readonly parentId: string;
  /** The operation: method and route where the span has them, else its name with ids masked. */
  readonly name: string;
  readonly kind: SpanKind;
  readonly start: number;
  readonly durationMs: number;
  /** By the span's status, or by its HTTP or RPC code. */
  readonly failed: boolean;
  /** For a failed span: its status message, exception or code. Otherwise empty. */
  readonly error: string;
  /** For a client or producer span: the database, queue or host that it calls. Otherwise empty. */
  readonly peer: string;
  /** All attributes, but only of spans in one of the agent vocabularies. */
  readonly agentAttributes?: JsonObject;
}

export interface LogRecord {
  readonly resource: Resource;
  readonly time: number;
  /** OTLP's 1 to 24, or 0 when unknown. 17 and above is an error. */
  readonly severity: number;
  readonly body: string;
  /** Empty outside a trace. */
  readonly traceId: string;
  readonly spanId: string;
}

/** Either kind of OTLP histogram. `counts[i]` is of values up to `bounds[i]`, and the last of those above. */
export interface Distribution {
  readonly bounds: readonly number[];
  readonly counts: readonly number[];
}

export interface MetricPoint {
  readonly resource: Resource;
  readonly name: string;
  readonly unit: string;
  /** Differs between any two series, by resource, scope, name or attributes. */
  readonly seriesKey: string;
  readonly labels: Readonly<Record<string, string>>;
  /** A level is a gauge or a cumulative sum that may fall. A summary is a histogram with no distribution. */
  readonly kind: "level" | "counter" | "histogram";
  /** Whether the point holds the total since `start`, and not the increase. False for a level. */
  readonly cumulative: boolean;
  /** 0 when absent. */
  readonly start: number;
  readonly time: number;
  /** Of a histogram: its sum, or NaN when it has none. */
  readonly value: number;
  /** Of a histogram: how many values. */
  readonly count?: number;
  readonly distribution?: Distribution;
}

export interface Batch {
  readonly spans: readonly SpanRecord[];
  readonly logs: readonly LogRecord[];
  readonly points: readonly MetricPoint[];
  readonly rejected: Rejected;
}

export interface Rejected {
  readonly count: number;
  /** Why the first was rejected. Empty when none was. */
  readonly reason: string;
  /** Only for a batch that came with an agent's token: the subjects in whose name it spoke. */
  readonly named?: readonly SubjectRef[];
}
