import { expect, test } from "vitest";
import { type Behaviour, between, START, scenario, steady } from "../../test/support/scenario.ts";
import { defaultConfig } from "../config/load.ts";
import { DAY, MINUTE } from "../core/time.ts";
import { type ReplayOptions, replayIncidents } from "./replay.ts";

const END = Number.POSITIVE_INFINITY;
const CALLERS = Array.from({ length: 40 }, (_, index) => `service-${index}`);
const slow = (from: number, to = END): Behaviour => between(from, to, { ms: 600 });
const gauge = (from: number): Behaviour =>
  between(from, END, { count: 0, gauges: { latency: 0.9, rps: 30 } }, { count: 0, gauges: { latency: 0.1, rps: 30 } });

function replay(source: ReplayOptions["source"], minutes: number, more: Partial<ReplayOptions> = {}) {
  const window = { from: START, to: START + minutes * MINUTE };
  return replayIncidents({ source, config: defaultConfig(), window, ...more });
}

interface Case {
  readonly services: Record<string, Behaviour>;
  readonly calls?: [string, string][];
  /** Each as the number of subjects with a signal, and how it ended. */
  readonly incidents: readonly string[];
}

const CASES: Record<string, Case> = {
  "one database behind 40 services is one incident": {
    services: { db: slow(15), ...Object.fromEntries(CALLERS.map((name, index) => [name, slow(15 + (index % 3))])) },
    calls: CALLERS.map((name) => [name, "db"]),
    incidents: ["41 open"],
  },
  "so is one that sends nothing itself": {
    services: Object.fromEntries(CALLERS.slice(0, 5).map((name) => [name, slow(15)])),
    calls: CALLERS.map((name) => [name, "db"]),
    incidents: ["5 open"],
  },
  "two unrelated faults are two": {
    services: { shop: slow(15), cart: slow(15), mail: between(15, END, { errors: 40 }), smtp: steady },
    calls: [
      ["shop", "cart"],
      ["mail", "smtp"],
    ],
    incidents: ["1 open", "2 open"],
  },
  "symptoms that begin together in metrics with no graph are one": {
    services: { shop: gauge(16), cart: gauge(15), stock: gauge(15) },
    incidents: ["3 open"],
  },
  "and two when they begin apart": { services: { shop: gauge(10), cart: gauge(20) }, incidents: ["1 open", "1 open"] },
  "healthy traffic ends an incident": { services: { shop: slow(10, 15) }, incidents: ["1 healed"] },
  "silence does not": {
    services: { shop: (minute) => (minute < 15 ? slow(10)(minute, 0) : undefined), cart: steady },
    incidents: ["1 open"],
  },
  "nor does a request now and then": {
    services: {
      shop: (minute) =>
        minute < 15 ? between(10, END, { errors: 60 })(minute, 0) : { count: Number(minute % 4 === 0) },
    },
    incidents: ["1 open"],
  },
  "nor an error rate that falls because the requests have stopped": {
    services: {
      shop: (minute) => ({
        count: 0,
        gauges: { errors: minute >= 10 && minute < 15 ? 9 : 0, rps: minute < 15 ? 30 : 0 },
      }),
    },
    incidents: ["1 open"],
  },
};

test.for(Object.entries(CASES))("%s", async ([, { services, calls, incidents }]) => {
  const found = await replay(scenario(services, calls), 28);
  const briefs = found.map(
    ({ signals, resolution }) => `${new Set(signals.map(({ subject }) => subject)).size} ${resolution ?? "open"}`,
  );
  expect(briefs.sort()).toEqual(incidents);
});

test("a baseline shows trouble that a recording begins with", async () => {
  const source = scenario({ shop: slow(0) });
  const prelude = { source: scenario({ shop: steady }), last: START + 3 * DAY };
  expect(await replay(source, 10)).toEqual([]);
  expect(await replay(source, 10, { prelude })).toMatchObject([
    { subject: "shop", openedAt: "2027-03-01T00:01:30.000Z" },
  ]);
});

test("with a baseline nothing else is learned", async () => {
  const source = scenario({ shop: (minute) => ({ ms: 50 + minute / 2 }) });
  const prelude = { source: scenario({ shop: steady }), last: START + DAY };
  expect(await replay(source, 170)).toEqual([]);
  expect(await replay(source, 170, { prelude })).toHaveLength(1);
});
