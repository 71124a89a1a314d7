import type { ActionOutcome } from "../actions/proposal.ts";
import type { ApprovalEvent } from "../approvals/approval.ts";
import type { Instant } from "../core/time.ts";
import type { Signal } from "../detect/signal.ts";
import type { Diagnosis } from "../investigate/diagnosis.ts";

/** "recovered" followed an action; "healed" needed none. Both were proved on fresh traffic. */
export type Resolution = "recovered" | "healed" | "expected" | "closed" | "merged";

export interface Verification {
  readonly verdict: "recovered" | "still-failing" | "no-data";
  readonly summary: string;
  readonly evidence: readonly string[];
}

export type IncidentEvent =
  | { readonly type: "incident.opened"; readonly signals: readonly [Signal, ...Signal[]] }
  | { readonly type: "signals.raised"; readonly signals: readonly Signal[] }
  | { readonly type: "signals.cleared"; readonly keys: readonly string[] }
  | { readonly type: "investigation.started"; readonly reason: string; readonly note?: string }
  | { readonly type: "investigation.noted"; readonly text: string; readonly evidence: readonly string[] }
  | { readonly type: "investigation.finished"; readonly diagnosis: Diagnosis }
  | ApprovalEvent
  | { readonly type: "action.started"; readonly approvalId: string }
  | { readonly type: "action.finished"; readonly approvalId: string; readonly outcome: ActionOutcome }
  | { readonly type: "verification.started"; readonly since: Instant; readonly deadline: Instant }
  | { readonly type: "verification.finished"; readonly verification: Verification }
  | { readonly type: "incident.escalated"; readonly reason: string }
  | { readonly type: "incident.acknowledged" }
  | { readonly type: "incident.assigned"; readonly assignee: string | null }
  | { readonly type: "incident.snoozed"; readonly until: Instant | null }
  | { readonly type: "incident.resolved"; readonly resolution: Resolution; readonly note?: string };

/** An event as the journal holds it. */
export type Recorded<Event = IncidentEvent> = Event & {
  /** Rises with each commit across all streams, so it serves as a cursor. */
  readonly position: number;
  readonly stream: string;
  readonly seq: number;
  readonly at: Instant;
  /** A person's name, or "nightdesk". */
  readonly actor: string;
};

export const NIGHTDESK = "nightdesk";
