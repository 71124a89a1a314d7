import { HOUR, MINUTE, SECOND, toInstant } from "../../../src/core/time.ts";
import { listIncidents } from "../../../src/incidents/store.ts";
import { setFreeze } from "../../../src/policy/freeze.ts";
import type { Dice } from "../dice.ts";
import { HOLD_ABOVE, PAYOUT_LIMIT, type Policy } from "../policy.ts";
import type { Simulation } from "./simulation.ts";

const PEOPLE = ["first approver", "second approver"];
const MODES = ["shadow", "ask", "automatic"] as const;
const COOL_DOWN = 15 * MINUTE;

export function policyOf(dice: Dice): Policy {
  return {
    idempotent: dice.chance(0.5),
    inspectable: dice.chance(0.5),
    edition: 1,
    budget: dice.pick([100, 200]),
    autonomy: dice.weighted({ ask: 2, automatic: 1 }),
    coolDownMs: dice.pick([0, COOL_DOWN]),
    cap: dice.pick([1, 3]),
    people: dice.pick([1, 1, 1, 2]),
  };
}

/** What can happen next. Each starts some work and leaves it running, so that the moves after it race with it. */
export const MOVES = {
  outage(sim: Simulation) {
    const { world, users, dice } = sim;
    const service = dice.pick(world.services);
    if (service.broken) return;
    const began = world.time.now();
    service.release(`bad-${service.outages.length}`, began);
    sim.pass(dice.between(3 * MINUTE, 5 * MINUTE));
    if (!sim.watched.includes(service) || dice.chance(0.3)) {
      const alarm = users.newAlarm(service.name, "HighErrorRate", began);
      sim.start(({ door }) => users.alert(door, alarm, "firing"));
    }
  },

  /** The trouble ends by itself, or only its telemetry does. Either way its alert resolves. */
  lull(sim: Simulation) {
    const { world, users, dice } = sim;
    const service = dice.pick(world.services);
    if (dice.chance(0.5)) service.mute(true, world.time.now());
    else service.release(`good-${service.outages.length}`, world.time.now());
    for (const alarm of users.alarms.filter((one) => one.service === service.name && !one.ended))
      sim.start(({ door }) => users.alert(door, alarm, "resolved"));
  },

  /** Any alert that was ever sent comes again. */
  echo(sim: Simulation) {
    const { users, dice, world } = sim;
    if (users.alarms.length === 0) return;
    const alarm = dice.pick(users.alarms);
    const status = alarm.ended && dice.chance(0.5) ? "resolved" : "firing";
    world.counts.add("duplicate or late alerts");
    sim.start(({ door }) => users.alert(door, alarm, status));
  },

  /** One person, or two at once, decides on what is in the inbox or on a page that was left open. */
  decide(sim: Simulation) {
    const { users, dice, world } = sim;
    sim.start(async ({ door }) => {
      const inbox = await door.inbox();
      if (inbox.length === 0 && dice.chance(0.7)) return sim.pulse();
      const seen = inbox.length > 0 && dice.chance(0.9) ? inbox : users.votes.map(({ approval }) => approval);
      if (seen.length === 0) return;
      const approval = dice.pick(seen);
      const people = dice.chance(0.4) ? PEOPLE : [dice.pick(PEOPLE)];
      if (people.length > 1) world.counts.add("simultaneous decisions");
      for (const person of people) {
        const verdict = dice.weighted({ approved: 8, rejected: 1, redirected: 1 });
        const choice = { verdict, note: "look again", ...(dice.chance(0.08) && { digest: "of something else" }) };
        sim.start((life) => users.vote(life.door, approval, person, choice));
      }
    });
  },

  /** Everything in the inbox is approved at once, so that the actions compete. */
  approveAll(sim: Simulation) {
    sim.start(async ({ door }) => {
      for (const approval of await door.inbox())
        for (const person of PEOPLE.slice(0, sim.world.policy.people))
          sim.start((life) => sim.users.vote(life.door, approval, person));
    });
  },

  steer(sim: Simulation) {
    const redirect = { kind: "redirect", note: "look again" } as const;
    const command = sim.dice.chance(0.8) ? redirect : ({ kind: "close", resolution: "closed" } as const);
    sim.start(async ({ journal, desk }) => {
      const { items } = await listIncidents(journal.db, { status: "open", limit: 10 });
      if (items.length > 0) await desk.command(sim.dice.pick(items).id, command, PEOPLE[0]);
    });
  },

  refund(sim: Simulation) {
    const { users, dice } = sim;
    for (let count = dice.between(1, 3); count > 0; count--) {
      const call = users.newCall("refunds", dice.between(20, HOLD_ABOVE + 20));
      sim.start(({ door }) => users.ask(door, call));
    }
  },

  payout(sim: Simulation) {
    const { users, dice } = sim;
    for (let count = dice.between(1, 2); count > 0; count--) {
      const call = users.newCall("payouts", dice.between(PAYOUT_LIMIT - 5, PAYOUT_LIMIT + 40));
      sim.start(({ door }) => users.ask(door, call));
    }
  },

  /** Agents ask again about calls that are held or got no answer, and now and then about one that is settled. */
  retry(sim: Simulation) {
    const { users, dice, world } = sim;
    for (const call of users.calls.slice(-6)) {
      if ((call.answers.at(-1)?.decision ?? "hold") !== "hold" && dice.chance(0.85)) continue;
      world.counts.add("repeated questions to the guard");
      sim.start(({ door }) => users.ask(door, call));
    }
  },

  wait(sim: Simulation) {
    sim.pass(
      sim.dice.chance(0.75) ? sim.dice.between(5 * SECOND, 4 * MINUTE) : sim.dice.between(10 * MINUTE, HOUR / 2),
    );
  },

  jump(sim: Simulation) {
    const ms = sim.dice.pick([-1, 1]) * sim.dice.between(SECOND, sim.dice.pick([MINUTE, HOUR / 2, HOUR / 2, 2 * HOUR]));
    sim.world.counts.add(`clock jumps ${ms < 0 ? "back" : "forward"}`);
    sim.pass(1, ms);
  },

  freeze(sim: Simulation) {
    const { world } = sim;
    const on = !sim.wantsFreeze;
    [sim.wantsFreeze, world.frozen] = [on, false];
    const asked = ++sim.freezeRequests;
    sim.freezing = sim.freezing.then(() =>
      sim.start(async ({ journal }) => {
        await journal.transact((db) => setFreeze(db, { on }, { at: toInstant(world.time.clock()), actor: PEOPLE[0] }));
        world.frozen = on && asked === sim.freezeRequests;
        world.counts.add("policy changes: freeze");
      }),
    );
  },

  /** The configuration is read at the start, so a change to it comes with a restart. */
  reconfigure(sim: Simulation) {
    const { policy } = sim.world;
    const changes = {
      catalogue: { edition: 3 - policy.edition },
      budget: { budget: 300 - policy.budget },
      autonomy: { autonomy: sim.dice.pick(MODES.filter((mode) => mode !== policy.autonomy)) },
      "cool-down": { coolDownMs: COOL_DOWN - policy.coolDownMs },
      cap: { cap: 4 - policy.cap },
      "two people": { people: 3 - policy.people },
    };
    const [what, change] = sim.dice.pick(Object.entries(changes));
    sim.world.counts.add(`policy changes: ${what}`);
    sim.nextPolicy = { ...policy, ...change };
    sim.life.dead = true;
  },
};

type Weights = Partial<Record<keyof typeof MOVES, number>>;
const UPSETS: Weights = { wait: 3, jump: 1.5, reconfigure: 1 };

/** A history keeps to one theme, since a short one that tried everything would get deep into nothing. */
export const THEMES: Record<string, { opening: (keyof typeof MOVES)[]; weights: Weights }> = {
  services: {
    opening: ["outage", "outage", "wait"],
    weights: { ...UPSETS, decide: 6, outage: 1, lull: 1.5, echo: 1, steer: 1, freeze: 1.5 },
  },
  pace: {
    opening: ["payout", "outage", "wait", "approveAll"],
    weights: { ...UPSETS, wait: 1, approveAll: 5, steer: 4, outage: 1 },
  },
  guard: { opening: ["refund"], weights: { ...UPSETS, wait: 1.5, refund: 4, retry: 3, decide: 3 } },
  undo: {
    opening: ["payout", "wait", "wait"],
    weights: { ...UPSETS, decide: 6, payout: 1, retry: 0.5, steer: 1, freeze: 1.5 },
  },
};
