import type { Proposal } from "../actions/proposal.ts";
import type { CallsRequest } from "../agents/containment/containment.ts";
import type { HeldCall } from "../agents/guard/held-call.ts";
import { Refusal } from "../core/errors.ts";
import { type Instant, toMs } from "../core/time.ts";
import type { FindingRequest } from "../incidents/steering.ts";
import type { Authority } from "../policy/autonomy.ts";

/** What an incident asks a person to allow. */
export type ApprovalRequest = { readonly kind: "action"; readonly proposal: Proposal };

/** Whatever may be in the inbox. */
export type InboxRequest = ApprovalRequest | CallsRequest | HeldCall | FindingRequest;

export type Verdict = "approved" | "rejected" | "redirected";
export type Lapse = "expired" | "withdrawn";

/** The one record of a question put to a person, whatever it is about. */
export interface Approval<Request extends InboxRequest = ApprovalRequest> {
  readonly id: string;
  /** The journal stream that it belongs to, such as an incident's id. */
  readonly owner: string;
  readonly request: Request;
  /** Of the request. A decision must quote it, which binds the decision to what the person saw. */
  readonly digest: string;
  readonly requestedAt: Instant;
  readonly expiresAt: Instant;
  readonly status: "pending" | Verdict | Lapse;
  readonly settledAt?: Instant;
  readonly settledBy?: string;
  /** Set when a rule approved it, and no person. */
  readonly rule?: Authority;
  /** Why a rule that could have approved it did not. */
  readonly withheld?: string;
  /** Who approved first, where two people had to. */
  readonly after?: readonly string[];
  /** The person's note, or why it lapsed. */
  readonly note?: string;
  /** The calls that the person left out of an undo or a review. */
  readonly except?: readonly string[];
}

export type InboxApproval = Approval<InboxRequest>;

export interface Decision {
  readonly verdict: Verdict;
  readonly digest: string;
  readonly note?: string;
  readonly except?: readonly string[];
  /** Who approved first, where two people had to. */
  readonly after?: readonly string[];
}

export type ApprovalEvent<Request extends InboxRequest = ApprovalRequest> =
  | { readonly type: "approval.requested"; readonly approval: Approval<Request> }
  | {
      readonly type: "approval.settled";
      readonly approvalId: string;
      readonly status: Verdict | Lapse;
      readonly rule?: Authority;
      readonly note?: string;
      readonly except?: readonly string[];
      readonly after?: readonly string[];
    };

type Settled = Extract<ApprovalEvent, { type: "approval.settled" }>;

export function decideApproval(approval: InboxApproval, decision: Decision, now: number): Settled {
  if (approval.status !== "pending") {
    const by = approval.status === "expired" || approval.status === "withdrawn" ? "" : ` by ${approval.settledBy}`;
    throw new Refusal("conflict", `${approval.id} was already ${approval.status}${by} at ${approval.settledAt}.`);
  }
  if (now >= toMs(approval.expiresAt)) {
    throw new Refusal("conflict", `${approval.id} expired at ${approval.expiresAt}.`);
  }
  if (decision.digest !== approval.digest) {
    throw new Refusal("conflict", `The digest is not that of ${approval.id}. Read it again before you decide.`);
  }
  const { verdict: status, note, except, after } = decision;
  const listed = "calls" in approval.request ? approval.request.calls.map(({ id }) => id) : [];
  const stranger = except?.find((id) => !listed.includes(id));
  if (stranger !== undefined) throw new Refusal("invalid", `${approval.id} lists no call ${stranger} to leave out.`);
  return { type: "approval.settled", approvalId: approval.id, status, note, except, after };
}

export function settle<Kind extends InboxApproval>(
  approval: Kind,
  event: Settled & { at: Instant; actor: string },
): Kind {
  return {
    ...approval,
    status: event.status,
    note: event.note,
    except: event.except,
    after: event.after,
    settledAt: event.at,
    settledBy: event.rule ? `the rule "${event.rule.name}"` : event.actor,
    rule: event.rule,
  };
}

export function isProposal(approval: InboxApproval): approval is Approval {
  return approval.request.kind === "action";
}

export function isFinding(approval: InboxApproval): approval is Approval<FindingRequest> {
  return approval.request.kind === "finding";
}

/** For the end of a sentence that says who approved. */
export function afterWhom({ after }: Pick<Decision, "after">): string {
  return after ? ` after ${after.join(" and ")}` : "";
}

/** What is asked, in a few words. */
export function titleOf(request: InboxRequest): string {
  if (request.kind === "call") return `Let ${request.agent.subject} call ${request.tool}`;
  return request.kind === "action" ? request.proposal.title : request.title;
}
