import { NIGHTDESK } from "../core/actor.ts";
import type { Instant } from "../core/time.ts";
import { SEVERITIES } from "../detect/signal.ts";
import type { Recorded } from "../incidents/events.ts";
import type { Incident } from "../incidents/incident.ts";
import { isRoutine, toTimelineEntry } from "../reports/timeline.ts";
import type { Entry } from "../state/journal.ts";

/** An event that people are told of. */
export interface News {
  /** The same however often it is sent. */
  readonly id: string;
  readonly position: number;
  readonly type: string;
  readonly at: Instant;
  readonly actor: string;
  readonly text: string;
  /** Whether it asks for a person's attention now. */
  readonly urgent: boolean;
}

/** The latest reason to wake someone. */
export interface Alarm {
  /** A new key is a new page. */
  readonly key: string;
  /** The position at which a person last showed that they were on it. */
  readonly answeredAt?: number;
}

const TOLD = new Set<Recorded["type"]>([
  "incident.opened",
  "investigation.finished",
  "investigation.failed",
  "approval.requested",
  "approval.settled",
  "autonomy.withheld",
  "autonomy.shadowed",
  "action.delayed",
  "containment.paused",
  "containment.standing",
  "containment.suspected",
  "undo.authorised",
  "undo.finished",
  "action.finished",
  "verification.finished",
  "incident.escalated",
  "incident.acknowledged",
  "incident.assigned",
  "incident.snoozed",
  "incident.resolved",
]);

export function newsOf(event: Entry<{ readonly type: string }>, text: string, urgent: boolean): News {
  const { stream, seq, position, type, at, actor } = event;
  return { id: `${stream}-${seq}`, position, type, at, actor, text, urgent };
}

/** What is worth telling of an incident, and whether anyone is to be woken. Pure. */
export function sift(incident: Incident, events: readonly Recorded[]): { news: News[]; alarm?: Alarm } {
  const news: News[] = [];
  const lastSaid = new Map<string, string>();
  let alarm: Alarm | undefined;
  let [severity, isSnoozed, hasActed, actedUnasked] = [0, false, false, false];
  const alerts = new Set<string>();
  for (const [index, event] of events.entries()) {
    trackAlerts(alerts, event);
    const worst = Math.max(severity, severityIn(event));
    const hasWorsened = worst > severity;
    severity = worst;
    if (event.type === "incident.snoozed") isSnoozed = event.until !== null;
    const mayWake = severity > 0 && !isSnoozed;
    if (event.type === "action.started") hasActed = true;
    if (isByRule(event)) actedUnasked = true;
    const isSetBack = isSetback(event, events[index + 1], { isAlerting: alerts.size > 0, hasActed });
    // However mild the trouble, a fix that nobody asked for must not go wrong unseen.
    const rouses =
      event.type === "containment.paused" ||
      (mayWake && (!alarm || hasWorsened || isSetBack)) ||
      (actedUnasked && isSetBack && !isSnoozed);

    if (rouses && (!alarm || alarm.answeredAt)) alarm = { key: alarm ? `${incident.id}/${event.seq}` : incident.id };
    else if (alarm && isAnswer(event)) alarm = { ...alarm, answeredAt: event.position };

    if (!hasWorsened && !isTold(event, events)) continue;
    const { text } = toTimelineEntry(event, incident);
    const isRepeat = event.type === "incident.escalated" && lastSaid.get(event.type) === text;
    lastSaid.set(event.type, text);
    const lead = hasWorsened && event.seq > 1 ? `Its severity is now ${SEVERITIES[severity]}. ` : "";
    const isAsking = mayWake && event.type === "approval.requested" && !isByRule(events[index + 1]);
    if (!isRepeat) news.push(newsOf(event, lead + text, rouses || isAsking || isByRule(event)));
  }
  return { news, alarm: incident.resolution ? undefined : alarm };
}

function severityIn(event: Recorded): number {
  if (event.type !== "incident.opened" && event.type !== "signals.raised") return 0;
  return event.signals.reduce((worst, { severity }) => Math.max(worst, SEVERITIES.indexOf(severity)), 0);
}

/** Keeps the keys of the outside alerts that fire and are worth a page. */
function trackAlerts(keys: Set<string>, event: Recorded): void {
  if (event.type === "signals.cleared" || event.type === "signals.lapsed") {
    for (const key of event.keys) keys.delete(key);
  } else if (event.type === "incident.opened" || event.type === "signals.raised") {
    for (const { key, origin, severity } of event.signals) if (origin === "alerts" && severity !== "low") keys.add(key);
  }
}

function isTold(event: Recorded, events: readonly Recorded[]): boolean {
  if (event.type === "investigation.started") return event.trigger === "redirect";
  return TOLD.has(event.type) && !isRoutine(event, events);
}

function isByRule(event: Recorded | undefined): boolean {
  return event?.type === "approval.settled" && event.rule !== undefined;
}

function isAnswer({ type, actor }: Recorded): boolean {
  return actor !== NIGHTDESK && ["incident.acknowledged", "incident.snoozed", "approval.settled"].includes(type);
}

/** Whoever answered may have gone back to bed believing otherwise. */
function isSetback(
  event: Recorded,
  next: Recorded | undefined,
  { isAlerting, hasActed }: { isAlerting: boolean; hasActed: boolean },
): boolean {
  if (event.type === "incident.snoozed") return event.actor === NIGHTDESK;
  if (event.type === "action.finished") return event.outcome.kind !== "done";
  if (event.type !== "verification.finished") return false;
  const { verdict } = event.verification;
  // Silence after a fix may be the fix's doing. It does not escalate when a paused agent explains it.
  const isOminous = isAlerting || (hasActed && next?.type === "incident.escalated");
  return verdict === "still-failing" || (verdict === "no-data" && isOminous);
}
