import type { SubjectRef } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";
import type { SeriesRef } from "../sources/source.ts";

/** Low is an anomaly that users do not feel. It opens an incident and pages no one. */
export type Severity = "low" | "high" | "critical";

export const SEVERITIES: readonly Severity[] = ["low", "high", "critical"];

export type SignalKind = "errors" | "latency" | "traffic" | "silence" | "resource" | "behaviour" | "objective";

/** One thing that is wrong with one subject. */
export interface Signal extends SubjectRef {
  /** The same for as long as the same thing is wrong, across restarts too. */
  readonly key: string;
  readonly origin: "detector";
  readonly kind: SignalKind;
  readonly severity: Severity;
  /** When the data first went wrong, which is before the signal fired. */
  readonly onsetAt: Instant;
  /** One sentence, with the numbers. */
  readonly summary: string;
  /** The series that went wrong, where there is one. */
  readonly series?: SeriesRef;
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
  /** Everything that is wrong at present. Callers reconcile against it, so nothing is lost by missing a call. */
  firing(): readonly Signal[];
  health(): readonly SubjectHealth[];
  /** The end of the last bucket folded in. */
  through(): number;
  /** Makes the level since the onset the baseline. Past expectations are given again when state is rebuilt. */
  expect(expectation: Expectation): void;
}
