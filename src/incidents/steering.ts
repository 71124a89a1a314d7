import { type Approval, type ApprovalEvent, settle } from "../approvals/approval.ts";
import type { Instant } from "../core/time.ts";
import type { Claim, Confidence, Diagnosis } from "../investigate/diagnosis.ts";
import { findingOf } from "../investigate/model/review.ts";
import type { Reply } from "../investigate/questions/reply.ts";
import type { Narrative } from "../reports/postmortem/narrative.ts";
import type { Stamp } from "../state/journal.ts";

/** Asks whether a diagnosis is right. Approving it runs nothing. */
export interface FindingRequest {
  readonly kind: "finding";
  readonly title: string;
  /** As `findingOf` gives it. */
  readonly finding: string;
  readonly summary: string;
  readonly confidence: Confidence;
  readonly claims: readonly Claim[];
}

export interface FollowUp extends Stamp {
  /** Counts from 1 in each incident. */
  readonly number: number;
  readonly question: string;
  /** Missing while it is being worked on. */
  readonly reply?: Reply;
}

export type Draft =
  | { readonly status: "requested" }
  | { readonly status: "written"; readonly narrative: Narrative }
  | { readonly status: "failed"; readonly reason: string };

/** What people have made of an incident's finding, and asked about it. */
export interface Steering {
  /** Oldest first. Only an incident that began with a report has any, and only the last can be pending. */
  readonly approvals: readonly Approval<FindingRequest>[];
  readonly accepted?: { readonly finding: string; readonly by: string; readonly at: Instant };
  /** The findings that a person rejected, or redirected from. */
  readonly doubted: readonly string[];
  readonly questions: readonly FollowUp[];
  /** A model's words for the postmortem. */
  readonly draft?: Draft;
}

export type SteeringEvent =
  | { readonly type: "finding.accepted"; readonly finding: string; readonly title: string }
  | { readonly type: "question.asked"; readonly question: string }
  | { readonly type: "question.answered"; readonly number: number; readonly reply: Reply }
  | { readonly type: "postmortem.changed"; readonly draft: Draft };

export type FindingApprovalEvent = ApprovalEvent<FindingRequest>;

export const UNSTEERED: Steering = { approvals: [], doubted: [], questions: [] };

type Steered = { readonly steering: Steering; readonly diagnosis?: Diagnosis };

export function pendingFinding({ steering }: Steered): Approval<FindingRequest> | undefined {
  const last = steering.approvals.at(-1);
  return last?.status === "pending" ? last : undefined;
}

/** An acceptance holds only for the finding that the person saw. */
export function isAccepted({ steering, diagnosis }: Steered): boolean {
  return diagnosis !== undefined && steering.accepted?.finding === findingOf(diagnosis);
}

export function doubt({ steering, diagnosis }: Steered): Steering {
  if (!diagnosis || diagnosis.confidence === "inconclusive") return steering;
  return { ...steering, accepted: undefined, doubted: [...new Set([...steering.doubted, findingOf(diagnosis)])] };
}

/** Pure, and total. */
export function evolveSteering(before: Steered, event: (SteeringEvent | FindingApprovalEvent) & Stamp): Steering {
  const { steering } = before;
  const { at, actor } = event;
  switch (event.type) {
    case "approval.requested":
      return { ...steering, approvals: [...steering.approvals, event.approval] };
    case "approval.settled": {
      const approvals = steering.approvals.map((one) => (one.id === event.approvalId ? settle(one, event) : one));
      return { ...(event.status === "rejected" ? doubt(before) : steering), approvals };
    }
    case "finding.accepted":
      return { ...steering, accepted: { finding: event.finding, by: actor, at } };
    case "question.asked": {
      const asked = { number: steering.questions.length + 1, question: event.question, at, actor };
      return { ...steering, questions: [...steering.questions, asked] };
    }
    case "question.answered": {
      const { number, reply } = event;
      return {
        ...steering,
        questions: steering.questions.map((one) => (one.number === number ? { ...one, reply } : one)),
      };
    }
    case "postmortem.changed":
      return { ...steering, draft: event.draft };
  }
}

export function describeSteering(event: SteeringEvent & Stamp): string {
  switch (event.type) {
    case "finding.accepted":
      return `${event.actor} accepted the finding: ${event.title}.`;
    case "question.asked":
      return `${event.actor} asked: "${event.question}"`;
    case "question.answered":
      return `Question ${event.number}: ${event.reply.note}`;
    case "postmortem.changed": {
      const { draft } = event;
      if (draft.status === "requested") return "A model is drafting the postmortem.";
      if (draft.status === "written") return `${draft.narrative.model} drafted the postmortem.`;
      return `The computed postmortem stands. The model's draft failed: ${draft.reason}.`;
    }
  }
}
