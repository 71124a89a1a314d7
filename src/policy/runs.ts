import type { Kysely } from "kysely";
import type { ActionOutcome, Proposal } from "../actions/proposal.ts";
import { type SubjectRef, subjectKey } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";
import type { Verification } from "../incidents/events.ts";
import { key, required } from "../state/columns.ts";
import type { StateDatabase } from "../state/database.ts";

/** Something that was sent to a target. Every limit that spans incidents is counted on these. */
export interface Run {
  /** The id of its approval, or of the agent's call that it takes back. */
  id: string;
  incident_id: string;
  target: string;
  purpose: Proposal["purpose"];
  /** Null when a person approved it. */
  rule: string | null;
  started_at: Instant;
  finished_at: Instant | null;
  /** Its outcome, and later its verdict. */
  result: ActionOutcome["kind"] | Verification["verdict"] | null;
}

export interface RunTables {
  runs: Run;
}

export async function createRunTables({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable("runs")
    .addColumn("id", "text", key)
    .addColumn("incident_id", "text", required)
    .addColumn("target", "text", required)
    .addColumn("purpose", "text", required)
    .addColumn("rule", "text")
    .addColumn("started_at", "text", required)
    .addColumn("finished_at", "text")
    .addColumn("result", "text")
    .execute();
  await schema.createIndex("runs_by_target").on("runs").columns(["target", "started_at"]).execute();
  await schema.createIndex("runs_by_rule").on("runs").columns(["rule", "started_at"]).execute();
  await schema.createIndex("runs_by_end").on("runs").column("finished_at").execute();
}

/** A call's undo that failed can be approved again, under the same id. */
export async function beginRun(db: StateDatabase, begun: Omit<Run, "finished_at" | "result">): Promise<void> {
  const run = { ...begun, finished_at: null, result: null };
  await db
    .insertInto("runs")
    .values(run)
    .onConflict((conflict) => conflict.column("id").doUpdateSet(run))
    .execute();
}

export async function endRun(db: StateDatabase, id: string, result: Run["result"], at: Instant): Promise<void> {
  await db
    .updateTable("runs")
    .set({ result, finished_at: at })
    .where("id", "=", id)
    .where("finished_at", "is", null)
    .execute();
}

export async function judgeRun(db: StateDatabase, id: string, result: Verification["verdict"]): Promise<void> {
  await db.updateTable("runs").set({ result }).where("id", "=", id).execute();
}

export function runsUnderWay(db: StateDatabase): Promise<Run[]> {
  return db.selectFrom("runs").selectAll().where("finished_at", "is", null).execute();
}

/** Newest first. */
export function latestFixes(db: StateDatabase, target: SubjectRef, limit: number): Promise<Run[]> {
  const query = db.selectFrom("runs").selectAll().where("target", "=", subjectKey(target));
  return query.where("purpose", "=", "fix").orderBy("started_at", "desc").limit(limit).execute();
}

export async function runsByRule(db: StateDatabase, rule: string, since: Instant): Promise<number> {
  const query = db.selectFrom("runs").select("id").where("rule", "=", rule).where("purpose", "=", "fix");
  return (await query.where("started_at", ">", since).execute()).length;
}
