import { ACCESS_STREAM, type AccessEvent, revokes } from "../access/events.ts";
import type { Principal } from "../access/principal.ts";
import type { Refusal } from "../core/errors.ts";
import { toInstant } from "../core/time.ts";
import { overdueOf } from "../notify/overdue.ts";
import type { StateDatabase } from "../state/database.ts";
import { appendNext, type Entry, readStream, toEntry } from "../state/journal.ts";
import { type Decision, decideApproval, type InboxApproval, titleOf } from "./approval.ts";
import {
  type ApprovalPolicy,
  barToApproving,
  barToDeciding,
  describeQuorum,
  mayDecide,
  type Quorum,
  quorumOf,
} from "./quorum.ts";
import { getApproval } from "./store.ts";

/** The first of two people approved. It has a stream of its own, since nothing follows from it until the second does. */
export interface Endorsement {
  readonly type: "approval.endorsed";
  readonly approvalId: string;
  /** The approval's owner. */
  readonly topic: string;
  readonly title: string;
  readonly by: Principal;
  readonly note?: string;
  readonly except?: readonly string[];
}

/** How a pending request stands with the operator's rules. */
export interface QuorumView {
  readonly people: number;
  readonly teams?: readonly string[];
  readonly approvedBy: readonly string[];
  /** The calls that they left out, which stay out. */
  readonly except: readonly string[];
  readonly text: string;
  /** Why the caller may not approve. */
  readonly barred?: string;
  /** Whether the caller may reject or redirect. */
  readonly mayDecide?: boolean;
}

export type ApprovalView<Kind extends InboxApproval = InboxApproval> = Kind & { readonly quorum?: QuorumView };

interface Standing {
  readonly quorum: Quorum;
  readonly counted: readonly Entry<Endorsement>[];
}

function streamOf(approvalId: string): string {
  return `endorsed-${approvalId}`;
}

export function endorsementsOf(db: StateDatabase, approvalId: string): Promise<Entry<Endorsement>[]> {
  return readStream<Endorsement>(db, streamOf(approvalId));
}

export function describeEndorsement({ actor, title, note }: Entry<Endorsement>): string {
  return `${actor} gave the first of two approvals for "${title}"${note ? `: "${note}"` : "."}`;
}

/**
 * Holds a decision to the rules as they are now. Gives the decision that settles the request, or records the first of
 * two approvals and gives nothing. Call it in a transaction, so that of two people at once exactly one comes second.
 */
export async function weigh(
  db: StateDatabase,
  { approvalId, decision, by }: { approvalId: string; decision: Decision; by: Principal },
  policy: ApprovalPolicy,
  now: number,
): Promise<Decision | undefined> {
  const approval = await getApproval(db, approvalId);
  const standing = await standingOf(db, approval, policy);
  if (!standing) return decision;
  const refusal = decision.verdict === "approved" ? barTo(standing, by) : barToDeciding(standing.quorum, by);
  if (refusal) throw refusal;
  if (decision.verdict !== "approved") return decision;

  const { note, except } = decideApproval(approval, decision, now);
  const { quorum, counted } = standing;
  if (counted.length + 1 >= quorum.people) {
    const leftOut = [...new Set([...exceptedBy(counted), ...(except ?? [])])];
    return {
      ...decision,
      except: leftOut.length > 0 ? leftOut : undefined,
      after: counted.length > 0 ? counted.map(({ actor }) => actor) : undefined,
    };
  }
  const about = { approvalId, topic: approval.owner, title: titleOf(approval.request) };
  const event: Endorsement = { type: "approval.endorsed", ...about, by, note, except };
  await appendNext(db, streamOf(approvalId), event, { at: toInstant(now), actor: by.actor });
  return undefined;
}

export async function withQuorum<Kind extends InboxApproval>(
  db: StateDatabase,
  approval: Kind,
  policy: ApprovalPolicy,
  caller?: Principal,
): Promise<ApprovalView<Kind>> {
  const standing = await standingOf(db, approval, policy);
  if (!standing) return approval;
  const { quorum, counted } = standing;
  const approvedBy = counted.map(({ actor }) => actor);
  return {
    ...approval,
    quorum: {
      people: quorum.people,
      teams: quorum.teams?.map(({ name }) => name),
      approvedBy,
      except: exceptedBy(counted),
      text: describeQuorum(quorum, approvedBy),
      ...(caller && { barred: barTo(standing, caller)?.message, mayDecide: mayDecide(quorum, caller) }),
    },
  };
}

function barTo({ quorum, counted }: Standing, who: Principal): Refusal | undefined {
  return (
    barToDeciding(quorum, who) ??
    barToApproving(
      quorum,
      who,
      counted.map(({ by }) => by),
    )
  );
}

function exceptedBy(endorsements: readonly Endorsement[]): string[] {
  return endorsements.flatMap(({ except = [] }) => except);
}

async function standingOf(
  db: StateDatabase,
  approval: InboxApproval,
  policy: ApprovalPolicy,
): Promise<Standing | undefined> {
  if (policy.approvals.length === 0 || approval.status !== "pending") return undefined;
  const quorum = quorumOf(approval.request, policy, (await overdueOf(db, approval.id)) !== undefined);
  if (!quorum) return undefined;
  const counted: Entry<Endorsement>[] = [];
  for (const one of await endorsementsOf(db, approval.id)) {
    if (mayDecide(quorum, one.by) && !(await wasRevoked(db, one))) counted.push(one);
  }
  return { quorum, counted };
}

/** Revoking a stolen credential also takes back what it approved and has not yet run. */
async function wasRevoked(db: StateDatabase, { position, by }: Entry<Endorsement>): Promise<boolean> {
  const since = db
    .selectFrom("events")
    .selectAll()
    .where("stream", "=", ACCESS_STREAM)
    .where("position", ">", position);
  return (await since.execute()).some((row) => revokes(toEntry<AccessEvent>(row), by));
}
