import type { ActionOutcome } from "../../actions/proposal.ts";
import { type Approval, type ApprovalEvent, settle } from "../../approvals/approval.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Money } from "../../core/money.ts";
import { type SubjectRef, sameSubject } from "../../core/subject.ts";
import type { Instant } from "../../core/time.ts";
import type { Stamp } from "../../state/journal.ts";
import type { Tally } from "./exposure.ts";

/**
 * "loose": it goes on, and the summary says why it is not paused. "pausing": paused, with no proof yet that it stopped.
 * "leaking": paused, and still acting past the guard. "watched": free again, and not yet seen to behave.
 */
export type Standing = "loose" | "pausing" | "stopped" | "leaking" | "watched" | "recovered";

export interface AccusedAgent extends SubjectRef {
  readonly standing: Standing;
  readonly summary: string;
  /** When a person was last seen to have resumed it. */
  readonly resumedAt?: Instant;
  /** Its suspect calls that the guard stopped. */
  readonly prevented?: Tally;
}

/** A call that a signal accuses, and that took effect or may have. */
export interface SuspectCall {
  /** Its id in the ledger. */
  readonly id: string;
  readonly agent: SubjectRef;
  readonly tool: string;
  readonly args?: JsonObject;
  readonly at: Instant;
  readonly value?: Money;
  readonly authenticated: boolean;
  /** Absent when it cannot be undone. `digest` binds an approval to the request that would be sent. */
  readonly undo?: { readonly preview: string; readonly digest: string };
  /** What a person should know before deciding, such as why it cannot be undone. */
  readonly caution?: string;
}

/** "kept": a person said that it may stand. "lost": a person saw that it cannot be taken back. */
export type Fate = "queued" | "undoing" | "undone" | "failed" | "unknown" | "kept" | "lost" | "unanswered";

export interface TrackedCall extends SuspectCall {
  /** Absent until someone has decided. */
  readonly fate?: Fate;
  /** Who or what allowed its undo, and until when. */
  readonly authority?: { readonly by: string; readonly automatic: boolean; readonly until: Instant };
  /** How its last undo ended. */
  readonly ending?: ActionOutcome["kind"];
  readonly finishedAt?: Instant;
  readonly detail?: string;
}

/** Undo asks to take calls back. Review shows those that cannot be. Both list the newest first. */
export interface CallsRequest {
  readonly kind: "undo" | "review";
  readonly title: string;
  readonly calls: readonly SuspectCall[];
}

/** The agents' side of an incident. It runs beside the search for a fix, and is derived from the same events. */
export interface Containment {
  readonly agents: readonly AccusedAgent[];
  /** Newest first. */
  readonly calls: readonly TrackedCall[];
  readonly approvals: readonly Approval<CallsRequest>[];
}

export type ContainmentEvent =
  | { readonly type: "containment.paused"; readonly agent: SubjectRef; readonly reason: string }
  | {
      readonly type: "containment.standing";
      readonly agent: SubjectRef;
      readonly standing: Standing;
      readonly summary: string;
    }
  | { readonly type: "containment.suspected"; readonly calls: readonly SuspectCall[] }
  | { readonly type: "containment.prevented"; readonly agent: SubjectRef; readonly prevented: Tally }
  | {
      readonly type: "undo.authorised";
      readonly callIds: readonly string[];
      readonly rule: string;
      readonly until: Instant;
    }
  | { readonly type: "undo.started"; readonly callId: string }
  | { readonly type: "undo.finished"; readonly callId: string; readonly outcome: ActionOutcome };

export type CallsApprovalEvent = ApprovalEvent<CallsRequest>;

export const UNCONTAINED: Containment = { agents: [], calls: [], approvals: [] };

const FATES_OF_OUTCOMES = { done: "undone", failed: "failed", refused: "failed", unknown: "unknown" } as const;

export function isPaused({ standing }: Pick<AccusedAgent, "standing">): boolean {
  return standing === "pausing" || standing === "stopped" || standing === "leaking";
}

export function accused({ agents }: Containment, agent: SubjectRef): AccusedAgent | undefined {
  return agents.find((one) => sameSubject(one, agent));
}

export function pendingAsks({ approvals }: Containment): Approval<CallsRequest>[] {
  return approvals.filter(({ status }) => status === "pending");
}

/** One whose outcome is missing comes before any other, and then the newest. */
export function nextUndo({ calls }: Containment): TrackedCall | undefined {
  return calls.find(({ fate }) => fate === "undoing") ?? calls.find(({ fate }) => fate === "queued");
}

/** Every agent behaves again, and nothing is left to decide or to undo. */
export function isSettled(containment: Containment): boolean {
  const isClosed = ({ fate }: TrackedCall): boolean => fate === "undone" || fate === "kept" || fate === "lost";
  return containment.agents.every(({ standing }) => standing === "recovered") && containment.calls.every(isClosed);
}

/** Pure, and total. */
export function evolveContainment(
  before: Containment,
  event: (ContainmentEvent | CallsApprovalEvent) & Stamp,
): Containment {
  switch (event.type) {
    case "containment.paused":
      return before;
    case "containment.standing": {
      const { agent, standing, summary } = event;
      const known = accused(before, agent);
      const resumedAt = known && isPaused(known) && !isPaused(event) ? event.at : known?.resumedAt;
      const others = before.agents.filter((one) => one !== known);
      return { ...before, agents: [...others, { ...known, ...agent, standing, summary, resumedAt }] };
    }
    case "containment.prevented": {
      const { agent, prevented } = event;
      return { ...before, agents: before.agents.map((one) => (sameSubject(one, agent) ? { ...one, prevented } : one)) };
    }
    case "containment.suspected":
      return { ...before, calls: [...event.calls, ...before.calls].sort((a, b) => b.at.localeCompare(a.at)) };
    case "approval.requested":
      return { ...before, approvals: [...before.approvals, event.approval] };
    case "approval.settled":
      return onSettled(before, event);
    case "undo.authorised": {
      const authority = { by: event.rule, automatic: true, until: event.until };
      return changeCalls(before, event.callIds, { fate: "queued", authority });
    }
    case "undo.started":
      return changeCalls(before, [event.callId], { fate: "undoing" });
    case "undo.finished": {
      const { kind, detail } = event.outcome;
      return changeCalls(before, [event.callId], {
        fate: FATES_OF_OUTCOMES[kind],
        ending: kind,
        detail,
        finishedAt: event.at,
      });
    }
  }
}

/** After a redirect, people are asked again about what nobody answered and what certainly was not undone. */
export function reopen(containment: Containment): Containment {
  const calls = containment.calls.map((call): TrackedCall => {
    if (call.fate !== "unanswered" && call.fate !== "failed") return call;
    // An undo that may have taken effect goes back to review, and is never offered again.
    return { ...call, fate: call.ending === "unknown" ? "unknown" : undefined };
  });
  return { ...containment, calls };
}

function onSettled(before: Containment, event: CallsApprovalEvent & Stamp & { type: "approval.settled" }): Containment {
  const approval = before.approvals.find(({ id }) => id === event.approvalId);
  if (!approval) return before;
  const after = { ...before, approvals: before.approvals.map((one) => (one === approval ? settle(one, event) : one)) };
  const ids = approval.request.calls.map(({ id }) => id);
  if (event.status === "rejected") return changeCalls(after, ids, { fate: "kept" });
  if (event.status === "expired") return changeCalls(after, ids, { fate: "unanswered" });
  if (event.status !== "approved") return after;
  const authority = { by: event.actor, automatic: false, until: approval.expiresAt };
  const approved =
    approval.request.kind === "undo" ? ({ fate: "queued", authority } as const) : ({ fate: "lost" } as const);
  const chosen = ids.filter((id) => !event.except?.includes(id));
  return changeCalls(changeCalls(after, chosen, approved), event.except ?? [], { fate: "kept" });
}

function changeCalls(containment: Containment, ids: readonly string[], change: Partial<TrackedCall>): Containment {
  const chosen = new Set(ids);
  return {
    ...containment,
    calls: containment.calls.map((call) => (chosen.has(call.id) ? { ...call, ...change } : call)),
  };
}
