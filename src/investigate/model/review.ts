import { plural } from "../../core/format.ts";
import { subjectKey } from "../../core/subject.ts";
import type { Severity } from "../../detect/signal.ts";
import type { Claim, Confidence, Diagnosis } from "../diagnosis.ts";
import { describeSelfCheck, type SelfCheck } from "../self-check/verdict.ts";
import { describeToolCall, type ToolCall } from "../tool-call.ts";
import { describeCall, type ModelCall } from "./call.ts";

/** What came of a model's test of the computed diagnosis. Only an answer that passed the self-check is kept. */
export type Review = {
  readonly model: string;
  readonly attempts: number;
  /** The computed finding that was tested, as `findingOf` gives it. */
  readonly tested: string;
} & (
  | {
      /** "revised" changed the cause or its class. After "inconclusive" the computed diagnosis stands. */
      readonly outcome: "confirmed" | "revised" | "inconclusive";
      readonly summary: string;
      readonly claims: readonly Claim[];
      readonly severity: Severity;
      readonly confidence: Confidence;
      readonly action?: string;
      readonly selfCheck: SelfCheck;
    }
  | { readonly outcome: "rejected" | "unavailable"; readonly reason: string }
);

/** Which attempt of which investigation. The first attempt is 1, and any later one is a reinvestigation. */
export interface AttemptRef {
  /** The sequence number of the "investigation.started" event. */
  readonly round: number;
  readonly attempt: number;
}

/** A model's work, as it happens. None of it changes an incident's state. */
export type Observation =
  | { readonly type: "attempt.started"; readonly model: string; readonly gaps: readonly string[] }
  | { readonly type: "model.called"; readonly call: ModelCall }
  | { readonly type: "tool.called"; readonly call: ToolCall }
  | { readonly type: "self-check.finished"; readonly check: SelfCheck };

export function findingOf({ confidence, suspects: [first] }: Diagnosis): string {
  return first && confidence !== "inconclusive" ? `${subjectKey(first)} ${first.faultClass}` : "inconclusive";
}

export function actionChosenIn({ review }: Diagnosis): string | undefined {
  return review && "claims" in review ? review.action : undefined;
}

export function describeReview(review: Review): string {
  const { model } = review;
  switch (review.outcome) {
    case "confirmed":
      return `${model} agrees. In its words: ${review.summary}`;
    case "revised":
      return `${model} revised the computed diagnosis. In its words: ${review.summary}`;
    case "inconclusive":
      return `The computed diagnosis stands. ${model} found no cause. In its words: ${review.summary}`;
    case "rejected":
      return `The computed diagnosis stands. ${model} failed the self-check in ${plural(review.attempts, "attempt")}. ${review.reason}`;
    case "unavailable":
      return `The computed diagnosis stands. ${model} gave no answer: ${review.reason}.`;
  }
}

/** How far a diagnosis can be trusted, in a line or two for any view of it. */
export function describeChecks({ selfCheck, review }: Diagnosis): string[] {
  return [...(selfCheck ? [describeSelfCheck(selfCheck)] : []), ...(review ? [describeReview(review)] : [])];
}

export function describeObservation(observation: Observation): string {
  switch (observation.type) {
    case "attempt.started":
      return observation.gaps.length > 0
        ? `Reinvestigating with ${observation.model}, which is told what was missing.`
        : `Asking ${observation.model}.`;
    case "model.called":
      return describeCall(observation.call);
    case "tool.called":
      return describeToolCall(observation.call);
    case "self-check.finished":
      return `The model's answer: ${describeSelfCheck(observation.check)}`;
  }
}
