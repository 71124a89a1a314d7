import type { Change, Source } from "../sources/source.ts";
import type { OtlpSignal, Rejected, SpanRecord } from "./records.ts";

/** An OTLP export request as it came off the wire. */
export interface Payload {
  /** Left out for a line of a file, which may hold any signal. */
  readonly signal?: OtlpSignal;
  readonly encoding: "protobuf" | "json";
  readonly gzip: boolean;
  readonly body: Uint8Array;
  /** Whether it came with a credential. Nothing automatic is ever done on data that did not. */
  readonly authenticated: boolean;
}

/** A span in one of the agent vocabularies, kept whole. */
export interface AgentSpan extends SpanRecord {
  /** Rises in the order of storing, and is never used twice. */
  readonly position: number;
  readonly authenticated: boolean;
}

export interface TelemetryStore extends Source {
  /**
   * Resolves once the records are on disk; the same payload again changes nothing.
   * Throws a `Refusal`: "invalid" if it cannot be decoded, "too-large", or "busy" when a retry may work.
   * A body that fills its `ArrayBuffer` is handed over, and is empty afterwards.
   */
  ingest(payload: Payload): Promise<Rejected>;
  /** The same change again changes nothing. */
  recordChange(change: Change): Promise<void>;
  /** The first and last event times held, or undefined when there are none. */
  extent(): Promise<{ readonly first: number; readonly last: number } | undefined>;
  /** Each distinct span once, by position. Start with 0. */
  agentSpans(afterPosition: number, limit: number): Promise<readonly AgentSpan[]>;
  close(): Promise<void>;
}
