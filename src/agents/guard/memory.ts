import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { Step, ToolCall } from "../call.ts";
import type { LedgerEntry } from "../ledger/entry.ts";
import { LIMITS } from "../provenance/limits.ts";
import { EMPTY_PROFILE, type Profile } from "../provenance/profile.ts";
import { AGENT_UNINDEXED } from "../tables.ts";

type RunRef = Pick<ToolCall, "agent" | "runId" | "callId">;

/** One more than the provenance check takes, so that it can tell when a run is too long. */
const KEPT_STEPS = LIMITS.steps + 1;
const MAX_RUN_CHARACTERS = 32 * 1024 * 1024;
const RUN_OVERHEAD = 500;

interface Run {
  readonly steps: readonly Step[];
  readonly size: number;
}

const keyOf = ({ agent, runId }: RunRef): string => subjectKey(agent) + runId;
const isAlone = ({ runId, callId }: RunRef): boolean => runId === callId;
const sizeOf = (steps: readonly Step[]): number => JSON.stringify(steps).length + RUN_OVERHEAD;

/** The steps of recent runs. The same objects are given each time, so that each result is indexed once. */
export class Runs {
  readonly #runs = new LRUCache<string, Run>({ maxSize: MAX_RUN_CHARACTERS, sizeCalculation: ({ size }) => size });

  /** The calls whose results were reported, from the ledger if the run is not at hand. */
  async reported(db: StateDatabase, run: RunRef): Promise<readonly Step[]> {
    if (isAlone(run)) return [];
    const known = this.#runs.get(keyOf(run));
    if (known) return known.steps;
    const rows = await db
      .selectFrom("ledger")
      .select("data")
      .where("run_id", "=", run.runId)
      .where(AGENT_UNINDEXED, "=", subjectKey(run.agent))
      .where("decision", "is not", null)
      .where("outcome", "in", ["ok", "failed"])
      .orderBy("time", "desc")
      .orderBy("row", "desc")
      .limit(KEPT_STEPS)
      .execute();
    const steps = rows
      .map(({ data }): LedgerEntry => JSON.parse(data))
      .map(({ callId, tool, args, result, partial }) => ({ callId, tool, args, result, partial }))
      .reverse();
    this.#runs.set(keyOf(run), { steps, size: sizeOf(steps) });
    return steps;
  }

  /** The reported steps, if they need no query. */
  atHand(run: RunRef): readonly Step[] {
    return this.#runs.peek(keyOf(run))?.steps ?? [];
  }

  async add(db: StateDatabase, run: RunRef, step: Step): Promise<void> {
    if (isAlone(run)) return;
    const before = await this.reported(db, run);
    const steps = [...before.slice(1 - KEPT_STEPS), step];
    const size = this.#runs.peek(keyOf(run))?.size ?? MAX_RUN_CHARACTERS;
    this.#runs.set(keyOf(run), { steps, size: size + sizeOf([step]) });
  }

  /** What the run's last call was judged on, as far as that is still known. */
  async latest(db: StateDatabase, run: RunRef): Promise<readonly Step[]> {
    return this.#runs.get(`given ${keyOf(run)}`)?.steps ?? this.reported(db, run);
  }

  /** The steps that a client sent, as the objects that were used for them before. */
  given(run: RunRef, sent: readonly Step[]): readonly Step[] {
    const key = `given ${keyOf(run)}`;
    const before = this.#runs.get(key)?.steps ?? [];
    const steps = sent.map((step, at) => (isDeepStrictEqual(before[at], step) ? (before[at] ?? step) : step));
    this.#runs.set(key, { steps, size: sizeOf(steps) });
    return steps;
  }
}

/** What the provenance check has learned of each agent. It is saved now and then: losing a little only holds more. */
export class Profiles {
  readonly #profiles = new Map<string, Profile>();
  readonly #unsaved = new Set<string>();

  async of(db: StateDatabase, agent: SubjectRef): Promise<Profile> {
    const key = subjectKey(agent);
    const known = this.#profiles.get(key);
    if (known) return known;
    const row = await db.selectFrom("agents").select("profile").where("agent", "=", key).executeTakeFirst();
    return row?.profile ? JSON.parse(row.profile) : EMPTY_PROFILE;
  }

  set(agent: SubjectRef, profile: Profile): void {
    this.#profiles.set(subjectKey(agent), profile);
    this.#unsaved.add(subjectKey(agent));
  }

  async save(db: StateDatabase): Promise<void> {
    for (const agent of [...this.#unsaved]) {
      this.#unsaved.delete(agent);
      const profile = JSON.stringify(this.#profiles.get(agent));
      await db.updateTable("agents").set({ profile }).where("agent", "=", agent).execute();
    }
  }
}
