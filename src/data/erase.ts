import type { Filler } from "../agents/ledger/filler.ts";
import { type Clock, type Instant, toInstant } from "../core/time.ts";
import { isShared, type StateDatabase } from "../state/database.ts";
import { appendNext, type Journal } from "../state/journal.ts";
import type { TelemetryStore } from "../telemetry/store.ts";
import { DATA, type DataEvent } from "./events.ts";
import { type ErasureRequest, Findings } from "./find.ts";
import { type Rewriting, rewriteEvents, rewriteStream } from "./rewrite.ts";
import { inBatches } from "./scan.ts";
import type { Scrubber } from "./scrub.ts";
import { compactState } from "./state-file.ts";

export interface Stores {
  readonly journal: Journal;
  readonly telemetry: TelemetryStore;
  readonly filler: Filler;
  readonly clock: Clock;
}

export interface ErasureReport {
  readonly dryRun: boolean;
  readonly found: Readonly<Record<"calls" | "entries" | "evidence" | "alerts" | "telemetry", number>>;
  /** What could not go yet. Erase again once it is over. */
  readonly waiting: readonly string[];
  /** What this command never removes. */
  readonly kept: readonly string[];
}

const ON_POSTGRES = "PostgreSQL keeps old row versions until VACUUM FULL, and in its WAL archive and backups.";

/** It can be repeated at any point: the ledger, by which the rest is found, goes last. */
export async function erase(
  { journal, telemetry, filler, clock }: Stores,
  { dryRun, ...request }: ErasureRequest & { readonly dryRun: boolean },
  actor: string,
): Promise<ErasureReport> {
  const { incidentId, runs, values } = request;
  // Calls that telemetry has yet to pass on would be lost. Among replicas, another may be the one to do that.
  if (!isShared(journal.db)) await filler.fill();
  const findings = await Findings.of(journal.db, request);
  const order: DataEvent = { type: "erasure.ordered", incidentId, runs: runs.length, values: values.length };
  if (!dryRun) await journal.transact((db) => appendNext(db, DATA, order, { at: toInstant(clock()), actor }));
  // The journal before telemetry, into which Nightdesk copies its sentences.
  if (!dryRun) await eraseQuotations(journal, findings, toInstant(clock()));
  const records = await telemetry.erase({ values, traceIds: [...findings.traceIds], dryRun });
  if (!dryRun) {
    await eraseCalls(journal, "model_calls", findings.modelCalls, findings.scrubber);
    await eraseCalls(journal, "ledger", findings.calls, findings.scrubber);
    if (!isShared(journal.db)) await compactState(journal.db);
  }
  const { calls, entries, evidence, alerts, changes, waiting, kept } = findings;
  return {
    dryRun,
    found: { calls: calls.length, entries, evidence, alerts: alerts.length, telemetry: records + changes.length },
    waiting: [...waiting],
    kept: [...kept, ...(isShared(journal.db) ? [ON_POSTGRES] : [])],
  };
}

async function each<Key>(
  journal: Journal,
  keys: readonly Key[],
  work: (db: StateDatabase, batch: Key[]) => Promise<void>,
): Promise<void> {
  for await (const batch of inBatches(keys)) await journal.transact((db) => work(db, batch));
}

async function eraseQuotations(journal: Journal, findings: Findings, at: Instant): Promise<void> {
  const { scrubber } = findings;
  const rewriting: Rewriting = { scrubber, cause: "request", at };
  for (const stream of findings.streams) await each(journal, [stream], (db) => rewriteStream(db, stream, rewriting));
  await each(journal, findings.strays, async (db, positions) => {
    const rows = db.selectFrom("events").selectAll().where("position", "in", positions).orderBy("position");
    await rewriteEvents(db, await rows.execute(), rewriting);
  });
  await each(journal, findings.agents, async (db, agents) => {
    for (const { agent, state } of await db.selectFrom("agents").selectAll().where("agent", "in", agents).execute()) {
      await db
        .updateTable("agents")
        .set({ state: state && scrubber.json(state) })
        .where("agent", "=", agent)
        .execute();
    }
  });
  await each(journal, findings.alerts, async (db, keys) => {
    for (const { key, data } of await db.selectFrom("alerts").selectAll().where("key", "in", keys).execute()) {
      await db
        .updateTable("alerts")
        .set({ data: scrubber.json(data) })
        .where("key", "=", key)
        .execute();
    }
  });
  await each(journal, findings.changes, async (db, ids) => {
    for (const { id, data } of await db.selectFrom("changes").selectAll().where("id", "in", ids).execute()) {
      await db
        .updateTable("changes")
        .set({ data: scrubber.json(data) })
        .where("id", "=", id)
        .execute();
    }
  });
}

function eraseCalls(
  journal: Journal,
  table: "ledger" | "model_calls",
  all: readonly string[],
  scrubber: Scrubber,
): Promise<void> {
  // With no arguments a call has no undo, and the guard cannot trace a later call to its result.
  const marks = table === "ledger" && { reversible: false, partial: true };
  return each(journal, all, async (db, ids) => {
    for (const { id, data } of await db.selectFrom(table).select(["id", "data"]).where("id", "in", ids).execute()) {
      const left = JSON.parse(scrubber.json(data));
      const columns = { run_id: left.runId, data: JSON.stringify({ ...left, ...marks }) };
      await db.updateTable(table).set(columns).where("id", "=", id).execute();
    }
  });
}
