import type { EntryQuery, LedgerEntry, UsageEntry } from "../agents/ledger/entry.ts";
import type { SubjectRef } from "../core/subject.ts";
import type { Window } from "../core/time.ts";
import type { SpanKind } from "../telemetry/records.ts";

/**
 * Where detection, ranking and verification get their data. A source fetches and normalises; it never scores.
 * A query that fails throws, so it is never taken for an empty one. Times are epoch milliseconds.
 */
export interface Source {
  subjects(window: Window): Promise<Reading<SubjectInfo>>;
  series(query: SeriesQuery): Promise<Reading<Series>>;
  edges(window: Window): Promise<Reading<Edge>>;
  spans(query: SpanQuery): Promise<Reading<Span>>;
  logs(query: LogQuery): Promise<Reading<LogLine>>;
  changes(query: ChangeQuery): Promise<Reading<Change>>;
  /** Newest first. `withAgents` adds it to any source. */
  toolCalls?(query: EntryQuery): Promise<Reading<LedgerEntry>>;
  modelCalls?(query: Omit<EntryQuery, "tool">): Promise<Reading<UsageEntry>>;
}

/** A read that failed, with what the vendor was asked. */
export class FailedQuery extends Error {
  query?: string;
}

export function queriesIn(error: unknown): string[] {
  return error instanceof FailedQuery && error.query ? [error.query] : [];
}

export interface Reading<Item> {
  readonly items: readonly Item[];
  /** The width of a bucket, or 0 for single records. */
  readonly resolutionMs: number;
  /** Data from this time on may still be on its way. */
  readonly completeThrough: number;
  /** Whether a limit or a failure cut the items short. */
  readonly truncated: boolean;
  /** What vendors were asked, for a person to run again. */
  readonly queries?: readonly string[];
  /** A sentence for each of several sources that could not be read. With any, no items does not mean "none". */
  readonly failures?: readonly string[];
}

export interface SubjectInfo extends SubjectRef {
  /** A dependency sends nothing itself, and is seen only in its callers' client spans. */
  readonly kind: "service" | "agent" | "dependency";
  readonly version: string;
  readonly firstSeen: number;
  readonly lastSeen: number;
}

export interface Edge {
  readonly caller: SubjectRef;
  readonly callee: SubjectRef;
  /** 0 for an edge that was declared and not observed. */
  readonly calls: number;
  readonly errors: number;
}

export interface SeriesQuery extends Window {
  /** Rounded up to a whole number of the source's buckets. Steps are aligned to the epoch. Default: one bucket. */
  readonly stepMs?: number;
  readonly families?: readonly SeriesFamily[];
  readonly subjects?: readonly SubjectRef[];
  readonly name?: string;
  readonly detail?: string;
}

/** A value for each of a series' `times`. Null is a gap, never zero. */
export type Column = readonly (number | null)[];

/** What tells one series from all others. */
export interface SeriesRef extends SubjectRef {
  readonly family: SeriesFamily;
  readonly name: string;
  readonly detail: string;
}

interface SeriesOf<Family extends string, Measure extends string> extends SubjectRef {
  readonly family: Family;
  readonly name: string;
  readonly detail: string;
  /** The start of each step that has data, ascending. Steps with none are left out. */
  readonly times: readonly number[];
  readonly values: Readonly<Record<Measure, Column>>;
  /** What to ask a vendor for it, since evidence may keep one series out of a wide reading. */
  readonly query?: string;
}

/**
 * `logMean` and `logSd` are of ln(milliseconds), and stay exact when buckets are merged.
 * Percentiles of merged buckets are means weighted by count.
 */
type Timing = "meanMs" | "p50Ms" | "p95Ms" | "logMean" | "logSd";

/**
 * Requests that a subject served, by when they ended. `name` is the operation; `detail` is empty.
 * A request is a server or consumer span or, for a span with no kind, a root or a child of another subject's span.
 * A dependency's requests are its callers' client spans.
 * `ownErrors` failed with no failed call to another subject below. Self time excludes waiting for other subjects.
 */
export type RequestSeries = SeriesOf<
  "requests",
  "count" | "errors" | "ownErrors" | Timing | "selfMeanMs" | "selfP50Ms" | "selfLogMean" | "selfLogSd"
>;

/**
 * Calls from the subject to `callee`, as the caller timed them. `name` is the callee's operation and `detail` its name.
 * The gap is the caller's span minus the callee's: null for a dependency. `unanswered` calls have no callee span.
 */
export interface CallSeries
  extends SeriesOf<"calls", "count" | "errors" | "unanswered" | Timing | "gapP50Ms" | "gapLogMean" | "gapLogSd"> {
  readonly callee: SubjectRef;
}

/**
 * What the subject's spans called `name` went on to do. With an empty `detail`, `count` is how many such spans there
 * were; otherwise it is how many of them had at least one child span called `detail`.
 */
export type StepSeries = SeriesOf<"steps", "count">;

/** Log lines of one template, which is `name`. `detail` is the level: "error", "warn" or "info". */
export type LogSeries = SeriesOf<"logs", "count">;

/**
 * One metric, across the subject's instances. `detail` is its labels, as sorted `key=value` pairs joined by commas.
 * A level's `value` is the mean over instances, a counter's is its increase per second, and a histogram's is its mean.
 * `max` is the highest instance's value. Only a histogram has `count` and `p95`.
 */
export interface MetricSeries extends SeriesOf<"metrics", "value" | "max" | "count" | "p95"> {
  readonly kind: "level" | "counter" | "histogram";
  readonly unit: string;
}

export type Series = RequestSeries | CallSeries | StepSeries | LogSeries | MetricSeries;
export type SeriesFamily = Series["family"];

export interface SpanQuery extends Window {
  readonly subject?: SubjectRef;
  readonly name?: string;
  readonly traceId?: string;
  readonly failedOnly?: boolean;
  readonly order: "oldest" | "newest" | "slowest";
  readonly limit: number;
}

export interface Span extends SubjectRef {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentId: string;
  readonly name: string;
  readonly kind: SpanKind;
  readonly start: number;
  readonly durationMs: number;
  readonly failed: boolean;
  readonly error: string;
  readonly peer: string;
  readonly version: string;
}

/** Newest first. */
export interface LogQuery extends Window {
  readonly subject?: SubjectRef;
  readonly template?: string;
  readonly contains?: string;
  readonly minSeverity?: number;
  readonly limit: number;
}

export interface LogLine extends SubjectRef {
  readonly time: number;
  readonly severity: number;
  readonly body: string;
  readonly traceId: string;
}

export interface ChangeQuery extends Window {
  readonly subjects?: readonly SubjectRef[];
}

/** A "version" is a change of `service.version` seen in telemetry. An "event" is a restart or a warning, never a release. */
export interface Change extends SubjectRef {
  readonly kind: "version" | "deployment" | "config" | "event";
  readonly time: number;
  /** Empty when unknown. */
  readonly version: string;
  readonly previousVersion: string;
  readonly description: string;
  readonly query?: string;
}

export function seriesKey(ref: SeriesRef): string {
  return JSON.stringify([ref.environment, ref.namespace, ref.subject, ref.family, ref.name, ref.detail]);
}

/** The same source, with whatever else it offers, but with some of its reads replaced. */
export function overriding<Inner extends Source>(source: Inner, reads: Partial<Source>): Inner {
  return new Proxy(source, {
    get(target, key): unknown {
      const member: unknown = Reflect.get(reads, key) ?? Reflect.get(target, key);
      return typeof member === "function" ? member.bind(target) : member;
    },
  });
}
