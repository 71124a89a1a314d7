import { titleOf } from "../approvals/approval.ts";
import { listApprovals } from "../approvals/store.ts";
import { NIGHTDESK } from "../core/actor.ts";
import { formatDuration } from "../core/format.ts";
import { entryOf } from "../core/maps.ts";
import { type Clock, toInstant, toMs } from "../core/time.ts";
import { cursorOf, setCursor } from "../state/cursors.ts";
import type { StateDatabase } from "../state/database.ts";
import { append, eventsAfter, type Journal } from "../state/journal.ts";
import type { News } from "./news.ts";
import { type OverdueEvent, overdueOf, overdueStream } from "./overdue.ts";
import { addressesOf, backupOf, ownerOf } from "./routes.ts";
import type { NotificationSettings } from "./settings.ts";
import { type AnyEntry, loadTopic, type Topic, topicIdOf, wasEscalated } from "./topics.ts";

export interface DispatchContext {
  readonly journal: Journal;
  readonly settings: NotificationSettings;
  readonly clock: Clock;
}

export const CURSOR = "notifications";
const EVENTS_PER_ROUND = 500;
const MOST_PENDING = 10_000;

/** Reads on in the journal, and notes which channels are owed news of which topics. */
export async function dispatch(context: DispatchContext): Promise<void> {
  const { journal } = context;
  for (;;) {
    const events = await eventsAfter<AnyEntry>(journal.db, await cursorOf(journal.db, CURSOR), EVENTS_PER_ROUND);
    const last = events.at(-1);
    if (!last) return;
    const firstEvents = new Map<string, number>();
    for (const event of events) {
      const id = await topicIdOf(journal.db, event);
      if (id) entryOf(firstEvents, id, () => event.position);
    }
    const topics: [Topic, number][] = [];
    for (const [id, first] of firstEvents) topics.push([await loadTopic(journal.db, id), first - 1]);
    await journal.transact(async (db) => {
      for (const [topic, after] of topics) await owe(db, topic, { after, through: last.position }, context);
      await setCursor(db, CURSOR, last.position);
    });
    if (events.length < EVENTS_PER_ROUND) return;
  }
}

async function owe(
  db: StateDatabase,
  topic: Topic,
  { after, through }: { after: number; through: number },
  { settings, clock }: DispatchContext,
): Promise<void> {
  const threads = await db.selectFrom("threads").selectAll().where("topic", "=", topic.id).execute();
  const news = topic.news.filter(({ position }) => position > after);
  if (news.length === 0 && (threads.length === 0 || topic.isOver)) return;

  const owner = ownerOf(settings, topic);
  const routes = wasEscalated(topic) ? [owner, backupOf(settings, owner)] : [owner];
  const dueAt = toInstant(dueOf(topic, news, clock(), settings.gather));
  for (const address of new Set([...threads.map(({ address }) => address), ...routes.flatMap(addressesOf)])) {
    const thread = threads.find((one) => one.address === address);
    const isKept = thread?.due_at && (thread.failures > 0 || thread.due_at < dueAt);
    const owed = { wanted: through, due_at: isKept ? thread.due_at : dueAt };
    const priority = topic.kind === "incident" || topic.kind === "alarm" ? 0 : 1;
    await db
      .insertInto("threads")
      .values({ address, topic: topic.id, priority, since: after, told: after, failures: 0, memory: "{}", ...owed })
      .onConflict((conflict) => conflict.columns(["topic", "address"]).doUpdateSet(owed))
      .execute();
  }
}

/** A new incident waits for its diagnosis and the rest of its storm, unless an agent is paused. So does routine news. */
function dueOf(topic: Topic, news: readonly News[], now: number, gatherMs: number): number {
  if (topic.kind !== "incident") return now;
  const hasPaused = topic.news.some(({ type }) => type === "containment.paused");
  const earliest = hasPaused ? now : toMs(topic.openedAt) + gatherMs;
  const isAwaited = ({ urgent, actor, type }: News): boolean =>
    urgent || actor !== NIGHTDESK || /^(approval|action)\.|\.resolved$/.test(type);
  return news.some(isAwaited) ? Math.max(now, earliest) : now + gatherMs;
}

/** Records each approval that has waited too long. A finding lets nothing run, so it can wait. */
export async function escalate({ journal, settings, clock }: DispatchContext): Promise<void> {
  const { db } = journal;
  const askedBy = toInstant(clock() - settings.escalateAfter);
  const { items } = await listApprovals(db, { status: "pending", limit: MOST_PENDING });
  for (const { id, owner, request, requestedAt, expiresAt } of items) {
    if (request.kind === "finding" || requestedAt > askedBy || toMs(expiresAt) <= clock()) continue;
    const wasSent = await db.selectFrom("threads").select("topic").where("topic", "=", owner).executeTakeFirst();
    if (!wasSent || (await overdueOf(db, id))) continue;
    const topic = await loadTopic(db, owner);
    if (topic.snoozedUntil || topic.news.some(({ type, at }) => type === "incident.snoozed" && at > askedBy)) continue;

    const route = ownerOf(settings, topic);
    const backup = backupOf(settings, route).name;
    const handedOn = backup === route.name ? "" : ` It goes to ${backup} as well.`;
    const text = `Nobody has answered "${titleOf(request)}" in ${formatDuration(clock() - toMs(requestedAt))}.${handedOn}`;
    const event: OverdueEvent = { type: "approval.overdue", approvalId: id, topic: owner, text };
    const stamp = { at: toInstant(clock()), actor: NIGHTDESK };
    await journal.transact((transaction) => append(transaction, overdueStream(id), 0, [event], stamp));
  }
}
