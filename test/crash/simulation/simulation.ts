import { sql } from "kysely";
import { digestOf } from "../../../src/core/digest.ts";
import { Refusal } from "../../../src/core/errors.ts";
import { MINUTE, toInstant } from "../../../src/core/time.ts";
import { openState, type StateDatabase } from "../../../src/state/database.ts";
import { eventsAfter } from "../../../src/state/journal.ts";
import type { Counts } from "../counts.ts";
import { type Dice, diceOf } from "../dice.ts";
import { judge, type Violation } from "../invariants.ts";
import type { Policy } from "../policy.ts";
import { type Snapshot, Users } from "../users.ts";
import { type Service, World } from "../world.ts";
import { Injected, Life, type Surroundings } from "./life.ts";
import { MOVES, policyOf, THEMES } from "./moves.ts";
import { networkOf } from "./network.ts";
import { Scheduler } from "./scheduler.ts";
import { START } from "./telemetry.ts";

export interface History {
  readonly violations: readonly Violation[];
  readonly counts: Counts;
  /** The same for the same seed. */
  readonly fingerprint: string;
}

/** Plays one history on the real workflow code and judges it. `tell` hears each move and each event. */
export async function simulate(seed: number, tell?: (line: string) => void): Promise<History> {
  const realFetch = globalThis.fetch;
  try {
    return await new Simulation(await emptyState(), seed, tell).play();
  } finally {
    globalThis.fetch = realFetch;
  }
}

let opened: Promise<StateDatabase> | undefined;
let tables: readonly { name: string }[] | undefined;

/** Making the tables costs as much as a short history, so all histories share one store. */
export function store(): Promise<StateDatabase> {
  opened ??= openState();
  return opened;
}

async function emptyState(): Promise<StateDatabase> {
  const db = await store();
  tables ??= await db.introspection.getTables();
  for (const { name } of tables) await sql`delete from ${sql.table(name)}`.execute(db);
  return db;
}

export class Simulation implements Surroundings {
  readonly db: StateDatabase;
  readonly dice: Dice;
  readonly world: World;
  readonly users: Users;
  readonly scheduler: Scheduler;
  readonly watched: readonly Service[];
  life: Life;
  nextPolicy: Policy;
  wantsFreeze = false;
  freezeRequests = 0;
  freezing: Promise<unknown> = Promise.resolve();
  readonly #tell?: (line: string) => void;
  readonly #surprises: Violation[] = [];
  /** The true time of each reading of Nightdesk's clock. */
  readonly #readings = new Map([[START, START]]);
  #now = START;
  #skew = 0;
  #ids = 0;
  #told = 0;
  #calm = false;

  constructor(db: StateDatabase, seed: number, tell?: (line: string) => void) {
    const dice = diceOf(seed);
    const time = {
      now: () => this.#now,
      clock: () => this.#now + this.#skew,
      trueTimeOf: (reading: number) => this.#readings.get(reading) ?? reading,
    };
    [this.db, this.dice, this.#tell, this.nextPolicy] = [db, dice, tell, policyOf(dice)];
    this.world = new World(time, dice.chance(0.75) ? ["pay"] : ["pay", "cart"], this.nextPolicy);
    this.users = new Users(this.world);
    this.scheduler = new Scheduler(dice);
    this.watched = this.world.services.filter(() => dice.chance(0.5));
    this.life = new Life(this);
  }

  readonly newId = (prefix: string): string => `${prefix}-${++this.#ids}`;

  readonly onError = (error: unknown): void => {
    if (error instanceof Injected || error instanceof Refusal) return;
    this.#surprises.push({ invariant: "stuck", detail: `a step threw: ${(error as Error).stack}` });
  };

  /** Starts a request to the present process, and leaves it running. */
  start(work: (life: Life) => Promise<unknown>): Promise<unknown> {
    const { life } = this;
    const answered = work(life).catch(this.onError);
    this.scheduler.track(answered.then(() => life.desk.idle()));
    return answered;
  }

  /** Moves the true time on, and Nightdesk's clock by `jump` more. */
  pass(ms: number, jump = 0): void {
    [this.#now, this.#skew] = [this.#now + ms, this.#skew + jump];
    this.#readings.set(this.#now + this.#skew, this.#now);
    this.world.wasSetBack ||= jump < 0 && !this.#calm;
    this.users.noteChange();
  }

  async play(): Promise<History> {
    const { dice, world, users } = this;
    const [current, isCalm] = [() => this.life, () => this.#calm];
    globalThis.fetch = networkOf(this, current, isCalm) as unknown as typeof fetch;
    const { opening, weights } = THEMES[dice.weighted({ services: 9, pace: 2, guard: 6, undo: 3 })];
    const moves = [...opening, ...Array.from({ length: dice.between(4, 10) }, () => dice.weighted(weights))];
    await this.life.desk.watch();
    for (const move of moves) await this.#make(move);

    this.#calm = true;
    this.life.defuse();
    await this.#drain();
    if (this.life.dead || dice.chance(0.3)) await this.#restart();
    const rested = await this.#rest("rest");
    const firing = users.firing();
    const healed = await this.#heal(rested);
    const events = await eventsAfter<{ type: string; status?: string }>(this.db, 0, 10_000);
    world.counts.add("approvals that expired", events.filter(({ status }) => status === "expired").length);
    world.counts.add("approvals by a rule", healed.approvals.filter(({ rule }) => rule).length);
    world.counts.add(
      "actions delayed by a cool-down or the cap",
      events.filter(({ type }) => type === "action.delayed").length,
    );
    for (const { resolution = "left open" } of healed.incidents) world.counts.add(`incidents ${resolution}`);
    return {
      violations: [...this.#surprises, ...judge({ world, users, rested, firing, healed })],
      counts: world.counts,
      fingerprint: digestOf([events.map(({ type, stream, at }) => type + stream + at), world.deliveries]),
    };
  }

  async #make(move: keyof typeof MOVES): Promise<void> {
    const { dice, life } = this;
    if (dice.chance(0.25)) {
      const point = dice.weighted({ statement: 4, commit: 5, network: 1 });
      life.light(point, dice.between(0, point === "statement" ? 50 : 4), dice.chance(0.75));
    }
    MOVES[move](this);
    if (move === "wait" || move === "jump" || dice.chance(0.1)) this.pulse();
    await this.scheduler.run(dice.chance(0.7) ? Infinity : dice.between(0, 4));
    await this.#narrate(move);
    if (life.dead) await this.#restart();
  }

  pulse(): void {
    for (const loop of this.life.pulse()) this.start(() => loop);
  }

  async #drain(): Promise<void> {
    if (!(await this.scheduler.drain())) this.#surprises.push({ invariant: "stuck", detail: "some work never ended" });
  }

  async #restart(): Promise<void> {
    this.life.dead = true;
    await this.#drain();
    await this.#narrate("the process is gone");
    this.world.policy = this.nextPolicy;
    this.pass(this.dice.chance(0.9) ? this.dice.between(1, MINUTE) : 25 * MINUTE + 1);
    this.life = new Life(this);
    this.start(({ desk }) => desk.watch());
    await this.#drain();
    this.start(({ desk }) => desk.alerts.watch().then(() => desk.wake()));
  }

  /** Lets all work end. The second pulse takes up what the first one raised. */
  async #rest(name: string): Promise<Snapshot> {
    await this.#drain();
    for (const ms of [MINUTE + 1, 3001]) {
      this.pass(ms);
      this.pulse();
      await this.#drain();
    }
    await this.#narrate(name);
    return this.life.door.snapshot();
  }

  /** Mends every service and the clock, and waits out the furthest that the clock ever showed. */
  async #heal(rested: Snapshot): Promise<Snapshot> {
    const { world, users } = this;
    if (world.services.every(({ outages }) => outages.length === 0)) return rested;
    for (const service of world.services) {
      service.release("good", this.#now);
      service.mute(false, this.#now);
    }
    this.pass(Math.max(...this.#readings.keys(), this.#now) - this.#now + 2 * MINUTE, -this.#skew);
    for (const alarm of users.alarms) this.start(({ door }) => users.alert(door, alarm, "resolved"));
    await this.#drain();
    this.pulse();
    await this.#drain();
    this.pass(10 * MINUTE);
    return this.#rest("heal");
  }

  async #narrate(what: string): Promise<void> {
    if (!this.#tell) return;
    this.#tell(`${toInstant(this.#now)} ${what}${this.#skew ? ` (clock off by ${this.#skew / 1000} s)` : ""}`);
    for (const event of await eventsAfter<Record<string, unknown> & { type: string }>(this.db, this.#told, 10_000)) {
      const { position, stream, type, trigger, status, outcome, verification, reason, resolution, on } = event;
      const detail =
        event.diagnosis?.summary ?? trigger ?? status ?? outcome ?? verification ?? reason ?? resolution ?? on;
      this.#tell(`    ${stream} ${type} ${JSON.stringify(detail) ?? ""}`);
      this.#told = position;
    }
  }
}
