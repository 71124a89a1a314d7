import type { AgentScope } from "../agents/scope.ts";
import type { Change, Source } from "../sources/source.ts";
import type { OtlpSignal, Rejected, SpanRecord } from "./records.ts";

export interface Sender {
  /** Whether it had a credential that speaks for any subject. Nothing automatic is ever done on data with none. */
  readonly authenticated: boolean;
  /** Set when it had an agent's token, which speaks for that agent alone. */
  readonly speaksFor?: AgentScope;
}

/** An OTLP export request as it came off the wire. */
export interface Payload extends Sender {
  /** Left out for a line of a file, which may hold any signal. */
  readonly signal?: OtlpSignal;
  readonly encoding: "protobuf" | "json";
  readonly gzip: boolean;
  readonly body: Uint8Array;
  /** The same for all payloads of one sender. Lanes take turns, so that a flood holds up only its own. */
  readonly lane?: number;
}

/** A span in one of the agent vocabularies, kept whole. */
export interface AgentSpan extends SpanRecord, Sender {
  /** Rises in the order of storing, and is never used twice. */
  readonly position: number;
}

/** A record matches if it is in one of the traces, or if its text holds one of the values as `patternOf` finds them. */
export interface Erasure {
  readonly values: readonly string[];
  readonly traceIds: readonly string[];
  /** Only count. */
  readonly dryRun: boolean;
}

export interface TelemetryStore extends Source {
  /** Made when the store is created. Positions of agent spans mean nothing in a store with another id. */
  readonly id: string;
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
  /** Gives how many records match. Once it resolves, their text is in none of the store's files. */
  erase(erasure: Erasure): Promise<number>;
  /** Writes a copy of one moment. Absent where the database has tools of its own. */
  backup?(file: string): Promise<void>;
  close(): Promise<void>;
}
