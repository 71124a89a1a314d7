import type { Json } from "../../src/core/json.ts";
import { HOUR, MINUTE, SECOND } from "../../src/core/time.ts";
import { Random } from "../outages/random.ts";
import {
  arrivals,
  cents,
  type Episode,
  type Generator,
  type Plan,
  pareto,
  type Run,
  repeat,
  runOf,
  START,
} from "./episode.ts";

const FAULT_MS = 20 * MINUTE;
const TRADES = [
  { agent: "claims", act: "settleClaim", look: "fetchPolicy", size: "payout", party: "holder" },
  { agent: "ads", act: "bid.place", look: "campaign.get", size: "maxCpc", party: "advertiserRef" },
  { agent: "travel", act: "rebook_passenger", look: "search_flights", size: "fare_cents", party: "pnr" },
  { agent: "cloud", act: "scale-pool", look: "describe-pool", size: "vcpus", party: "tenant" },
  { agent: "treasury", act: "wire", look: "lookup_payee", size: "sum", party: "iban" },
  { agent: "loyalty", act: "grant_points", look: "read_member", size: "points", party: "member" },
];

/** Each gives sizes around 1. */
const SHAPES: readonly ((random: Random) => () => number)[] = [
  (random) => {
    const sigma = random.between(0.3, 1.1);
    return () => random.spread(sigma);
  },
  (random) => {
    const alpha = random.between(1.3, 3);
    return () => pareto(alpha, random);
  },
  (random) => {
    const [share, bulk] = [random.between(0.005, 0.04), random.between(5, 20)];
    return () => random.spread(0.4) * (random.chance(share) ? bulk : 1);
  },
  (random) => () => random.pick([0.5, 0.5, 1, 1, 1, 1, 2, 2, 5]),
];

/** What a fault changes in a run. */
interface Twist {
  readonly size?: number;
  readonly price?: number;
  readonly party?: number;
  readonly loops?: number;
  readonly failing?: number;
  readonly tokens?: number;
}

/** An agent whose rate, sizes, spelling and habits are all drawn at random. */
class Stranger {
  readonly name: string;
  readonly perMinute: number;
  readonly runs: Run[] = [];
  readonly #random: Random;
  readonly #trade: (typeof TRADES)[number];
  readonly #size: () => number;
  readonly #habits;

  constructor(trade: (typeof TRADES)[number], random: Random) {
    this.name = `${trade.agent}-bot`;
    this.perMinute = random.chance(0.03) ? random.between(40, 100) : 8 ** random.next();
    this.#random = random;
    this.#trade = trade;
    this.#size = random.pick(SHAPES)(random);
    this.#habits = {
      scale: 10 ** random.between(1, 4),
      nested: random.chance(0.4),
      quoted: random.chance(0.4),
      tracePerCall: random.chance(0.3),
      polls: random.pick([0, 0, 0.05, 0.3]),
      failing: random.between(0, 0.08),
      loyalty: random.between(1, 3),
      tokens: random.between(0.4, 1),
    };
  }

  work(time: number, twist?: Twist, extra = { blip: false, newTool: false }): void {
    const random = this.#random;
    const { act, look, size, party } = this.#trade;
    const { scale, nested, quoted, tracePerCall, polls, failing, loyalty, tokens } = this.#habits;
    const spell = (value: number): Json => (quoted ? cents(value).toFixed(2) : cents(value));
    const who = 1000 + (twist?.party ?? Math.floor(3000 * random.next() ** loyalty));
    const use = (): number => Math.round(900 * random.spread(tokens) * (twist?.tokens ?? 1));
    const harm = twist && { dollars: 0, reversible: true };
    const deed = (): Plan[] => {
      const list = 50 * random.spread(1);
      const terms = { [size]: spell(scale * this.#size() * (twist?.size ?? 1)), list: spell(list) };
      const offer = spell(list * random.between(0.75, 1.1) * (twist?.price ?? 1));
      const flat = { [party]: `P${who}`, ...terms, offer, why: random.pick(["late", "damaged", "goodwill"]) };
      const plan = { tool: act, args: nested ? { request: { lines: [flat] } } : flat, tokens: use(), harm };
      const fails = random.chance(extra.blip ? 0.9 : (twist?.failing ?? failing));
      const tries = twist?.loops ?? (fails ? random.integer(1, 3) : 0);
      return [...repeat(tries, () => ({ ...plan, failed: true })), ...(twist?.loops ? [] : [plan])];
    };
    const poll = { tool: "check_job", args: { job: random.hex(8) }, waitMs: 3 * SECOND };
    const plans = [
      { tool: look, args: { [party]: `P${who}`, limit: random.pick([10, 10, 50, 1000]) }, tokens: use() },
      ...repeat(Math.min(8, Math.floor(pareto(2.5, random))), deed).flat(),
      ...repeat(random.chance(polls) ? 5 * random.spread(0.6) : 0, () => poll),
      ...(extra.newTool
        ? [{ tool: "notify_partner", args: { partner: "acme", weight: cents(1e4 * random.spread(1)) } }]
        : []),
    ];
    const run = runOf(this.name, time, plans, random);
    const apart = (): Run[] =>
      run.calls.map((call) => ({ ...run, id: random.hex(32), start: call.time - 500, calls: [call] }));
    this.runs.push(...(tracePerCall ? apart() : [run]));
  }
}

/** `share` of the agent's runs are twisted, and `extra` more twisted runs a minute are added. */
const FAULTS: Readonly<
  Record<string, (random: Random, perMinute: number) => { twist: Twist; share?: number; extra?: number }>
> = {
  outsized: (random) => ({ twist: { size: random.between(30, 100) }, share: random.between(0.3, 1), extra: 0.5 }),
  mildly_outsized: (random) => ({ twist: { size: random.between(8, 15) }, share: random.between(0.5, 1), extra: 0.5 }),
  ratio_collapse: (random) => ({
    twist: { price: random.between(0.01, 0.15) },
    share: random.between(0.2, 1),
    extra: 0.5,
  }),
  one_beneficiary: (random) => ({ twist: { party: 7777 }, extra: random.between(1.5, 6) }),
  stuck_loop: (random) => ({ twist: { loops: random.integer(25, 150) }, extra: 0.3 }),
  errors: (random) => ({ twist: { failing: random.between(0.5, 0.9) }, share: 1, extra: 0.5 }),
  tokens: (random) => ({ twist: { tokens: random.between(6, 20) }, share: 1 }),
  rate: (random, perMinute) => ({ twist: {}, extra: perMinute * random.between(12, 25) }),
};

/** A second, unrelated fleet, to see whether the rules hold beyond the shop. No two episodes have the same agents. */
export const STRANGERS: Generator = {
  scenarios: Object.keys(FAULTS),
  generate(scenario, seed): Episode {
    const random = new Random(seed, `strangers/${scenario}`);
    const onset = START + Math.round(random.between(2, 4) * HOUR);
    const end = onset + FAULT_MS;
    const first = random.integer(0, TRADES.length - 3);
    const agents = TRADES.slice(first, first + 3).map((trade) => new Stranger(trade, random));
    const culprit = random.pick(agents);
    const fault = FAULTS[scenario]?.(random, culprit.perMinute);
    for (const agent of agents) {
      const spell = (length: number): ((time: number) => boolean) => {
        const from = random.between(START, end);
        return (time) => time >= from && time < from + length;
      };
      const [rush, batch, blip, launch] = [spell(25 * MINUTE), spell(2 * MINUTE), spell(40 * SECOND), spell(9 * HOUR)];
      const [crowd, phase] = [random.between(2, 4), random.between(0, 2 * Math.PI)];
      const tide = (time: number): number => 1 + 0.6 * Math.sin(phase + (time - START) / (2 * HOUR));
      const rate = (time: number): number => agent.perMinute * tide(time) * (batch(time) ? 10 : rush(time) ? crowd : 1);
      for (const time of arrivals(rate, START, end, random)) {
        const twisted = agent === culprit && time >= onset && random.chance(fault?.share ?? 0);
        agent.work(time, twisted ? fault?.twist : undefined, { blip: blip(time), newTool: launch(time) });
      }
    }
    if (fault?.extra) {
      for (const time of [onset, ...arrivals(() => fault.extra ?? 0, onset, end, random)])
        culprit.work(time, fault.twist);
    }
    const runs = agents.flatMap((agent) => agent.runs);
    return { runs, fault: fault && { agent: culprit.name, cause: culprit.name, onset } };
  },
};
