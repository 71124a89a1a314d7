import type { ActionOutcome, Proposal } from "../actions/proposal.ts";
import type { CallsApprovalEvent, ContainmentEvent } from "../agents/containment/containment.ts";
import type { ApprovalEvent } from "../approvals/approval.ts";
import type { Instant } from "../core/time.ts";
import type { Signal } from "../detect/signal.ts";
import type { Diagnosis } from "../investigate/diagnosis.ts";
import type { AttemptRef, Observation } from "../investigate/model/review.ts";
import type { ReadBackEvent } from "../investigate/self-check/verdict.ts";
import type { Entry } from "../state/journal.ts";
import type { FindingApprovalEvent, SteeringEvent } from "./steering.ts";

/** "recovered" followed an action; "healed" needed none. Both were proved on fresh traffic. */
export type Resolution = "recovered" | "healed" | "expected" | "closed" | "merged";

/**
 * Why an investigation began. A recheck looks again once more data has come in. In a review, a model tests
 * the diagnosis of the investigation before it.
 */
export type Trigger = "opened" | "new-signals" | "recheck" | "redirect" | "stale-proposal" | "relapse" | "review";

export interface Verification {
  readonly verdict: "recovered" | "still-failing" | "no-data";
  readonly summary: string;
  readonly evidence: readonly string[];
}

/** A model's work for the incident. Outside a review, such as for a question, it belongs to no attempt. */
export type ModelEvent = Observation & Partial<AttemptRef>;

/** What would have been proposed, but for a rule in shadow mode. */
export interface Shadowed {
  readonly proposal: Proposal;
  readonly rule: string;
  /** Why the same rule, were it automatic, would have asked a person. */
  readonly objection?: string;
}

/** Something approved that waits its turn. */
export interface Delay {
  /** Of its approval, or of the agent's call that it takes back. */
  readonly id: string;
  readonly reason: string;
  /** When its authority expires, and it stops waiting. */
  readonly until: Instant;
}

export type IncidentEvent =
  | { readonly type: "incident.opened"; readonly signals: readonly [Signal, ...Signal[]] }
  | { readonly type: "signals.raised"; readonly signals: readonly Signal[] }
  | { readonly type: "signals.cleared"; readonly keys: readonly string[] }
  /** Their series are gone for good, so they stopped firing with no sign of health. */
  | { readonly type: "signals.lapsed"; readonly keys: readonly string[] }
  | { readonly type: "investigation.started"; readonly trigger: Trigger; readonly note?: string }
  | { readonly type: "investigation.noted"; readonly text: string; readonly evidence: readonly string[] }
  | {
      readonly type: "investigation.finished";
      readonly diagnosis: Diagnosis;
      readonly trigger?: Trigger;
      readonly recheckAt?: Instant;
    }
  | { readonly type: "investigation.failed"; readonly reason: string; readonly recheckAt?: Instant }
  | ModelEvent
  | ReadBackEvent
  | ApprovalEvent
  | CallsApprovalEvent
  | ContainmentEvent
  | FindingApprovalEvent
  | SteeringEvent
  | { readonly type: "autonomy.withheld"; readonly approvalId: string; readonly withheld: string }
  | ({ readonly type: "autonomy.shadowed" } & Shadowed)
  | ({ readonly type: "action.delayed" } & Delay)
  | { readonly type: "action.started"; readonly approvalId: string }
  | { readonly type: "action.finished"; readonly approvalId: string; readonly outcome: ActionOutcome }
  | { readonly type: "verification.started"; readonly since: Instant; readonly deadline: Instant }
  | { readonly type: "verification.finished"; readonly verification: Verification }
  | { readonly type: "incident.escalated"; readonly reason: string }
  | { readonly type: "incident.acknowledged" }
  | { readonly type: "incident.assigned"; readonly assignee: string | null }
  | { readonly type: "incident.snoozed"; readonly until: Instant | null }
  | { readonly type: "incident.resolved"; readonly resolution: Resolution; readonly note?: string };

export type Recorded = Entry<IncidentEvent>;
