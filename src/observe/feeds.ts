import type { LedgerEntry, UsageEntry } from "../agents/ledger/entry.ts";
import { ledger } from "../agents/ledger/ledger.ts";
import { isUpkeep } from "../audit/events.ts";
import type { SubjectRef } from "../core/subject.ts";
import { SECOND, toMs } from "../core/time.ts";
import type { IncidentEvent, Recorded } from "../incidents/events.ts";
import { historyOf } from "../incidents/store.ts";
import { narrate } from "../reports/feed.ts";
import { figuresOf } from "../reports/figures.ts";
import type { StateDatabase } from "../state/database.ts";
import { eventsAfter } from "../state/journal.ts";
import {
  type Attributes,
  type Measurement,
  type OwnLog,
  type OwnSpan,
  type OwnTelemetry,
  spanIdOf,
  traceIdOf,
} from "./records.ts";
import { checkIn, type History, spansEndedBy } from "./trace.ts";

/** What happened after a position, as telemetry. Undefined when nothing has. */
export type Feed = (
  db: StateDatabase,
  position: number,
) => Promise<(Partial<OwnTelemetry> & { position: number }) | undefined>;

const EVENTS_PER_BATCH = 200;
const CALLS_PER_BATCH = 1000;

export function isIncidentEvent({ stream }: { readonly stream: string }): boolean {
  return stream.startsWith("inc-");
}

export const journalFeed: Feed = async (db, position) => {
  const events = await eventsAfter<IncidentEvent>(db, position, EVENTS_PER_BATCH);
  const newest = events.at(-1);
  if (!newest) return undefined;
  const [spans, measurements]: [OwnSpan[], Measurement[]] = [[], []];
  const own = events.filter(isIncidentEvent);
  for (const id of new Set(own.map(({ stream }) => stream))) {
    const history = await historyOf(db, id);
    for (const event of own.filter(({ stream }) => stream === id)) {
      spans.push(...spansEndedBy(event, history));
      measurements.push(...measure(event, history));
    }
  }
  const news = events.filter((event) => !isUpkeep(event));
  const logs = (await narrate(db, news)).map((entry): OwnLog => {
    const { stream, type, at, text } = entry;
    const log = { time: toMs(at), level: /escalated|failed/.test(type) ? "WARN" : "INFO", body: text } as const;
    if (!isIncidentEvent(entry)) return { ...log, attributes: { "event.name": type } };
    return {
      ...log,
      traceId: traceIdOf(stream),
      spanId: spanIdOf(stream, "incident"),
      attributes: { "event.name": type, "incident.id": stream },
    };
  });
  return { spans, logs, measurements, position: newest.position };
};

function measure(event: Recorded, { incident, events }: History): Measurement[] {
  const all: Measurement[] = [];
  const add = (name: Measurement["name"], value: number | undefined, attributes: Attributes): void => {
    if (value !== undefined) all.push({ name, time: toMs(event.at), value, attributes });
  };
  const judged = checkIn(event, []);
  if (judged)
    add("nightdesk.self_check.verdicts", 1, {
      verdict: judged.check.verdict,
      by: judged.attempt > 0 ? "model" : "computed",
    });
  if (event.type === "investigation.finished")
    add("nightdesk.diagnoses", 1, { confidence: event.diagnosis.confidence });
  if (event.type === "model.called") {
    const { model, inputTokens, outputTokens, costUsd } = event.call;
    add("nightdesk.model.tokens", inputTokens, { model, direction: "input" });
    add("nightdesk.model.tokens", outputTokens, { model, direction: "output" });
    add("nightdesk.model.cost", costUsd, { model });
  }
  if (event.type === "incident.resolved" && event.resolution !== "merged") {
    add("nightdesk.incidents", 1, { resolution: event.resolution, severity: incident.severity });
    for (const [phase, ms] of Object.entries(figuresOf(incident, events)))
      add("nightdesk.phase.duration", ms === undefined ? ms : ms / SECOND, { phase });
  }
  return all;
}

function aboutAgent({ subject, environment }: SubjectRef): Attributes {
  return { "agent.name": subject, "agent.environment": environment };
}

/** Metrics hold floats. The ledger keeps the exact amounts. */
function measureCall({ agent, tool, time, outcome, durationMs, value }: LedgerEntry): Measurement[] {
  const attributes = { ...aboutAgent(agent), "tool.name": tool };
  const all: Measurement[] = [
    { name: "nightdesk.agent.actions", time, value: 1, attributes: { ...attributes, outcome } },
  ];
  if (outcome === "failed") all.push({ name: "nightdesk.agent.errors", time, value: 1, attributes });
  if (durationMs !== undefined)
    all.push({ name: "nightdesk.agent.duration", time, value: durationMs / SECOND, attributes });
  if (value && outcome === "ok") {
    all.push({
      name: "nightdesk.agent.value",
      time,
      value: Math.abs(Number(value.amount)),
      attributes: { ...attributes, currency: value.currency },
    });
  }
  return all;
}

function measureUsage({ agent, time, cost }: UsageEntry): Measurement[] {
  if (!cost) return [];
  return [
    {
      name: "nightdesk.agent.cost",
      time,
      value: Number(cost.amount),
      attributes: { ...aboutAgent(agent), currency: cost.currency },
    },
  ];
}

export const callsFeed: Feed = async (db, position) => {
  const entries = await ledger.entriesAfter(db, position, CALLS_PER_BATCH);
  const newest = entries.at(-1);
  return newest && { measurements: entries.flatMap(measureCall), position: newest.position };
};

export const usageFeed: Feed = async (db, position) => {
  const entries = await ledger.usageAfter(db, position, CALLS_PER_BATCH);
  const newest = entries.at(-1);
  return newest && { measurements: entries.flatMap(measureUsage), position: newest.position };
};
