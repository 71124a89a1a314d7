import type { HeldCall } from "../agents/guard/held-call.ts";
import type { HoldEvent } from "../agents/guard/holds.ts";
import { type AgentEvent, describeSwitch } from "../agents/state.ts";
import { type InboxApproval, type InboxRequest, titleOf } from "../approvals/approval.ts";
import { type Detail, detailsOf } from "../approvals/details.ts";
import { describeEndorsement, type Endorsement, endorsementsOf, withQuorum } from "../approvals/endorsements.ts";
import type { ApprovalPolicy } from "../approvals/quorum.ts";
import { getApproval } from "../approvals/store.ts";
import { formatNumber, plural } from "../core/format.ts";
import { refOf, type SubjectRef } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";
import type { Severity } from "../detect/signal.ts";
import { type AlarmEvent, describeAlarm } from "../health/alarm.ts";
import { approvalsOf } from "../incidents/status.ts";
import { historyOf } from "../incidents/store.ts";
import { SELF } from "../observe/records.ts";
import { narrate } from "../reports/feed.ts";
import type { StateDatabase } from "../state/database.ts";
import { type Entry, readStream } from "../state/journal.ts";
import { type Alarm, type News, newsOf, sift } from "./news.ts";
import { type OverdueEvent, overdueOf } from "./overdue.ts";

/** An approval that is pending. */
export interface Ask extends Pick<InboxApproval, "id" | "digest" | "requestedAt" | "expiresAt"> {
  readonly kind: InboxRequest["kind"];
  readonly title: string;
  readonly details: readonly Detail[];
  readonly overdue: boolean;
  /** Who has approved and who is still needed, where a rule asks for more than one approver. */
  readonly needs?: string;
}

/** What one thread is about, as it stands now: an incident, a held call, a paused agent, or Nightdesk's own health. */
export interface Topic extends SubjectRef {
  readonly id: string;
  readonly kind: "incident" | "held-call" | "pause" | "alarm";
  readonly title: string;
  readonly severity: Severity;
  /** An incident's phase, an approval's status, "paused", "resumed", "raised" or "cleared". */
  readonly status: string;
  readonly isOver: boolean;
  readonly openedAt: Instant;
  /** A few sentences on how things stand. */
  readonly summary: readonly string[];
  readonly asks: readonly Ask[];
  /** All of it, oldest first. */
  readonly news: readonly News[];
  /** Its page in the console. */
  readonly path: string;
  readonly alarm?: Alarm;
  readonly acknowledgedBy?: string;
  readonly snoozedUntil?: Instant;
  readonly mergedInto?: string;
}

export type AnyEntry = Entry<{ readonly type: string }>;

/** Undefined for an event that belongs to none. */
export async function topicIdOf(db: StateDatabase, event: AnyEntry): Promise<string | undefined> {
  const { stream, type, seq } = event;
  if (type === "approval.overdue" || type === "approval.endorsed")
    return (event as Entry<OverdueEvent | Endorsement>).topic;
  if (/^(inc|call|alarm)/.test(stream)) return stream;
  if (type !== "agent.paused" && type !== "agent.resumed") return undefined;
  const events = await readStream<AgentEvent>(db, stream);
  const pause = events.findLast((one) => one.type === "agent.paused" && one.seq <= seq);
  // An incident tells of its own pauses.
  return pause?.type === "agent.paused" && !pause.incidentId ? `${stream}.${pause.seq}` : undefined;
}

export function loadTopic(db: StateDatabase, id: string): Promise<Topic> {
  if (id.startsWith("inc")) return incidentTopic(db, id);
  if (id.startsWith("alarm")) return alarmTopic(db, id);
  return id.startsWith("call") ? heldCallTopic(db, id) : pauseTopic(db, id);
}

async function incidentTopic(db: StateDatabase, id: string): Promise<Topic> {
  const { incident, events } = await historyOf(db, id);
  const { title, severity, phase, openedAt, acknowledgedBy, snoozedUntil, mergedInto, signals } = incident;
  const { news, alarm } = sift(incident, events);
  const firing = signals.filter(({ clearedAt }) => !clearedAt).length;
  const latest = (type: string): string | undefined => news.findLast((one) => one.type === type)?.text;
  const standing = incident.resolution
    ? [latest("incident.resolved")]
    : [
        ...incident.containment.agents.map(({ summary }) => summary),
        incident.escalation && `Needs a person. ${incident.escalation}`,
        incident.waiting && `The action waits. ${incident.waiting}`,
        latest("approval.settled") ?? latest("autonomy.shadowed"),
        signals.length > 1 && `Firing: ${formatNumber(firing)} of ${plural(signals.length, "signal")}.`,
      ];
  const summary = [incident.diagnosis?.summary ?? news[0]?.text, ...standing].filter(
    (line) => typeof line === "string",
  );
  return {
    ...refOf(incident),
    ...{ id, title, severity, openedAt, summary, alarm, acknowledgedBy, snoozedUntil, mergedInto },
    ...(await withApprovals(db, news, approvalsOf(incident))),
    kind: "incident",
    status: phase,
    isOver: phase === "resolved",
    path: `/incidents/${id}`,
  };
}

async function heldCallTopic(db: StateDatabase, id: string): Promise<Topic> {
  const events = await readStream<HoldEvent>(db, id);
  const asked = events.findLast((event) => event.type === "approval.requested");
  const approval = await getApproval(db, asked?.approval.id ?? "");
  const news = (await narrate(db, events)).map((event) => newsOf(event, event.text, false));
  const isOver = approval.status !== "pending";
  return {
    ...refOf((approval.request as HeldCall).agent),
    ...(await withApprovals(db, news, [approval])),
    id,
    kind: "held-call",
    title: titleOf(approval.request),
    severity: "low",
    status: approval.status,
    isOver,
    openedAt: approval.requestedAt,
    summary: isOver ? news.map(({ text }) => text) : [],
    path: "/approvals",
  };
}

async function pauseTopic(db: StateDatabase, id: string): Promise<Topic> {
  const [stream = "", seq] = id.split(".");
  const [paused, ...later] = (await readStream<AgentEvent>(db, stream)).slice(Number(seq) - 1);
  if (!paused) throw new Error(`There is no pause ${id}.`);
  const resumed = later.find(({ type }) => type === "agent.resumed");
  const news = [paused, ...(resumed ? [resumed] : [])].map((one) => newsOf(one, describeSwitch(one), one === paused));
  return {
    ...refOf(paused.agent),
    id,
    kind: "pause",
    title: `${paused.agent.subject} ${resumed ? "was" : "is"} paused`,
    severity: "low",
    status: resumed ? "resumed" : "paused",
    isOver: resumed !== undefined,
    openedAt: paused.at,
    summary: news.map(({ text }) => text),
    asks: [],
    news,
    path: "/agents",
  };
}

async function alarmTopic(db: StateDatabase, id: string): Promise<Topic> {
  const events = await readStream<AlarmEvent>(db, id);
  const [raised, cleared] = events;
  if (!raised) throw new Error(`There is no alarm ${id}.`);
  return {
    ...SELF,
    id,
    kind: "alarm",
    title: cleared ? `Cleared: ${raised.title}` : raised.title,
    severity: "high",
    status: cleared ? "cleared" : "raised",
    isOver: cleared !== undefined,
    openedAt: raised.at,
    summary: [raised.text],
    asks: [],
    news: events.map((event) => newsOf(event, describeAlarm(event), event === raised)),
    path: "/",
    alarm: cleared ? undefined : { key: id },
  };
}

async function withApprovals(
  db: StateDatabase,
  told: readonly News[],
  approvals: readonly InboxApproval[],
): Promise<Pick<Topic, "news" | "asks">> {
  const [news, asks] = [[...told], [] as Ask[]];
  for (const approval of approvals) {
    const { id, digest, request, status, requestedAt, expiresAt } = approval;
    const overdue = await overdueOf(db, id);
    if (overdue) news.push(newsOf(overdue, overdue.text, true));
    for (const one of await endorsementsOf(db, id)) news.push(newsOf(one, describeEndorsement(one), true));
    if (status !== "pending") continue;
    const question = { kind: request.kind, title: titleOf(request), details: detailsOf(approval) };
    asks.push({ id, digest, requestedAt, expiresAt, ...question, overdue: overdue !== undefined });
  }
  return { news: news.sort((a, b) => a.position - b.position), asks };
}

export async function withNeeds(db: StateDatabase, topic: Topic, policy: ApprovalPolicy): Promise<Topic> {
  const asks: Ask[] = [];
  for (const ask of topic.asks) {
    const { quorum } = await withQuorum(db, await getApproval(db, ask.id), policy);
    asks.push(quorum ? { ...ask, needs: quorum.text } : ask);
  }
  return { ...topic, asks };
}

export function wasEscalated({ news }: Topic): boolean {
  return news.some(({ type }) => type === "approval.overdue");
}
