import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Behaviour, between, type Load, START, scenario, steady } from "../../test/support/scenario.ts";
import { MINUTE, toInstant, toMs } from "../core/time.ts";
import type { Source } from "../sources/source.ts";
import { createDetection, type DetectionOptions } from "./detection.ts";
import { detectionSchema } from "./settings.ts";

const DAY = 24 * 60;
const END = Number.POSITIVE_INFINITY;
const at = (minute: number) => START + minute * MINUTE;

function detectionOf(source: Source, given: object = {}, more: Partial<DetectionOptions> = {}) {
  const settings = detectionSchema.parse(given);
  const detection = createDetection({ source, settings, expectations: [], ...more });
  const through = async (minute: number) => {
    await detection.advance(at(minute) + settings.lateness);
    return detection.firing();
  };
  return { detection, through };
}

interface Case {
  readonly api: Behaviour;
  readonly from?: number;
  readonly minutes?: number;
  readonly settings?: { readonly bucket?: string; readonly [more: string]: unknown };
  /** Each as its kind, its severity, and the minutes from which and until which it fired. */
  readonly signals?: readonly string[];
}

/** Another service keeps sending throughout, so that the one under test can be missed. */
async function signalsOf({ api, from = 0, minutes = 90, settings }: Case): Promise<string[]> {
  const { bucket } = detectionSchema.parse(settings ?? {});
  const { through } = detectionOf(scenario({ api, other: steady }, [], bucket), settings);
  const spells = new Map<string, { text: string; until?: number }>();
  const step = minutes > 600 ? 5 : bucket / MINUTE;
  for (let index = 0; index * step <= minutes; index++) {
    const minute = from + index * step;
    const firing = new Map((await through(minute)).map((signal) => [signal.key + signal.onsetAt, signal]));
    for (const [id, spell] of spells) if (!firing.has(id)) spell.until ??= minute;
    for (const [id, { kind, severity, breach }] of firing) {
      const name = breach?.measure === "tail-latency" ? "tail" : kind;
      const fired = (toMs(breach?.firedAt ?? "") - START) / MINUTE;
      spells.set(id, { text: `${name} ${severity} ${Number(fired.toFixed(2))}` });
    }
  }
  return [...spells.values()].map(({ text, until }) => `${text}-${until ?? ""}`).sort();
}

const metered = (gauges: Record<string, number>): Load => ({ count: 0, gauges });
const everyFive =
  (behaviour: Behaviour): Behaviour =>
  (minute, chance) =>
    minute % 5 === 0 ? behaviour(minute, chance) : undefined;
const nightly =
  (load: Load | undefined, usual: Load = {}): Behaviour =>
  (minute) =>
    minute % DAY >= 180 && minute % DAY < 210 ? load : usual;
const window = (from: number, to: number) => ({ from: toInstant(at(from)), to: toInstant(at(to)) });
const inBerlin = (time: string) => ({ repeat: { days: ["Mon"], at: time, for: "30m", zone: "Europe/Berlin" } });
const objective = (more: object = {}) => ({ objectives: [{ subject: "api", target: "99.9%", ...more }] });

const QUIET: Record<string, Case> = {
  "steady traffic": { api: steady },
  "noisy latency and a steady trickle of errors": {
    api: (_, chance) => ({ ms: 40 + 300 * chance ** 3, errors: Math.floor(4 * chance) }),
    minutes: 300,
  },
  "one bad bucket": { api: between(40, 40.5, { errors: 90, ms: 5000 }) },
  "a tenfold rise that is still tiny": { api: between(40, END, { ms: 20 }, { ms: 2 }) },
  "a rush of traffic": { api: between(40, 60, { count: 900 }) },
  "sparse traffic, with the odd failure": {
    api: (_, chance) =>
      chance < 0.15 ? { count: 1, errors: Number(chance < 0.01), ms: 30 / (chance + 0.05) } : undefined,
    minutes: 2 * DAY,
  },
  "a daily swing in traffic and latency": {
    api: (minute) => {
      const busy = 1.05 - Math.cos((2 * Math.PI * minute) / DAY);
      return { count: Math.round(300 * busy), ms: 60 + 100 * busy };
    },
    minutes: DAY,
  },
  "a nightly job that slows it down": { api: nightly({ ms: 900 }), from: 3 * DAY, minutes: 240 },
  "a nightly pause": { api: nightly(undefined), from: DAY, minutes: 240 },
  "a weekly job": {
    api: (minute) => ({ gauges: { "process.cpu.utilization": minute % (7 * DAY) >= 180 ? 0.95 : 0.1 } }),
    from: 7 * DAY + 170,
    minutes: 30,
  },
  "a restart of a minute": { api: between(50, 51, undefined) },
  "a job that ends": { api: between(10, END, undefined) },
  "memory that fills for a minute": {
    api: between(40, 41, metered({ memory_percent: 97 }), metered({ memory_percent: 30 })),
  },
  "a slow gauge with a handful of requests behind it": {
    api: everyFive(
      between(150, 170, metered({ latency_p90: 4, requests: 5 }), metered({ latency_p90: 0.5, requests: 5 })),
    ),
    minutes: 200,
  },
  "a stall that a gauge drags out for two minutes": {
    api: between(40, 42, metered({ latency_p90: 2, load: 50 }), metered({ latency_p90: 0.1, load: 50 })),
    minutes: 50,
  },
  "a burst of work that dies away": {
    api: (minute) => metered({ cpu: 1 + (minute < 40 ? 0 : 60 / 1.5 ** (minute - 40)) }),
    minutes: 60,
  },
  "errors that are a sliver of the traffic beside them": {
    api: between(40, END, metered({ error: 0.5, load: 100 }), metered({ error: 0, load: 100 })),
    minutes: 50,
  },
  "trouble during maintenance": { api: between(41, 59, { errors: 90 }), settings: { maintenance: [window(40, 60)] } },
  "trouble during a weekly window, on its zone's clock": {
    api: between(41, 59, { errors: 90 }),
    settings: { maintenance: [inBerlin("01:40")] },
  },
  "errors within an objective": { api: () => ({ count: 2000, errors: 1 }), settings: objective(), minutes: 400 },
};

const FIRING: Record<string, Case> = {
  errors: { api: between(40, 60, { errors: 20 }), signals: ["errors high 41-63"] },
  "most requests failing": { api: between(40, 60, { errors: 90 }), signals: ["errors critical 41-63"] },
  latency: { api: between(40, 60, { ms: 400 }), signals: ["latency high 41-63", "tail high 42-63"] },
  "a slowdown that users hardly feel": {
    api: between(40, 60, { ms: 100 }, { ms: 10 }),
    signals: ["latency low 41.5-63"],
  },
  "a slow rise": {
    api: (minute) => ({ ms: 50 + Math.max(0, minute - 60) * 10 }),
    signals: ["latency high 69.5-", "tail high 80-"],
  },
  "a full processor": {
    api: between(40, 60, { gauges: { cpu_percent: 95 } }, { gauges: { cpu_percent: 20 } }),
    signals: ["resource low 41-63"],
  },
  "a restart loop": {
    api: (minute) => ({ gauges: { "k8s.container.restarts": Math.max(0, Math.floor((minute - 38) / 2)) } }),
    signals: ["resource low 44.5-"],
  },
  "sparse traffic that all fails": {
    api: (minute) => (minute % 2 === 0 ? { count: 1, errors: Number(minute >= 100) } : undefined),
    minutes: 120,
    signals: ["errors critical 108.5-"],
  },
  "failures that a metric's label counts, with no history of their own": {
    api: between(
      40,
      END,
      { count: 0, counters: { "http_requests_total{code=200}": 7, "http_requests_total{code=503}": 3 } },
      { count: 0, counters: { "http_requests_total{code=200}": 10 } },
    ),
    signals: ["errors high 41-"],
  },
  "errors that are a tenth of the traffic beside them": {
    api: between(40, END, metered({ error: 10, load: 100 }), metered({ error: 0, load: 100 })),
    minutes: 50,
    signals: ["errors high 42-"],
  },
  "a slow gauge that stays slow": {
    api: between(40, END, metered({ latency_p90: 2, load: 50 }), metered({ latency_p90: 0.1, load: 50 })),
    minutes: 50,
    signals: ["latency high 42.5-"],
  },
  "a gauge that comes every five minutes": {
    api: everyFive(
      between(150, END, metered({ latency_p90: 0.6, requests: 500 }), metered({ latency_p90: 0.1, requests: 500 })),
    ),
    minutes: 170,
    signals: ["latency high 155.5-"],
  },
  silence: {
    api: between(50, END, undefined),
    signals: ["silence low 53-", "traffic high 53-", "traffic low 53-"],
  },
  "an outage of a day, which never becomes normal": {
    api: between(40, DAY, { ms: 400 }),
    minutes: DAY + 30,
    signals: ["latency high 41-1445", "tail high 42-1445"],
  },
  "trouble that comes and goes, as one signal": {
    api: (minute) => ({ errors: minute >= 40 && minute < 70 && minute % 3 < 1 ? 30 : 0 }),
    signals: ["errors high 43-73"],
  },
  "errors at the hour at which they came on earlier days": {
    api: nightly({ errors: 30 }),
    from: 3 * DAY,
    minutes: 200,
    signals: ["errors high 4501-"],
  },
  "a slowdown like only yesterday's": {
    api: nightly({ ms: 900 }),
    from: DAY,
    minutes: 200,
    signals: ["latency high 1621-", "tail high 1622-"],
  },
  "trouble before a maintenance window begins": {
    api: between(20, 30, { errors: 20 }),
    settings: { maintenance: [window(40, 60)] },
    signals: ["errors high 21-33"],
  },
  "trouble that outlasts its window": {
    api: between(45, END, { errors: 20 }),
    settings: { maintenance: [window(40, 60)] },
    signals: ["errors high 61-"],
  },
  "trouble at a weekly window's time in another zone": {
    api: between(41, 59, { errors: 20 }),
    settings: { maintenance: [inBerlin("00:40"), { ...window(0, 90), subject: "other" }] },
    signals: ["errors high 42-62"],
  },
  "a steady burn that a baseline takes for normal": {
    api: () => ({ count: 1000, errors: 20 }),
    settings: objective(),
    minutes: 120,
    signals: ["objective critical 43.5-", "objective high 108-"],
  },
  "a latency objective": {
    api: () => ({ ms: 400 }),
    settings: objective({ latency: "300ms" }),
    minutes: 2,
    signals: ["objective critical 1-"],
  },
  "a fault within seconds, with short buckets": {
    api: between(1, END, { count: 20, ms: 500 }, { count: 20 }),
    settings: { bucket: "2s", learning: "20s" },
    minutes: 2,
    signals: ["latency high 1.1-"],
  },
};

describe("stays quiet on", () => {
  test.for(Object.entries(QUIET))("%s", async ([, one]) => expect(await signalsOf(one)).toEqual([]));
});

describe("signals", () => {
  test.for(Object.entries(FIRING))("%s", async ([, one]) => expect(await signalsOf(one)).toEqual(one.signals));
});

test("a subject is learning, then healthy, failing and stale", async () => {
  const api: Behaviour = (minute) => (minute >= 20 ? undefined : { errors: minute >= 5 && minute < 8 ? 50 : 0 });
  const { detection, through } = detectionOf(scenario({ api }));
  const states = [];
  for (const minute of [1, 4, 7, 15, 30]) {
    await through(minute);
    states.push(detection.health()[0]?.health);
  }
  expect(states).toEqual(["learning", "healthy", "failing", "healthy", "stale"]);
});

test("a gap in all telemetry blames no subject", async () => {
  const gap = between(50, 80, undefined);
  const { through } = detectionOf(scenario({ api: gap, other: gap }));
  for (let minute = 0; minute < 100; minute++) expect(await through(minute)).toEqual([]);
});

test("data that comes late is not silence", async () => {
  let now = 0;
  const api: Behaviour = (minute) => (minute >= 50 && minute > now - 2 ? undefined : {});
  const { through } = detectionOf(scenario({ api, other: steady }));
  for (; now < 70; now += 0.5) expect(await through(now)).toEqual([]);
});

test("a signal whose series is gone for good lapses, and does not clear", async () => {
  const api: Behaviour = (minute) => (minute < 20 ? { errors: minute >= 10 ? 50 : 0 } : undefined);
  const { detection, through } = detectionOf(scenario({ api, other: steady }));
  await through(0);
  const [signal] = await through(100);
  expect(signal?.kind).toBe("errors");
  expect(await through(200)).toEqual([]);
  expect([...detection.lapsed()]).toEqual([signal?.key]);
});

test("an expected level is the new baseline, also after a restart, and worse still fires", async () => {
  const source = scenario({ api: (minute) => ({ ms: minute < 40 ? 50 : minute < 70 ? 400 : 3000 }) });
  const { detection, through } = detectionOf(source);
  await through(0);
  const expectations = (await through(50)).map(({ key, onsetAt }) => ({
    signalKey: key,
    onsetAt,
    at: toInstant(at(50)),
  }));
  for (const expectation of expectations) detection.expect(expectation);
  for (const one of [through, detectionOf(source, {}, { expectations }).through]) {
    expect(await one(65)).toEqual([]);
    expect((await one(75))[0]?.breach?.normal).toBeCloseTo(400, -2);
  }
});

test("an outage that is older than what a restart reads is still an outage", async () => {
  const source = scenario({ api: between(40, 600, { errors: 30 }) });
  const { through } = detectionOf(source);
  await through(0);
  const past = await through(500);
  const restarted = detectionOf(source, {}, { past });
  expect(past).toHaveLength(1);
  expect(await restarted.through(500)).toEqual(past);
  expect(await restarted.through(610)).toEqual([]);
});

test("neither a restart nor the size of its steps changes an answer", async () => {
  const trouble = fc.constantFrom<Load | undefined>({ errors: 30 }, { ms: 600 }, { count: 5 }, undefined);
  const [start, length, restart] = [150, 60, 60].map((max) => fc.integer({ min: 2, max }));
  const property = fc.asyncProperty(trouble, start, length, restart, async (load, from, minutes, after) => {
    const source = scenario({ api: between(40 + from, 40 + from + minutes, load), other: steady });
    const end = 40 + from + after;
    const { through } = detectionOf(source);
    for (let minute = 0; minute < end; minute += 0.5) await through(minute);
    expect(await detectionOf(source).through(end)).toEqual(await through(end));
  });
  await fc.assert(property, { seed: 3, numRuns: 15 });
});

test("once a clock that ran a day ahead is set right, the next outage is seen", async () => {
  const { detection, through } = detectionOf(scenario({ api: between(70, 80, { errors: 50 }), other: steady }));
  await through(60 + DAY);
  expect(await through(65)).toEqual([]);
  expect(detection.through()).toBe(at(65));
  expect(await through(75)).toMatchObject([{ subject: "api", kind: "errors" }]);
});
