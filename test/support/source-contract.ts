import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { SubjectRef } from "../../src/core/subject.ts";
import { floorTo, HOUR, MINUTE, SECOND } from "../../src/core/time.ts";
import type { Series, SeriesFamily, SeriesQuery, Source } from "../../src/sources/source.ts";
import { spanId, type TestLog, type TestPoint, type TestSpan, traceId } from "./otlp.ts";

/** What every `Source` must answer about one small shop. An adapter runs the parts that it has. */

export interface Telemetry {
  readonly spans: readonly TestSpan[];
  readonly logs: readonly TestLog[];
  readonly points: readonly TestPoint[];
}

/** "traceTimings" are the measures that need whole traces: self time, gaps, own errors and exact percentiles. */
export const EVERYTHING = [
  "requests",
  "calls",
  "steps",
  "logs",
  "metrics",
  "traceTimings",
  "subjects",
  "edges",
  "spans",
  "logLines",
  "changes",
] as const;

export interface Candidate {
  readonly has: readonly (typeof EVERYTHING)[number][];
  /** Puts the telemetry where the source reads it. Its buckets must divide a minute. */
  load(telemetry: Telemetry): Promise<Source & { close?(): Promise<void> }>;
}

/** Recent, since real back ends refuse old samples. */
const T0 = floorTo(Date.now(), 2 * MINUTE) - HOUR;
const at = (minute: number, seconds = 0): number => T0 + minute * MINUTE + seconds * SECOND;
const WHOLE = { from: at(0), to: at(4) };

const prod = (subject: string): SubjectRef => ({ subject, environment: "prod", namespace: "" });
const [ORDERS, PAYMENTS, DATABASE] = [prod("orders"), prod("payments"), prod("db.example.com")];
const STAGING = { ...ORDERS, environment: "staging" };

/** Orders takes 30 ms more than its call, the call 10 ms more than payments, and payments waits 5 ms for a database. */
function checkout(trace: number, start: number, paymentMs: number, version: string, error?: string): TestSpan[] {
  const orders = { service: "orders", environment: "prod", version: "1", trace, error };
  const payments = { ...orders, service: "payments", version };
  const query = { name: "SELECT", kind: "client", peer: DATABASE.subject, error: undefined } as const;
  return [
    { ...orders, id: 1, name: "POST /orders", start, ms: paymentMs + 40 },
    { ...orders, id: 2, parent: 1, name: "POST", kind: "client", start: start + 10, ms: paymentMs + 10 },
    { ...payments, id: 3, parent: 2, name: "POST /charge", start: start + 15, ms: paymentMs },
    { ...payments, ...query, id: 4, parent: 3, start: start + 16, ms: 5 },
  ];
}

function shop(): Telemetry {
  const orders = { service: "orders", environment: "prod" };
  const sales = { ...orders, name: "sales", type: "cumulative", start: at(-1, 10) } as const;
  return {
    spans: [
      ...checkout(1, at(0, 1), 10, "1"),
      ...checkout(2, at(0, 2), 60, "1"),
      ...checkout(3, at(0, 3), 110, "1"),
      ...checkout(4, at(1, 1), 160, "1"),
      ...checkout(5, at(3, 1), 20, "2", "card declined"),
      { ...orders, environment: "staging", trace: 6, id: 1, name: "POST /orders", start: at(0, 4), ms: 9, error: "x" },
    ],
    logs: [
      { ...orders, time: at(0, 1), body: "order 17 placed" },
      { ...orders, time: at(0, 2), body: "order 18 placed" },
      { ...orders, time: at(3, 2), body: "Charge 19 failed: 100% 'declined'", severity: 17 },
      { ...orders, environment: "staging", time: at(0, 3), body: "order 1 placed" },
    ],
    points: [0, 1, 2, 3].flatMap((minute) => [
      { ...orders, name: "queue", labels: { lane: "a" }, instance: "a", time: at(minute, 10), value: minute },
      { ...orders, name: "queue", labels: { lane: "a" }, instance: "b", time: at(minute, 10), value: minute + 10 },
      { ...sales, instance: "a", time: at(minute, 10), value: 60 * (minute + 1) },
      { ...sales, instance: "b", time: at(minute, 10), value: 120 * (minute + 1) },
    ]),
  };
}

export function sourceContract(name: string, { has, load }: Candidate): void {
  let source: Awaited<ReturnType<Candidate["load"]>>;
  const needing = (...parts: Candidate["has"]) => (parts.every((part) => has.includes(part)) ? test : () => {});
  const close = (...values: number[]): unknown[] => values.map((value) => expect.closeTo(value, 6));
  const read = async (
    family: SeriesFamily,
    subject: SubjectRef,
    more: Partial<SeriesQuery> = {},
  ): Promise<Series[]> => {
    const { items } = await source.series({
      ...WHOLE,
      stepMs: MINUTE,
      families: [family],
      subjects: [subject],
      ...more,
    });
    return items.toSorted((a, b) => (a.name + a.detail < b.name + b.detail ? -1 : 1));
  };

  describe(`${name} as a source`, () => {
    beforeAll(async () => {
      source = await load(shop());
    });
    afterAll(() => source?.close?.());

    test("a reading states its resolution and how far it is complete", async () => {
      const reading = await source.series({ ...WHOLE, stepMs: 2 * MINUTE });
      expect(reading).toMatchObject({ resolutionMs: 2 * MINUTE, truncated: false });
      expect(reading.completeThrough).toBeGreaterThanOrEqual(WHOLE.to);
      expect(reading.items.length).toBeGreaterThan(0);
      for (const { times, values } of reading.items) {
        expect([[at(0)], [at(2)], [at(0), at(2)]]).toContainEqual(times);
        for (const column of Object.values(values)) expect(column).toHaveLength(times.length);
      }
    });

    test("an unknown subject, a name that looks like a query and an empty window find nothing", async () => {
      const odd = `x"} or {a='\\%`;
      expect((await source.series({ ...WHOLE, subjects: [prod(odd)] })).items).toEqual([]);
      expect((await source.series({ ...WHOLE, name: odd })).items).toEqual([]);
      expect((await source.series({ from: at(-50), to: at(-40) })).items).toEqual([]);
    });

    needing("requests")("requests are counted and timed, and a quiet step is left out", async () => {
      expect(await read("requests", ORDERS)).toMatchObject([
        {
          ...ORDERS,
          name: "POST /orders",
          detail: "",
          times: [at(0), at(1), at(3)],
          values: { count: [3, 1, 1], errors: [0, 0, 1], meanMs: close(100, 200, 60) },
        },
      ]);
    });

    needing("requests")("a window holds its start and not its end, and a wider step weighs by count", async () => {
      expect(await read("requests", ORDERS, { from: at(1), to: at(3) })).toMatchObject([{ times: [at(1)] }]);
      expect(await read("requests", ORDERS, { stepMs: 2 * MINUTE })).toMatchObject([
        { values: { count: [4, 1], meanMs: close(125, 60) } },
      ]);
    });

    needing("requests")("environments are kept apart", async () => {
      expect(await read("requests", STAGING)).toMatchObject([{ ...STAGING, values: { count: [1], errors: [1] } }]);
    });

    needing("requests", "traceTimings")("waiting and failures below are not a request's own", async () => {
      expect(await read("requests", ORDERS)).toMatchObject([
        { values: { ownErrors: [0, 0, 0], selfMeanMs: close(30, 30, 30), p50Ms: close(100, 200, 60) } },
      ]);
      expect(await read("requests", PAYMENTS)).toMatchObject([
        { values: { ownErrors: [0, 0, 1], selfP50Ms: close(55, 155, 15), p95Ms: close(105, 160, 20) } },
      ]);
    });

    needing("requests", "traceTimings")("log means and deviations stay exact in a wider step", async () => {
      const logs = [50, 100, 150, 200].map(Math.log);
      const mean = logs.reduce((sum, log) => sum + log) / 4;
      const deviation = Math.sqrt(logs.reduce((sum, log) => sum + (log - mean) ** 2, 0) / 4);
      expect(await read("requests", ORDERS, { stepMs: 2 * MINUTE })).toMatchObject([
        { values: { logMean: close(mean, Math.log(60)), logSd: close(deviation, 0) } },
      ]);
    });

    needing("calls")("calls are timed by the caller", async () => {
      const values = { count: [3, 1, 1], errors: [0, 0, 1], meanMs: close(70, 170, 30) };
      expect(await read("calls", ORDERS)).toMatchObject([{ callee: PAYMENTS, detail: "payments", values }]);
    });

    needing("calls", "traceTimings")("a call has a gap, unless it is to a dependency", async () => {
      expect(await read("calls", ORDERS)).toMatchObject([
        { name: "POST /charge", values: { unanswered: [0, 0, 0], gapP50Ms: close(10, 10, 10) } },
      ]);
      expect(await read("calls", PAYMENTS)).toMatchObject([
        { callee: DATABASE, values: { meanMs: close(5, 5, 5), gapP50Ms: [null, null, null] } },
      ]);
    });

    needing("steps")("steps count spans, and those that had a child", async () => {
      expect(await read("steps", PAYMENTS, { name: "POST /charge" })).toMatchObject([
        { detail: "", values: { count: [3, 1, 1] } },
        { detail: "SELECT", values: { count: [3, 1, 1] } },
      ]);
    });

    needing("logs")("log lines are counted by template and level", async () => {
      expect(await read("logs", ORDERS)).toMatchObject([
        { detail: "error", times: [at(3)], values: { count: [1] } },
        { name: "order <*> placed", detail: "info", times: [at(0)], values: { count: [2] } },
      ]);
    });

    needing("metrics")("a level is the mean over instances, and a counter their summed rate", async () => {
      expect(await read("metrics", ORDERS, { from: at(1) })).toMatchObject([
        { name: "queue", detail: "lane=a", kind: "level", values: { value: close(6, 7, 8), max: close(11, 12, 13) } },
        { name: "sales", detail: "", kind: "counter", values: { value: close(3, 3, 3), max: close(2, 2, 2) } },
      ]);
    });

    needing("subjects")("subjects are discovered", async () => {
      const services = (await source.subjects(WHOLE)).items.filter(({ kind }) => kind === "service");
      expect(services).toHaveLength(3);
      for (const ref of [ORDERS, PAYMENTS, STAGING]) expect(services).toContainEqual(expect.objectContaining(ref));
    });

    needing("edges")("edges join callers to services and to dependencies", async () => {
      const { items } = await source.edges(WHOLE);
      expect(items.toSorted((a, b) => b.errors - a.errors)).toEqual([
        { caller: ORDERS, callee: PAYMENTS, calls: 5, errors: 1 },
        { caller: PAYMENTS, callee: DATABASE, calls: 5, errors: 0 },
      ]);
    });

    needing("spans")("spans are filtered, ordered and cut at the limit", async () => {
      const query = { ...WHOLE, subject: PAYMENTS, name: "POST /charge", order: "slowest", limit: 2 } as const;
      expect(await source.spans(query)).toMatchObject({
        items: [{ durationMs: 160 }, { durationMs: 110 }],
        truncated: true,
      });
      expect(await source.spans({ ...query, order: "newest", failedOnly: true })).toMatchObject({
        items: [
          { ...PAYMENTS, traceId: traceId(5), parentId: spanId(2), start: at(3, 1) + 15, error: "card declined" },
        ],
        truncated: false,
      });
      const { items } = await source.spans({ ...WHOLE, traceId: traceId(2), order: "oldest", limit: 4 });
      expect(items.map((span) => span.spanId)).toEqual([1, 2, 3, 4].map(spanId));
    });

    needing("logLines")("log lines come newest first, and a search is for plain text", async () => {
      const bodies = async (more: object): Promise<string[]> =>
        (await source.logs({ ...WHOLE, subject: ORDERS, limit: 9, ...more })).items.map(({ body }) => body);
      const failure = "Charge 19 failed: 100% 'declined'";
      expect(await bodies({ limit: 2 })).toEqual([failure, "order 18 placed"]);
      expect(await bodies({ minSeverity: 17 })).toEqual([failure]);
      expect(await bodies({ contains: "% 'DECLINED" })).toEqual([failure]);
      expect(await bodies({ contains: "order%" })).toEqual([]);
    });

    needing("changes")("a new version is a change", async () => {
      expect((await source.changes(WHOLE)).items).toMatchObject([
        { ...PAYMENTS, kind: "version", version: "2", previousVersion: "1" },
      ]);
      expect((await source.changes({ ...WHOLE, subjects: [ORDERS] })).items).toEqual([]);
    });
  });
}
