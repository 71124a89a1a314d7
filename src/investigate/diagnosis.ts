import { FAILURES } from "../agents/conduct/failures.ts";
import type { SubjectRef } from "../core/subject.ts";
import type { Instant, Window } from "../core/time.ts";
import type { Review } from "./model/review.ts";
import type { SelfCheck } from "./self-check/verdict.ts";

/** What an operator's action can be said to suit. */
export const FAULT_CLASSES = {
  "bad-release": "a new version or configuration went out just before the trouble",
  overload: "more requests arrive than it can serve",
  "resource-leak": "connections, threads, memory or another finite resource ran out",
  "cpu-saturation": "its processor is saturated, with no more traffic than usual",
  "network-delay": "time is lost between it and its callers",
  errors: "requests fail inside it",
  slowdown: "requests spend longer inside it",
  "broken-logic": "it skips work that it normally does",
  outage: "it has stopped answering",
  ...FAILURES,
  unknown: "it behaves unusually, in no known pattern",
} as const;

export type FaultClass = keyof typeof FAULT_CLASSES;

/** One checkable statement. */
export interface Claim extends SubjectRef {
  /** Which kind of finding made it, such as "self-time". */
  readonly finding: string;
  /** One sentence, with its numbers. */
  readonly text: string;
  readonly evidence: readonly [string, ...string[]];
  /** For a claim about a series: the numbers of `text`, as values that can be checked against the evidence. */
  readonly shift?: Shift;
}

/** It is about the series in the claim's first evidence. `recomputeShift` gets its numbers from there again. */
export interface Shift {
  /**
   * A measure of the series, or one that `pointsOf` derives from counts: "errorRate", "ownErrorRate",
   * "unansweredRate", "perSecond", or "share", which is its count for each one of the second evidence's series.
   */
  readonly measure: string;
  /** "ms", "ratio", "/s", or a metric's own unit. */
  readonly unit: string;
  readonly before: number;
  readonly after: number;
  /** Where `before` and `after` were measured. */
  readonly baseline: Window;
  readonly during: Window;
}

export interface Suspect extends SubjectRef {
  /** Orders the suspects of one diagnosis; it means nothing across diagnoses. */
  readonly score: number;
  readonly faultClass: FaultClass;
  readonly claims: readonly Claim[];
}

export interface RuledOut extends SubjectRef {
  readonly reason: string;
  readonly evidence: readonly string[];
}

export type Confidence = "high" | "medium" | "low" | "inconclusive";

export interface Diagnosis {
  readonly confidence: Confidence;
  /** The answer in one or two plain sentences. */
  readonly summary: string;
  /** Of the first suspect. "unknown" when inconclusive. */
  readonly faultClass: FaultClass;
  readonly onsetAt: Instant;
  /** Best first, also when inconclusive. */
  readonly suspects: readonly Suspect[];
  /** What users felt, wherever they felt it. */
  readonly symptoms: readonly Claim[];
  readonly ruledOut: readonly RuledOut[];
  /** Queries that failed or were cut short, so that their silence is not read as health. */
  readonly gaps: readonly string[];
  readonly selfCheck?: SelfCheck;
  /** Missing until a model has tested it. */
  readonly review?: Review;
}
