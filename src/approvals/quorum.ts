import { maybeSame, plain } from "../access/person.ts";
import type { Principal } from "../access/principal.ts";
import { Refusal } from "../core/errors.ts";
import { describeSubject, type SubjectRef } from "../core/subject.ts";
import { covers, ownerOf } from "../notify/routes.ts";
import type { NotificationSettings, Team } from "../notify/settings.ts";
import type { InboxRequest } from "./approval.ts";
import type { ApprovalRule } from "./settings.ts";

/** Who may decide a request, and how many of them must approve. All pure. */

export interface ApprovalPolicy {
  readonly approvals: readonly ApprovalRule[];
  readonly notifications?: NotificationSettings;
}

type Kind = ApprovalRule["kinds"][number];

export interface Quorum {
  readonly subject: SubjectRef;
  readonly people: number;
  /** Absent if any approver may decide. Empty if the owner must and there is none, which leaves it to administrators. */
  readonly teams?: readonly Team[];
}

/** The strictest of the rules that match, so that their order cannot weaken one. Undefined if one approver will do. */
export function quorumOf(request: InboxRequest, policy: ApprovalPolicy, isOverdue: boolean): Quorum | undefined {
  const stake = stakeOf(request);
  if (!stake) return undefined;
  const { kind, subject } = stake;
  const rules = rulesOver(kind, subject, policy);
  const people = Math.max(1, ...rules.map((rule) => rule.people));
  if (!rules.some(({ ownerOnly }) => ownerOnly)) return people > 1 ? { subject, people } : undefined;
  const { notifications } = policy;
  const owner = notifications && ownerOf(notifications, subject);
  const names = [owner?.name, isOverdue && owner?.escalateTo];
  return { subject, people, teams: notifications?.teams.filter(({ name }) => names.includes(name)) ?? [] };
}

/** Where it holds, nothing is done unasked either. */
export function needsTwo(kind: Kind, subject: SubjectRef, policy: ApprovalPolicy): boolean {
  return rulesOver(kind, subject, policy).some(({ people }) => people > 1);
}

function rulesOver(kind: Kind, subject: SubjectRef, { approvals }: ApprovalPolicy): ApprovalRule[] {
  return approvals.filter((rule) => rule.kinds.includes(kind) && covers(rule, subject));
}

/** Accepting a finding lets nothing run. The calls of one undo or review are all one agent's. */
function stakeOf(request: InboxRequest): { kind: Kind; subject: SubjectRef } | undefined {
  if (request.kind === "finding") return undefined;
  if (request.kind === "call") return { kind: "call", subject: request.agent };
  if (request.kind === "action") return { kind: request.proposal.purpose, subject: request.proposal };
  return request.calls[0] && { kind: "undo", subject: request.calls[0].agent };
}

export function mayDecide({ teams }: Quorum, { role, person, teams: own = [] }: Principal): boolean {
  if (!teams) return true;
  if (teams.length === 0) return role === "administrator";
  const isListed = (name: string): boolean => person !== undefined && plain(name) === plain(person.name);
  return teams.some(({ name, approvers = [] }) => own.includes(name) || approvers.some(isListed));
}

/** Why someone may neither approve nor reject. */
export function barToDeciding(quorum: Quorum, who: Principal): Refusal | undefined {
  if (mayDecide(quorum, who)) return undefined;
  const subject = describeSubject(quorum.subject);
  const why = quorum.teams?.length
    ? `Only the team ${teamsOf(quorum)} may decide about ${subject}, and ${who.actor} is not in it.`
    : `Only its team may decide about ${subject}. No team owns it, so that falls to an administrator.`;
  return new Refusal("forbidden", why);
}

/** Why someone's approval would not count, beside those of `earlier`. */
export function barToApproving(quorum: Quorum, who: Principal, earlier: readonly Principal[]): Refusal | undefined {
  if (quorum.people === 1) return undefined;
  const { actor, person } = who;
  if (!person) {
    const mend =
      "Sign in as yourself: by single sign-on, with a link from `nightdesk link NAME`, or with a token made with --person.";
    return new Refusal("forbidden", `Two people must approve this, and ${actor} is nobody in particular. ${mend}`);
  }
  const same = earlier.find((other) => other.person && maybeSame(other.person, person));
  if (!same) return undefined;
  const as = same.actor === actor ? "" : `, as ${same.actor}`;
  return new Refusal("conflict", `${person.name} has already approved this${as}. It needs someone else.`);
}

/** Who has approved, and who is still needed. */
export function describeQuorum(quorum: Quorum, approvedBy: readonly string[]): string {
  const missing = Math.max(1, quorum.people - approvedBy.length);
  const count = missing > 1 ? "two people" : approvedBy.length > 0 ? "one more person" : "one person";
  const among = !quorum.teams
    ? ""
    : quorum.teams.length > 0
      ? ` from the team ${teamsOf(quorum)}`
      : " among the administrators";
  return `${approvedBy.length > 0 ? `Approved by ${approvedBy.join(" and ")}. ` : ""}Needs ${count}${among}.`;
}

function teamsOf({ teams = [] }: Quorum): string {
  return teams.map(({ name }) => name).join(" or ");
}
