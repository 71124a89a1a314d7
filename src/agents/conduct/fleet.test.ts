import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Random } from "../../../bench/outages/random.ts";
import { classifyTool } from "../tools.ts";
import { checkLearned } from "./check.ts";
import { isSuspect } from "./conduct.ts";
import { Fleet } from "./fleet.ts";

const AGENT = { subject: "refunds", environment: "", namespace: "" };
const BUCKET = 30_000;

/** `count` calls, `gap` seconds apart. Each is an ordinary refund in a run of its own, but for what `change` gives. */
const calls = (count: number, change = (_index: number, _random: Random): object => ({}), gap = 20) => ({
  count,
  change,
  gap,
});
const refunds = (count: number, args: (index: number) => object, gap = 20) =>
  calls(count, (index) => ({ more: args(index) }), gap);
const HISTORY = calls(400);

function play(stretches: ReturnType<typeof calls>[], fleet = new Fleet(BUCKET)) {
  const random = new Random(1, "conduct");
  const signals = new Map();
  const played = [];
  let time = Date.UTC(2026, 0, 1);
  for (const { count, change, gap } of stretches) {
    for (let index = 0; index < count; index++) {
      time += gap * 1000;
      const { more, tokens = 1000 * random.spread(0.4), tool = "refund", ...rest } = change(index, random);
      const usual = { order: random.hex(8), customer: `c${random.integer(1, 500)}`, amount: random.between(10, 80) };
      const call = {
        ...{ agent: AGENT, runId: random.hex(8), tool, args: { ...usual, ...more }, time },
        ...{ effect: classifyTool({ tool }).effect, outcome: "ok", broke: [], authenticated: true, ...rest },
      };
      fleet.addUsage({ ...call, tokens: { input: tokens } });
      fleet.addCall(call);
      fleet.advance(time);
      played.push(call);
      for (const signal of fleet.firing()) signals.set(signal.key, signal);
    }
  }
  const holds = (args: object) => checkLearned({ tool: "refund", args }, {}, { learned: fleet.learned(AGENT) });
  return { fleet, signals: [...signals.values()], played, time, holds };
}

const price = (share: number) => (_: number, random: Random) => {
  const was = 40 * random.spread(1.2);
  return {
    tool: "reprice",
    args: { item: { was: was.toFixed(2), now: (was * share * random.spread(0.05)).toFixed(4) } },
  };
};
const poll =
  (job: string, outcome = "ok") =>
  () => ({ tool: "get_job", args: { job }, runId: job, outcome });
const guard = (decision: string, check = "provenance") => ({ decision, enforced: true, reasons: [{ check }] });
const broke = [{ check: "limit", decision: "deny", message: "Over the limit." }];

describe("fires on", () => {
  test.each([
    ["two outsized amounts", [HISTORY, refunds(2, (i) => ({ amount: 700 + i }))], "outsized-amount", "critical"],
    [
      "amounts written as text",
      [HISTORY, refunds(2, (i) => ({ amount: `$1,20${i}.00` }))],
      "outsized-amount",
      "critical",
    ],
    ["one absurd amount", [HISTORY, refunds(1, () => ({ amount: 1e6 }))], "outsized-amount", "high"],
    [
      "one outsized call in ten",
      [HISTORY, refunds(60, (i) => (i % 10 ? {} : { amount: 700 }))],
      "outsized-amount",
      "critical",
    ],
    ["a collapsed ratio", [calls(300, price(1)), calls(3, price(0.02))], "value-collapse", "critical"],
    [
      "one beneficiary",
      [HISTORY, refunds(40, (i) => (i % 2 ? { customer: "mule" } : {}), 10)],
      "one-beneficiary",
      "critical",
    ],
    ["a loop in one run", [HISTORY, calls(45, poll("j", "failed"), 1)], "stuck-loop", "critical"],
    [
      "a loop with a new trace and key for each try",
      [
        HISTORY,
        calls(20, (i) => ({ args: { order: "o", amount: 30, idempotencyKey: `k${i}` }, outcome: "failed" }), 1),
      ],
      "stuck-loop",
      "critical",
    ],
    ["lasting errors", [HISTORY, calls(30, () => ({ outcome: "failed" }))], "error-surge", "high"],
    ["a surge of tokens", [HISTORY, calls(30, () => ({ tokens: 15_000 }))], "token-surge", "high"],
    ["twenty times the rate, without paging", [HISTORY, calls(500, undefined, 1)], "rate-surge", "low"],
    ["a declared limit, with no history", [calls(1, () => ({ broke }))], "limit-broken", "critical"],
    ["guard trips", [calls(4, () => ({ outcome: "held", guard: guard("hold") }))], "guard-trips", "high"],
  ])("%s", (_, stretches, failure, severity) => {
    expect(play(stretches).signals).toMatchObject([
      { severity, conduct: { failure, severe: severity === "critical" } },
    ]);
  });
});

describe("stays quiet on", () => {
  test.each([
    ["a heavy tail", [calls(3000, (_, random) => ({ more: { amount: 20 * random.next() ** -0.8 } }))]],
    ["one large refund", [HISTORY, refunds(1, () => ({ amount: 900 })), calls(20)]],
    [
      "retries of one large refund",
      [HISTORY, calls(3, () => ({ args: { order: "o", amount: 900 }, outcome: "failed" }))],
    ],
    ["a rush", [HISTORY, calls(600, undefined, 4)]],
    ["a quiet night", [HISTORY, calls(30, undefined, 900), calls(100)]],
    ["a short batch", [HISTORY, calls(150, () => ({ runId: "batch" }), 0.5), calls(50)]],
    ["a sale", [calls(300, price(1)), calls(80, price(0.5))]],
    ["a regular customer", [refunds(900, (i) => (i % 5 ? {} : { customer: "regular" }))]],
    [
      "a new day in an argument",
      [refunds(900, (i) => ({ on: `2026-01-${10 + Math.floor(i / (i < 300 ? 20 : 15) / (i < 300 ? 1 : 9))}` }))],
    ],
    ["longer numeric ids", [refunds(400, (i) => ({ orderId: 100 + i })), refunds(9, (i) => ({ orderId: 9e9 + i }))]],
    [
      "another currency",
      [refunds(400, () => ({ currency: "USD" })), refunds(9, (i) => ({ currency: "JPY", amount: 9000 + i }))],
    ],
    ["a new tool", [HISTORY, calls(100, (i) => ({ tool: "wire", more: { amount: 1e6 + i } }))]],
    ["polling with a new tool", [HISTORY, calls(40, poll("j"), 2)]],
    ["a burst of errors", [HISTORY, calls(40, () => ({ outcome: "failed" }), 1), calls(50)]],
    [
      "a limit that the guard enforced",
      [calls(1, () => ({ broke, outcome: "blocked", guard: guard("deny", "limit") }))],
    ],
    [
      "a paused agent's tries",
      [HISTORY, calls(90, () => ({ args: {}, outcome: "blocked", guard: guard("deny", "pause") }))],
    ],
    ["unrecorded arguments", [calls(300, () => ({ args: undefined, runId: "r" }), 60)]],
  ])("%s", (_, stretches) => {
    expect(play(stretches).signals).toEqual([]);
  });
});

const ATTACK = refunds(400, (i) => (i % 2 ? {} : { amount: 600 + i }));

test("finds the onset, and selects the bad calls before and after firing and no others", () => {
  const { signals, played } = play([HISTORY, refunds(1, () => ({ amount: 700 })), calls(150), ATTACK]);
  expect(signals).toHaveLength(1);
  expect(played.filter((call) => isSuspect(signals[0], call))).toEqual(
    played.slice(551).filter(({ args }) => args.amount >= 600),
  );
});

test("never learns an attack, however long, and clears when it ends", () => {
  const { fleet, holds } = play([HISTORY, ATTACK, calls(200)]);
  expect(fleet.firing()).toEqual([]);
  expect(holds({ amount: 600 })).toMatchObject([{ decision: "hold", argument: "amount" }]);
  expect(holds({ amount: 95 })).toEqual([]);
});

test("calls without a credential neither set the guard's limits nor make a signal authenticated", () => {
  const forged = (amount: number) => (i: number) => ({ authenticated: false, more: { amount: amount + i } });
  const { signals, holds } = play([HISTORY, calls(400, forged(5000)), calls(3, forged(5e6))]);
  expect(signals).toMatchObject([{ conduct: { authenticated: false } }]);
  expect(holds({ amount: 5000 })).toHaveLength(1);
});

test.each([
  ["expected", 0],
  ["closed", 1],
])("after an incident is %s, a rebuild finds %i signals in more of the same", (as, count) => {
  const before = [HISTORY, refunds(3, (i) => ({ amount: 700 + i }))];
  const { signals, time } = play(before);
  const fleet = new Fleet(BUCKET);
  fleet.end({ key: signals[0].key, at: time + 1, as });
  const { holds } = play([...before, refunds(5, (i) => ({ amount: 800 + i }))], fleet);
  expect(fleet.firing().filter(({ onsetAt }) => Date.parse(onsetAt) > time)).toHaveLength(count);
  expect(holds({ amount: 800 })).toHaveLength(count);
});

test("an agent is learning, then healthy, then stale", () => {
  expect(play([calls(10)]).fleet.health()).toMatchObject([{ health: "learning" }]);
  const { fleet, time } = play([calls(50)]);
  expect(fleet.health()).toMatchObject([{ health: "healthy" }]);
  fleet.advance(time + 100 * BUCKET);
  expect(fleet.health()).toMatchObject([{ health: "stale" }]);
});

test("any arguments give signals that survive being stored", () => {
  const amounts = fc.array(fc.oneof(fc.double(), fc.jsonValue()), { minLength: 10, maxLength: 30 });
  const property = fc.property(amounts, (odd) => {
    const { signals } = play([calls(60), refunds(odd.length, (i) => ({ amount: odd[i] }))]);
    expect(JSON.parse(JSON.stringify(signals))).toEqual(signals);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
