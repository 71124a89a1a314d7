import type { Filler } from "../agents/ledger/filler.ts";
import { type Clock, toInstant } from "../core/time.ts";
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
  const records = await telemetry.erase({ values, traceIds: [...findings.traceIds], dryRun });
  if (!dryRun) {
    await eraseFromState(journal, findings, { scrubber: findings.scrubber, cause: "request", at: toInstant(clock()) });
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

async function eraseFromState(journal: Journal, findings: Findings, rewriting: Rewriting): Promise<void> {
  const { scrubber } = rewriting;
  const each = async <Key>(keys: readonly Key[], work: (db: StateDatabase, batch: Key[]) => Promise<void>) => {
    for await (const batch of inBatches(keys)) await journal.transact((db) => work(db, batch));
  };
  for (const stream of findings.streams) await each([stream], (db) => rewriteStream(db, stream, rewriting));
  await each(findings.strays, async (db, positions) => {
    const rows = db.selectFrom("events").selectAll().where("position", "in", positions).orderBy("position");
    await rewriteEvents(db, await rows.execute(), rewriting);
  });
  await each(findings.agents, async (db, agents) => {
    for (const { agent, state } of await db.selectFrom("agents").selectAll().where("agent", "in", agents).execute()) {
      await db
        .updateTable("agents")
        .set({ state: state && scrubber.json(state) })
        .where("agent", "=", agent)
        .execute();
    }
  });
  await each(findings.alerts, async (db, keys) => {
    for (const { key, data } of await db.selectFrom("alerts").selectAll().where("key", "in", keys).execute()) {
      await db
        .updateTable("alerts")
        .set({ data: scrubber.json(data) })
        .where("key", "=", key)
        .execute();
    }
  });
  await each(findings.changes, async (db, ids) => {
    for (const { id, data } of await db.selectFrom("changes").selectAll().where("id", "in", ids).execute()) {
      await db
        .updateTable("changes")
        .set({ data: scrubber.json(data) })
        .where("id", "=", id)
        .execute();
    }
  });
  await each(findings.modelCalls, (db, ids) => eraseCalls(db, "model_calls", ids, scrubber));
  await each(findings.calls, (db, ids) => eraseCalls(db, "ledger", ids, scrubber));
}

async function eraseCalls(
  db: StateDatabase,
  table: "ledger" | "model_calls",
  ids: readonly string[],
  scrubber: Scrubber,
): Promise<void> {
  for (const { id, data } of await db.selectFrom(table).select(["id", "data"]).where("id", "in", ids).execute()) {
    const left = JSON.parse(scrubber.json(data));
    // With no arguments it has no undo, and the guard cannot trace a later call to its result.
    const marks = table === "ledger" && { reversible: false, partial: true };
    const columns = { run_id: left.runId, data: JSON.stringify({ ...left, ...marks }) };
    await db.updateTable(table).set(columns).where("id", "=", id).execute();
  }
}
