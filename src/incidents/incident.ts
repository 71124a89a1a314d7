import type { ActionOutcome, Proposal } from "../actions/proposal.ts";
import type { Containment } from "../agents/containment/containment.ts";
import type { Approval } from "../approvals/approval.ts";
import type { SubjectRef } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";
import type { Severity, Signal } from "../detect/signal.ts";
import type { Diagnosis } from "../investigate/diagnosis.ts";
import type { Authority } from "../policy/autonomy.ts";
import type { Delay, Resolution, Shadowed, Trigger, Verification } from "./events.ts";
import type { Steering } from "./steering.ts";

/**
 * "escalated" means that Nightdesk has done what it can and a person must take over; it keeps watching.
 * "contained" means that an agent is paused and waits for a person to resume it.
 */
export type Phase =
  "investigating" | "awaiting-approval" | "acting" | "verifying" | "contained" | "escalated" | "resolved";

export interface TrackedSignal extends Signal {
  readonly raisedAt: Instant;
  readonly clearedAt?: Instant;
  /** It stopped firing because its series is gone, and not because it is healthy. */
  readonly lapsed?: boolean;
}

/** One approved action, from its approval to its verdict. */
export interface Attempt {
  readonly approvalId: string;
  readonly proposal: Proposal;
  readonly approvedBy: string;
  /** Set when no person was asked. */
  readonly rule?: Authority;
  readonly approvedAt: Instant;
  readonly expiresAt: Instant;
  readonly startedAt?: Instant;
  readonly finishedAt?: Instant;
  readonly outcome?: ActionOutcome;
  readonly verdict?: Verification["verdict"];
}

/** What a list of incidents shows. Its subject is the present first suspect. */
export interface IncidentSummary extends SubjectRef {
  readonly id: string;
  readonly title: string;
  readonly phase: Phase;
  readonly severity: Severity;
  readonly onsetAt: Instant;
  readonly openedAt: Instant;
  readonly updatedAt: Instant;
  readonly resolvedAt?: Instant;
  readonly resolution?: Resolution;
  readonly acknowledgedBy?: string;
  readonly assignee?: string;
  readonly snoozedUntil?: Instant;
  /** Why an approved action has not started, while one waits. */
  readonly waiting?: string;
}

/** Everything here is derived from the incident's events. */
export interface Incident extends IncidentSummary {
  readonly seq: number;
  readonly signals: readonly TrackedSignal[];
  readonly diagnosis?: Diagnosis;
  /** Oldest first. Only the last can be pending. */
  readonly approvals: readonly Approval[];
  readonly attempts: readonly Attempt[];
  readonly delays: readonly Delay[];
  readonly shadowed?: Shadowed;
  readonly containment: Containment;
  readonly steering: Steering;
  /** The incident that it turned out to be part of. */
  readonly mergedInto?: string;
  /** The latest verdict. */
  readonly verification?: Verification;
  /** Why a person is needed, while one is. */
  readonly escalation?: string;
  /** The investigation under way. Its `round` is the sequence number of its start. */
  readonly investigating?: { readonly round: number; readonly trigger: Trigger };
  /** How many investigations have ended. */
  readonly investigations: number;
  readonly recheckAt?: Instant;
  /** The notes that people redirected it with, oldest first. */
  readonly notes: readonly string[];
  /** Only data from `since` on can prove recovery. Past the deadline the verdict is in, but the watch goes on. */
  readonly watching?: { readonly since: Instant; readonly deadline?: Instant };
}
