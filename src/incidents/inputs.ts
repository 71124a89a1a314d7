import type { ActionOutcome, Proposal } from "../actions/proposal.ts";
import type { Decision } from "../approvals/approval.ts";
import type { Signal } from "../detect/signal.ts";
import type { Diagnosis } from "../investigate/diagnosis.ts";
import type { ReadBackEvent } from "../investigate/self-check/verdict.ts";
import type { ContainmentReport } from "./containing.ts";
import type { ModelEvent, Verification } from "./events.ts";
import type { SteeringCommand, SteeringReport } from "./steered.ts";

/** What a person can ask of an incident. One that does not fit its state is refused, with the reason. */
export type Command =
  | SteeringCommand
  | { readonly kind: "decide"; readonly approvalId: string; readonly decision: Decision }
  | { readonly kind: "redirect"; readonly note: string }
  | { readonly kind: "acknowledge" }
  | { readonly kind: "assign"; readonly assignee: string | null }
  | { readonly kind: "snooze"; readonly forMs: number | null }
  | { readonly kind: "close"; readonly resolution: "closed" | "expected"; readonly note?: string };

export type Plan = { readonly proposal: Proposal } | { readonly proposal?: undefined; readonly reason: string };

/** What detection, timers and steps report. One that comes late or twice changes nothing. */
export type Report =
  | ContainmentReport
  | SteeringReport
  | {
      readonly kind: "signals";
      readonly raised?: readonly Signal[];
      readonly cleared?: readonly string[];
      readonly lapsed?: readonly string[];
    }
  | { readonly kind: "merged"; readonly into: string }
  | { readonly kind: "timer" }
  | { readonly kind: "noted"; readonly round: number; readonly text: string; readonly evidence: readonly string[] }
  | {
      readonly kind: "investigated";
      readonly round: number;
      readonly diagnosis: Diagnosis;
      readonly plan: Plan;
      /** Whether a model is to test it next. */
      readonly wantsReview?: boolean;
    }
  /** Recorded however late it comes, because it was paid for. */
  | { readonly kind: "observed"; readonly event: ModelEvent | ReadBackEvent }
  | { readonly kind: "investigation-failed"; readonly round: number; readonly reason: string }
  | { readonly kind: "action-starting"; readonly approvalId: string }
  | { readonly kind: "action-finished"; readonly approvalId: string; readonly outcome: ActionOutcome }
  | {
      readonly kind: "verified";
      /** The start of the watch that it judged. */
      readonly since: string;
      readonly verification: Verification;
      readonly undo?: Proposal;
    };

export type Input = Command | Report;
