import { setImmediate } from "node:timers/promises";
import { entryOf } from "../../core/maps.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import { floorTo, HOUR, type Window } from "../../core/time.ts";
import type { StateDatabase } from "../../state/database.ts";
import { precompiled } from "../../state/precompiled.ts";
import type { AgentTables } from "../tables.ts";
import type { LedgerEntry, UsageEntry } from "./entry.ts";
import { plus, totalsOfUsage, Work } from "./totals.ts";

interface Sighting {
  readonly hours: Map<number, Work>;
  first: number;
  last: number;
  guarded?: number;
}

type Hour = AgentTables["agent_hours"];

const readHour = precompiled((db, { agent, hour }: Omit<Hour, "data">) =>
  db.selectFrom("agent_hours").select("data").where("hour", "=", hour).where("agent", "=", agent),
);

const writeHour = precompiled((db, { agent, hour, data }: Hour) =>
  db
    .insertInto("agent_hours")
    .values({ agent, hour, data })
    .onConflict((conflict) =>
      conflict.columns(["hour", "agent"]).doUpdateSet(({ ref }) => ({ data: ref("excluded.data") })),
    ),
);

const readSeen = precompiled((db, { agent }: { agent: string }) =>
  db.selectFrom("agents").select(["first_seen", "last_seen", "guarded_at"]).where("agent", "=", agent),
);

const writeSeen = precompiled(
  (db, { agent, first_seen, last_seen, guarded_at }: Omit<AgentTables["agents"], "state" | "profile">) =>
    db
      .insertInto("agents")
      .values({ agent, first_seen, last_seen, guarded_at })
      .onConflict((conflict) => conflict.column("agent").doUpdateSet({ first_seen, last_seen, guarded_at })),
);

/** One transaction's changes to the hourly sums, and to when each agent was seen. */
export class Hours {
  readonly #agents = new Map<string, Sighting>();

  addCall(entry: LedgerEntry, sign: 1 | -1): void {
    this.#workOf(entry, sign, entry.guard !== undefined).addCall(entry, sign);
  }

  addUsage(usage: UsageEntry, sign: 1 | -1): void {
    const work = this.#workOf(usage, sign, false);
    work.model = plus(work.model, totalsOfUsage(usage), sign);
  }

  async save(db: StateDatabase): Promise<void> {
    for (const [agent, { hours, first, last, guarded }] of this.#agents) {
      for (const [hour, work] of hours) {
        const [stored] = await readHour(db, { agent, hour });
        await writeHour(db, { agent, hour, data: JSON.stringify(stored ? work.addStored(stored.data) : work) });
      }
      if (first > last) continue;
      const [known] = await readSeen(db, { agent });
      await writeSeen(db, {
        agent,
        first_seen: Math.min(first, known?.first_seen ?? first),
        last_seen: Math.max(last, known?.last_seen ?? last),
        guarded_at: Math.max(guarded ?? 0, known?.guarded_at ?? 0) || null,
      });
    }
  }

  #workOf({ agent, time }: { agent: SubjectRef; time: number }, sign: 1 | -1, guarded: boolean): Work {
    const seen = entryOf(this.#agents, subjectKey(agent), (): Sighting => {
      return { hours: new Map(), first: Infinity, last: -Infinity };
    });
    if (sign > 0) {
      seen.first = Math.min(seen.first, time);
      seen.last = Math.max(seen.last, time);
      if (guarded) seen.guarded = Math.max(seen.guarded ?? time, time);
    }
    return entryOf(seen.hours, floorTo(time, HOUR), () => new Work());
  }
}

/** The guard shares the thread, so a long period is summed in short steps. */
const ROWS_PER_STEP = 500;

/** By the agent's key. The window is widened to whole hours. */
export async function workIn(db: StateDatabase, { from, to }: Window): Promise<Map<string, Work>> {
  // Newest first, so that a tool is classed as it was last.
  const all = db.selectFrom("agent_hours").selectAll().where("hour", ">=", floorTo(from, HOUR));
  const ordered = all.orderBy("hour", "desc").orderBy("agent", "desc").limit(ROWS_PER_STEP);
  const work = new Map<string, Work>();
  for (let step = ordered.where("hour", "<", to); ; await setImmediate()) {
    const rows = await step.execute();
    for (const { agent, data } of rows) entryOf(work, agent, () => new Work()).addStored(data);
    const last = rows[ROWS_PER_STEP - 1];
    if (!last) return work;
    step = ordered
      .where("hour", "<=", last.hour)
      .where((is) => is.or([is("hour", "<", last.hour), is("agent", "<", last.agent)]));
  }
}

export interface KnownAgent extends SubjectRef {
  readonly firstSeen?: number;
  readonly lastSeen?: number;
  readonly guarded: boolean;
}

export async function knownAgents(db: StateDatabase): Promise<KnownAgent[]> {
  const rows = await db.selectFrom("agents").select(["agent", "first_seen", "last_seen", "guarded_at"]).execute();
  return rows.map((row) => {
    const [environment, namespace, subject] = JSON.parse(row.agent);
    const seen = { firstSeen: row.first_seen ?? undefined, lastSeen: row.last_seen ?? undefined };
    return { subject, environment, namespace, ...seen, guarded: row.guarded_at !== null };
  });
}
