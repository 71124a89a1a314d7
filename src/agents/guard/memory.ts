import { isDeepStrictEqual } from "node:util";
import { type SelectQueryBuilder, sql } from "kysely";
import { LRUCache } from "lru-cache";
import { Refusal } from "../../core/errors.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import { isShared, type StateDatabase } from "../../state/database.ts";
import type { Tables } from "../../state/tables.ts";
import type { Step, ToolCall } from "../call.ts";
import type { LedgerEntry } from "../ledger/entry.ts";
import { LIMITS } from "../provenance/limits.ts";
import { EMPTY_PROFILE, type Profile } from "../provenance/profile.ts";
import { AGENT_UNINDEXED } from "../tables.ts";
import type { SentStep } from "./protocol.ts";

type RunRef = Pick<ToolCall, "agent" | "runId" | "callId">;

/** One more than the provenance check takes, so that it can tell when a run is too long. */
const KEPT_STEPS = LIMITS.steps + 1;
const MAX_RUN_CHARACTERS = 32 * 1024 * 1024;
const RUN_OVERHEAD = 500;
/** About what one request can hold, so that marks let no client build a larger run. */
const MAX_MARKED_CHARACTERS = 2 * LIMITS.runCharacters;

interface Run {
  readonly steps: readonly Step[];
  readonly size: number;
  /** Among replicas: the ledger's id for each step. */
  readonly ids?: readonly string[];
  /** Of steps that a client sent: those that it marked. */
  readonly marked?: ReadonlyMap<string, Step>;
}

const keyOf = ({ agent, runId }: RunRef): string => subjectKey(agent) + runId;
const isAlone = ({ runId, callId }: RunRef): boolean => runId === callId;

const sizes = new WeakMap<Step, number>();

function sizeOf(steps: readonly Step[]): number {
  return steps.reduce((sum, step) => {
    const size = sizes.get(step) ?? JSON.stringify(step).length;
    sizes.set(step, size);
    return sum + size;
  }, RUN_OVERHEAD);
}

function sendWhole(): never {
  throw new Refusal("conflict", "steps: a marked step is not at hand. Send each step whole.");
}

function reusing(known: Step | undefined, { callId, tool, args, result }: SentStep): Step {
  const step = { callId, tool, args, result };
  return known && isDeepStrictEqual(known, step) ? known : step;
}

function reportedIn(db: StateDatabase, run: RunRef): SelectQueryBuilder<Tables, "ledger", object> {
  return db
    .selectFrom("ledger")
    .where("run_id", "=", run.runId)
    .where(AGENT_UNINDEXED, "=", subjectKey(run.agent))
    .where("decision", "is not", null)
    .where("outcome", "in", ["ok", "failed"])
    .orderBy("time", "desc")
    .orderBy("row", "desc")
    .limit(KEPT_STEPS);
}

function stepOf({ data }: { readonly data: string }): Step {
  const { callId, tool, args, result, partial }: LedgerEntry = JSON.parse(data);
  return { callId, tool, args, result, partial };
}

/**
 * The steps of recent runs. The same objects are given each time, so that each result is indexed once.
 * Among replicas the ledger alone says what a run's steps are, so that every replica rules alike.
 */
export class Runs {
  readonly #runs = new LRUCache<string, Run>({ maxSize: MAX_RUN_CHARACTERS, sizeCalculation: ({ size }) => size });

  /** The calls whose results were reported, from the ledger if the run is not at hand. */
  async reported(db: StateDatabase, run: RunRef): Promise<readonly Step[]> {
    if (isAlone(run)) return [];
    if (isShared(db)) return this.#catchUp(db, run);
    const known = this.#runs.get(keyOf(run));
    if (known) return known.steps;
    const steps = (await reportedIn(db, run).select("data").execute()).map(stepOf).reverse();
    this.#runs.set(keyOf(run), { steps, size: sizeOf(steps) });
    return steps;
  }

  /** The reported steps, if they need no query. */
  atHand(run: RunRef): readonly Step[] {
    return this.#runs.peek(keyOf(run))?.steps ?? [];
  }

  async add(db: StateDatabase, run: RunRef, step: Step): Promise<void> {
    if (isAlone(run) || isShared(db)) return;
    const before = await this.reported(db, run);
    const steps = [...before.slice(1 - KEPT_STEPS), step];
    const size = this.#runs.peek(keyOf(run))?.size ?? MAX_RUN_CHARACTERS;
    this.#runs.set(keyOf(run), { steps, size: size + sizeOf([step]) });
  }

  /** What the run's last call was judged on, as far as that is still known. */
  async latest(db: StateDatabase, run: RunRef): Promise<readonly Step[]> {
    const given = isShared(db) ? undefined : this.#runs.get(`given ${keyOf(run)}`);
    return given?.steps ?? this.reported(db, run);
  }

  /** The steps that a client sent, as the objects that were used for them before. */
  given(run: RunRef, sent: readonly (SentStep | string)[]): readonly Step[] {
    const key = `given ${keyOf(run)}`;
    const before = this.#runs.get(key);
    const marked = new Map<string, Step>();
    const steps = sent.map((one, at) => {
      const mark = typeof one === "string" ? one : one.mark;
      const step =
        typeof one === "string" ? (before?.marked?.get(one) ?? sendWhole()) : reusing(before?.steps[at], one);
      if (mark) marked.set(mark, step);
      return step;
    });
    const size = sizeOf(steps);
    if (size > MAX_MARKED_CHARACTERS && sent.some((one) => typeof one === "string")) sendWhole();
    this.#runs.set(key, { steps, size, marked });
    return steps;
  }

  /** Reads only the steps that are not at hand. */
  async #catchUp(db: StateDatabase, run: RunRef): Promise<readonly Step[]> {
    const known = this.#runs.get(keyOf(run));
    const atHand = new Map(known?.ids?.map((id, at) => [id, known.steps[at] as Step]));
    const unread = sql<string | null>`case when id = any(${[...atHand.keys()]}) then null else data end`;
    const rows = (
      await reportedIn(db, run)
        .select(["id", unread.as("data")])
        .execute()
    ).reverse();
    const steps = rows.map(({ id, data }) => atHand.get(id) ?? stepOf({ data: data as string }));
    const size = rows.reduce((sum, { data }) => sum + (data?.length ?? 0), known?.size ?? RUN_OVERHEAD);
    this.#runs.set(keyOf(run), { steps, size, ids: rows.map(({ id }) => id) });
    return steps;
  }
}

/**
 * What the provenance check has learned of each agent. One process saves it now and then, since losing a little only
 * holds more. Among replicas it is read and saved in each transaction.
 */
export class Profiles {
  readonly #profiles = new Map<string, Profile>();
  readonly #unsaved = new Set<string>();
  /** Among replicas: the one transaction for which these hold. */
  #readIn: StateDatabase | undefined;

  async of(db: StateDatabase, agent: SubjectRef): Promise<Profile> {
    if (db !== this.#readIn && isShared(db)) {
      this.#readIn = db;
      this.#profiles.clear();
      this.#unsaved.clear();
    }
    const key = subjectKey(agent);
    const known = this.#profiles.get(key);
    if (known) return known;
    const row = await db.selectFrom("agents").select("profile").where("agent", "=", key).executeTakeFirst();
    const profile = row?.profile ? JSON.parse(row.profile) : EMPTY_PROFILE;
    if (this.#readIn) this.#profiles.set(key, profile);
    return profile;
  }

  set(agent: SubjectRef, profile: Profile): void {
    this.#profiles.set(subjectKey(agent), profile);
    this.#unsaved.add(subjectKey(agent));
  }

  /** At the end of each transaction. */
  async share(db: StateDatabase): Promise<void> {
    if (db === this.#readIn) await this.#write(db);
  }

  /** Now and then. */
  async save(db: StateDatabase): Promise<void> {
    if (!isShared(db)) await this.#write(db);
  }

  async #write(db: StateDatabase): Promise<void> {
    for (const agent of [...this.#unsaved]) {
      this.#unsaved.delete(agent);
      const profile = JSON.stringify(this.#profiles.get(agent));
      await db.updateTable("agents").set({ profile }).where("agent", "=", agent).execute();
    }
  }
}
