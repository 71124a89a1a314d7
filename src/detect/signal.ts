import type { Conduct } from "../agents/conduct/conduct.ts";
import type { AlertFacts } from "../alerts/alert.ts";
import type { SubjectRef } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";
import type { MetricSeries, SeriesRef } from "../sources/source.ts";

/** Low is an anomaly that users do not feel. It opens an incident and pages no one. */
export type Severity = "low" | "high" | "critical";

export const SEVERITIES: readonly Severity[] = ["low", "high", "critical"];

export type SignalKind = "errors" | "latency" | "traffic" | "silence" | "resource" | "behaviour" | "objective";

/** What is read off a series. Shares run from 0 to 1, times are milliseconds, and a rate is requests a second. */
export type Measure =
  | "error-share"
  /** The geometric mean: `exp(logMean)`. */
  | "latency"
  /** `p95Ms`. */
  | "tail-latency"
  /** The caller's span minus the callee's: `exp(gapLogMean)`. */
  | "gap"
  | "rate"
  /** 1 when the subject sent anything at all, and otherwise 0. */
  | "presence"
  /** Spans that lack a child which they usually have. */
  | "skipped-share"
  | "error-log-share"
  /** A metric's `value`, in its own unit. */
  | "value"
  | "restarts"
  /** Requests that miss an objective. */
  | "burn";

/** All that is needed to measure one thing again. An empty series name stands for the subject's whole family. */
export interface Target {
  readonly measure: Measure;
  readonly series: SeriesRef;
  /** For calls: the subject at the other end. */
  readonly callee?: SubjectRef;
  /** `msPerUnit` is for a latency, and is a guess where the metric names no unit. */
  readonly metric?: Pick<MetricSeries, "kind" | "unit"> & { readonly msPerUnit?: number };
  readonly objective?: Burn;
}

/** An objective's error budget, spent at `rate` times the pace that would last its period, for `windowMs`. */
export interface Burn {
  readonly target: number;
  readonly latencyMs?: number;
  readonly rate: number;
  readonly windowMs: number;
}

/** Beyond `limit`, seen from `normal`, a level is wrong. */
export interface Baseline {
  readonly normal: number;
  readonly limit: number;
}

/** What a detector saw when it fired. The baseline stays as it was then, for as long as the signal fires. */
export interface Breach extends Baseline, Target {
  readonly level: number;
  /** The end of the bucket that fired. */
  readonly firedAt: Instant;
}

/** One thing that is wrong with one subject. Its severity can rise while it fires. */
export interface Signal extends SubjectRef {
  /** The same for as long as the same thing is wrong, across restarts too. */
  readonly key: string;
  readonly origin: "detector" | "agents" | "alerts" | "report";
  readonly kind: SignalKind;
  readonly severity: Severity;
  /** When the data first went wrong, which is before the signal fired. */
  readonly onsetAt: Instant;
  /** One sentence, with the numbers. */
  readonly summary: string;
  /** The series that went wrong, where there is one. */
  readonly series?: SeriesRef;
  readonly breach?: Breach;
  /** Present when the origin is "agents". */
  readonly conduct?: Conduct;
  /** What a person wrote, and how it was read. */
  readonly report?: { readonly text: string; readonly reading: string };
  /** Present when the origin is "alerts". */
  readonly alert?: AlertFacts;
  /** The outside source in whose data a detector saw it. */
  readonly source?: string;
  /** It fired before a restart, and its source has not been read since. So it is neither cleared nor raised. */
  readonly unconfirmed?: boolean;
}

/** A signal that an incident holds or held. */
export interface PastSignal extends Signal {
  readonly clearedAt?: Instant;
}

/** Unknown is never shown as healthy: a subject is learning or stale instead. */
export type Health = "learning" | "healthy" | "degraded" | "failing" | "stale";

export interface SubjectHealth extends SubjectRef {
  readonly health: Health;
}

/** A person said that a signal's new level is normal. */
export interface Expectation {
  readonly signalKey: string;
  readonly onsetAt: Instant;
  readonly at: Instant;
}

/** Detection as the rest of Nightdesk sees it. */
export interface Detection {
  /** Folds in each bucket that is closed at `now` and that it has not seen. */
  advance(now: number): Promise<void>;
  /** Everything that is wrong at present, worst first. Callers reconcile against it, so nothing is lost by missing a call. */
  firing(): readonly Signal[];
  /** Keys of signals that stopped firing with no healthy data, because their series is gone for good. */
  lapsed(): ReadonlySet<string>;
  health(): readonly SubjectHealth[];
  /** The end of the last bucket folded in. */
  through(): number;
  /** Makes the level since the onset the baseline. Past expectations are given again when state is rebuilt. */
  expect(expectation: Expectation): void;
}
