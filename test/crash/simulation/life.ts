import { ConductWatch } from "../../../src/agents/conduct/watch.ts";
import { Guard } from "../../../src/agents/guard/guard.ts";
import { ledger } from "../../../src/agents/ledger/ledger.ts";
import { withAgents } from "../../../src/agents/ledger/source.ts";
import { listApprovals } from "../../../src/approvals/store.ts";
import { type Config, configSchema } from "../../../src/config/schema.ts";
import type { IdMaker } from "../../../src/core/digest.ts";
import { entryOf } from "../../../src/core/maps.ts";
import { Desk } from "../../../src/incidents/desk.ts";
import { getIncident, listIncidents } from "../../../src/incidents/store.ts";
import type { StateDatabase } from "../../../src/state/database.ts";
import { Journal } from "../../../src/state/journal.ts";
import type { Dice } from "../dice.ts";
import { settingsFor } from "../policy.ts";
import type { Door } from "../users.ts";
import type { Service, World } from "../world.ts";
import type { Scheduler } from "./scheduler.ts";
import { BUCKET, detectionOf, sourceOf } from "./telemetry.ts";

/** A fault that the simulation made. Any other error is the product's own. */
export class Injected extends Error {}

/** Where a process can be stopped, or its write refused. */
export type Point = "statement" | "commit" | "network";

/** What outlasts a process. */
export interface Surroundings {
  readonly db: StateDatabase;
  readonly world: World;
  readonly dice: Dice;
  readonly scheduler: Scheduler;
  readonly newId: IdMaker;
  /** The services that the detector watches. The others are known only by their alerts. */
  readonly watched: readonly Service[];
  onError(error: unknown): void;
}

/** `fetch` refuses this port, so nothing could leave even if the stand-in for it were missing. */
const TARGETS = "http://127.0.0.1:9";
const ALL = { limit: 1000 };
const configs = new Map<string, Config>();

function configOf({ policy, services }: World): Config {
  const names = services.map(({ name }) => ({ subject: name }));
  return entryOf(configs, JSON.stringify([policy, names]), () => {
    const detection = { bucket: `${BUCKET}ms`, lateness: "0s" };
    return { ...configSchema.parse({ ...settingsFor(policy, names, TARGETS), detection }), secrets: [] };
  });
}

/** One process of Nightdesk, from its start to its crash. Once it is dead, all that it tries to do fails. */
export class Life {
  readonly journal: Journal;
  readonly desk: Desk;
  readonly guard: Guard;
  dead = false;
  #fuse?: { point: Point; left: number; fatal: boolean };
  readonly #around: Surroundings;

  constructor(around: Surroundings) {
    const { world, scheduler, dice, newId, onError } = around;
    this.#around = around;
    this.journal = this.#openJournal();
    const common = { journal: this.journal, config: configOf(world), clock: world.time.clock, newId };
    const conduct = new ConductWatch({ db: this.journal.db, bucketMs: BUCKET });
    const read = async () => {
      if (dice.chance(0.3)) await scheduler.pause();
      this.#breathe();
    };
    const source = withAgents(sourceOf(world, read), this.journal.db);
    const detection = detectionOf(around.watched, world);
    this.guard = new Guard({ ...common, fleet: conduct.fleet });
    this.desk = new Desk({ ...common, source, detection, conduct, guard: this.guard, onError });
  }

  /** After so many more points of a kind, the process dies there or, if it is not fatal, that one step fails. */
  light(point: Point, left: number, fatal: boolean): void {
    this.#fuse = { point, left, fatal };
  }

  defuse(): void {
    this.#fuse = undefined;
  }

  /** Passes a point at which a fault may strike. */
  pass(point: Point): void {
    this.#breathe();
    const fuse = this.#fuse;
    if (fuse?.point !== point || fuse.left-- > 0) return;
    this.#fuse = undefined;
    this.dead = fuse.fatal;
    this.#around.world.counts.add(`${fuse.fatal ? "crashes" : "failures"} at a ${point} step`);
    throw new Injected(`injected at a ${point} step`);
  }

  /** Each loop of the running server, once, side by side. */
  pulse(): Promise<unknown>[] {
    const { desk, guard } = this;
    const woken = Promise.allSettled([desk.watch(), desk.alerts.watch()]).then(async (passes) => {
      await desk.wake();
      for (const pass of passes) if (pass.status === "rejected") throw pass.reason;
    });
    return [woken, guard.sweep()];
  }

  readonly door: Door = {
    alert: ({ service, name, startsAt }, status) => {
      const alert = { vendor: "Alertmanager", id: service + name, severity: "critical" } as const;
      return this.#answer(this.desk.alerts.receive([{ ...alert, status, name, startsAt, labels: { service } }]));
    },
    inbox: async () => (await listApprovals(this.journal.db, { ...ALL, status: "pending" })).items,
    decide: (id, decision, actor) => this.#answer(this.desk.decide(id, decision, actor)),
    check: ({ agent: subject, ref, amount }) => {
      const agent = { subject, environment: "", namespace: "" };
      return this.#answer(this.guard.check({ agent, runId: ref, callId: ref, tool: "pay", args: { ref, amount } }));
    },
    report: (id) => this.guard.report(id, undefined, { result: "paid" }),
    snapshot: async () => {
      const { db } = this.#around;
      const { items } = await listIncidents(db, ALL);
      return {
        incidents: await Promise.all(items.map(({ id }) => getIncident(db, id))),
        approvals: (await listApprovals(db, ALL)).items,
        ledger: await ledger.entries(db, { ...ALL, from: 0, to: Number.MAX_SAFE_INTEGER }),
      };
    },
  };

  /** A dead process answers no one. */
  #answer<Result>(work: Promise<Result>): Promise<Result> {
    return work.finally(() => this.#breathe());
  }

  #breathe(): void {
    if (this.dead) throw new Injected("injected: the process is gone");
  }

  #openJournal(): Journal {
    const { db, scheduler } = this.#around;
    const journal = new Journal(
      db.withPlugin({
        transformQuery: ({ node }) => {
          this.pass("statement");
          return node;
        },
        transformResult: async ({ result }) => result,
      }),
    );
    const transact = journal.transact.bind(journal);
    journal.transact = async (work) => {
      await scheduler.pause();
      this.#breathe();
      const result = await transact(async (transaction) => {
        const result = await work(transaction);
        this.pass("commit");
        return result;
      });
      // A commit that is stored is never reported as failed, but the process may die before it can say so.
      if (this.#fuse?.fatal) this.pass("commit");
      return result;
    };
    return journal;
  }
}
