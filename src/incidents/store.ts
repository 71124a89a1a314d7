import { nextUndo } from "../agents/containment/containment.ts";
import { ledger } from "../agents/ledger/ledger.ts";
import { pauseAgent } from "../agents/state.ts";
import { getApproval, projectApproval } from "../approvals/store.ts";
import { Refusal } from "../core/errors.ts";
import { type Page, type PageRequest, pageOfRows } from "../core/page.ts";
import { type SubjectRef, subjectKey } from "../core/subject.ts";
import { type Instant, toInstant } from "../core/time.ts";
import type { Expectation } from "../detect/signal.ts";
import { beginRun, endRun, judgeRun } from "../policy/runs.ts";
import type { StateDatabase } from "../state/database.ts";
import { append, readStream, type Stamp } from "../state/journal.ts";
import type { IncidentEvent, Recorded } from "./events.ts";
import { evolve, fold } from "./evolve.ts";
import type { Incident, IncidentSummary, TrackedSignal } from "./incident.ts";
import { saveRecap } from "./past/table.ts";
import { causeOf, summaryOf } from "./status.ts";
import { dueAt } from "./work.ts";

export async function historyOf(db: StateDatabase, id: string): Promise<{ incident: Incident; events: Recorded[] }> {
  const events = await readStream<IncidentEvent>(db, id);
  const incident = events[0]?.type === "incident.opened" ? fold(events) : undefined;
  if (!incident) throw new Refusal("not-found", `There is no incident ${id}.`);
  return { incident, events };
}

export async function getIncident(db: StateDatabase, id: string): Promise<Incident> {
  return (await historyOf(db, id)).incident;
}

/** Appends to an incident, or to the id of a new one, and updates every table that is derived from its events. */
export async function record(
  db: StateDatabase,
  before: Incident | string,
  events: readonly IncidentEvent[],
  stamp: Stamp,
): Promise<Incident> {
  const id = typeof before === "string" ? before : before.id;
  let incident = typeof before === "string" ? undefined : before;
  const entries = await append(db, id, incident?.seq ?? 0, events, stamp);
  for (const entry of entries) {
    incident = evolve(incident, entry);
    await project(db, incident, entry);
  }
  if (!incident) throw new Error("An incident begins with an event.");
  if (entries[0]) await saveSummary(db, incident, entries[0].position);
  if (entries[0] && incident.resolution) await saveRecap(db, incident);
  return incident;
}

async function project(db: StateDatabase, incident: Incident, event: Recorded): Promise<void> {
  if (event.type === "approval.requested" || event.type === "approval.settled") await projectApproval(db, event);
  if (event.type === "autonomy.withheld") {
    const data = JSON.stringify({ ...(await getApproval(db, event.approvalId)), withheld: event.withheld });
    await db.updateTable("approvals").set({ data }).where("id", "=", event.approvalId).execute();
  }
  const stamp = { at: event.at, actor: event.actor };
  if (event.type === "containment.paused")
    await pauseAgent(db, event.agent, { reason: event.reason, incidentId: incident.id }, stamp);
  if (event.type === "undo.started") await ledger.beginUndo(db, event.callId, incident.id);
  if (event.type === "undo.finished") await ledger.endUndo(db, event.callId, incident.id, event.outcome.kind, stamp);
  if (event.type === "incident.opened" || event.type === "signals.raised") {
    for (const { key, origin, severity } of event.signals) {
      const holder = { incident_id: incident.id, severity };
      await db
        .insertInto("held_signals")
        .values({ key, origin, ...holder })
        .onConflict((conflict) => conflict.column("key").doUpdateSet(holder))
        .execute();
    }
  }
  await projectRun(db, incident, event);
}

async function projectRun(db: StateDatabase, incident: Incident, event: Recorded): Promise<void> {
  const begun = { incident_id: incident.id, started_at: event.at };
  const attempt = incident.attempts.at(-1);
  if (event.type === "action.started" && attempt) {
    const { approvalId: id, proposal, rule } = attempt;
    await beginRun(db, {
      ...begun,
      id,
      target: subjectKey(proposal),
      purpose: proposal.purpose,
      rule: rule?.name ?? null,
    });
  } else if (event.type === "undo.started") {
    const target = subjectKey(nextUndo(incident.containment)?.agent ?? incident);
    await beginRun(db, { ...begun, id: event.callId, target, purpose: "undo", rule: null });
  } else if (event.type === "action.finished" || event.type === "undo.finished") {
    await endRun(db, "callId" in event ? event.callId : event.approvalId, event.outcome.kind, event.at);
  } else if (event.type === "verification.finished" && attempt?.verdict) {
    await judgeRun(db, attempt.approvalId, attempt.verdict);
  }
}

async function saveSummary(db: StateDatabase, incident: Incident, position: number): Promise<void> {
  const cause = incident.resolution ? undefined : causeOf(incident.diagnosis);
  const holder = (cause && (await incidentBlaming(db, cause))) ?? incident.id;
  const columns = {
    resolution: incident.resolution ?? null,
    resolved_at: incident.resolvedAt ?? null,
    cause: cause && holder === incident.id ? subjectKey(cause) : null,
    due_at: dueAt(incident) ?? null,
    summary: JSON.stringify(summaryOf(incident)),
  };
  await db
    .insertInto("incidents")
    .values({ id: incident.id, position, ...columns })
    .onConflict((conflict) => conflict.column("id").doUpdateSet(columns))
    .execute();
}

/** Newest first. */
export async function listIncidents(
  db: StateDatabase,
  { status, limit, cursor }: PageRequest & { readonly status?: "open" | "resolved" },
): Promise<Page<IncidentSummary>> {
  let query = db.selectFrom("incidents").select(["position", "summary"]);
  if (status) query = query.where("resolution", status === "open" ? "is" : "is not", null);
  if (cursor !== undefined) query = query.where("position", "<", cursor);
  const rows = await query
    .orderBy("position", "desc")
    .limit(limit + 1)
    .execute();
  return pageOfRows(rows, limit, (row) => JSON.parse(row.summary));
}

/** Oldest first. */
export async function openIncidents(db: StateDatabase): Promise<Incident[]> {
  const rows = await db
    .selectFrom("incidents")
    .select("id")
    .where("resolution", "is", null)
    .orderBy("position")
    .execute();
  return Promise.all(rows.map(({ id }) => getIncident(db, id)));
}

export async function dueIncidents(db: StateDatabase, now: number): Promise<string[]> {
  const rows = await db.selectFrom("incidents").select("id").where("due_at", "<=", toInstant(now)).execute();
  return rows.map(({ id }) => id);
}

export async function incidentBlaming(db: StateDatabase, cause: SubjectRef): Promise<string | undefined> {
  return (await db.selectFrom("incidents").select("id").where("cause", "=", subjectKey(cause)).executeTakeFirst())?.id;
}

export function expectationsIn({ resolution, resolvedAt, signals }: Incident): Expectation[] {
  if (resolution !== "expected" || resolvedAt === undefined) return [];
  return signals.map(({ key, onsetAt }) => ({ signalKey: key, onsetAt, at: resolvedAt }));
}

/** Every level that people have called expected, oldest first. */
export async function pastExpectations(db: StateDatabase): Promise<Expectation[]> {
  const query = db.selectFrom("incidents").select("id").where("resolution", "=", "expected").orderBy("resolved_at");
  const incidents = await Promise.all((await query.execute()).map(({ id }) => getIncident(db, id)));
  return incidents.flatMap(expectationsIn);
}

/** The signals of incidents that are open, or that ended since a time, less those that came from people. */
export async function signalsSince(db: StateDatabase, since: Instant): Promise<TrackedSignal[]> {
  const rows = await db
    .selectFrom("incidents")
    .select("id")
    .where((where) => where.or([where("resolution", "is", null), where("resolved_at", ">=", since)]))
    .where((where) => where.or([where("resolution", "is", null), where("resolution", "!=", "merged")]))
    .execute();
  const incidents = await Promise.all(rows.map(({ id }) => getIncident(db, id)));
  return incidents.flatMap(({ signals }) => signals).filter(({ origin }) => origin !== "report");
}
