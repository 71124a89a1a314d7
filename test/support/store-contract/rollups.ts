import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { logs, metrics, traces } from "../otlp.ts";
import { ALWAYS, at, countOf, named } from "../otlp-store.ts";

/** What every telemetry store makes of its records. One store serves all, so each test has services and traces of its own. */
export function rollupsContract(store) {
  const read = async (family, service, more = {}) =>
    (await store.series({ ...ALWAYS, families: [family], subjects: [named(service)], ...more })).items;
  const close = (...values) => values.map((value) => expect.closeTo(value, 6));

  describe("metrics", () => {
    const bounds = [10, 20];
    const long = { type: "cumulative", start: at(-3600) };
    const fresh = { type: "cumulative", start: at(0) };
    test.each([
      [
        "a gauge is the mean of its points",
        {},
        [
          [1, 2],
          [2, 4],
          [31, 9],
        ],
        { value: [3, 9] },
      ],
      [
        "deltas become a rate",
        { type: "delta" },
        [
          [10, 20, { start: at(0) }],
          [20, 40, { start: at(10) }],
        ],
        { value: [3] },
      ],
      [
        "an old counter's first point is only a baseline",
        long,
        [
          [10, 9000],
          [40, 9060],
        ],
        { value: [2] },
      ],
      [
        "a new counter's first point counts",
        fresh,
        [
          [10, 50],
          [40, 110],
        ],
        { value: [5, 2] },
      ],
      [
        "a counter that falls was reset",
        long,
        [
          [10, 9000],
          [40, 30],
          [70, 90],
        ],
        { value: [1, 2] },
      ],
      [
        "a new start is a reset, even if the value rose",
        long,
        [
          [10, 5],
          [40, 80, { start: at(20) }],
        ],
        { value: [4] },
      ],
      [
        "instances are subtracted before they are added",
        long,
        [
          [10, 9000, { instance: "a" }],
          [11, 5, { instance: "b" }],
          [40, 9030, { instance: "a" }],
          [41, 65, { instance: "b" }],
        ],
        { value: [3], max: [2] },
      ],
      [
        "delta histograms are added",
        { type: "delta", bounds },
        [
          [10, 50, { start: at(0), counts: [10, 0, 0] }],
          [20, 150, { start: at(10), counts: [0, 10, 0] }],
        ],
        { value: [10], count: [20], p95: close(19) },
      ],
      [
        "a cumulative histogram gives what it gained, also after a reset",
        { ...long, bounds },
        [
          [10, 500, { counts: [100, 0, 0] }],
          [40, 650, { counts: [100, 10, 0] }],
          [70, 8, { counts: [2, 0, 0] }],
        ],
        { value: [15, 4], count: [10, 2], p95: close(19.5, 9.5) },
      ],
      [
        "an exponential histogram may grow coarser",
        long,
        [
          [10, 150, { scale: 1, counts: [50, 50] }],
          [40, 180, { scale: 0, counts: [100, 10] }],
        ],
        { value: [3], count: [10], p95: close(3.9) },
      ],
      [
        "an exponential histogram may be a delta",
        { type: "delta", start: at(0) },
        [[10, 60, { scale: 0, counts: [0, 0, 10] }]],
        { value: [6], count: [10], p95: close(7.8) },
      ],
    ])("%s", async (service, shared, rows, values) => {
      const points = rows.map(([seconds, value, more]) => ({
        service,
        name: "m",
        time: at(seconds),
        value,
        ...shared,
        ...more,
      }));
      // The last point is read before the others arrive, twice each.
      await store.ingest(metrics(points.at(-1)));
      await read("metrics", service);
      await store.ingest(metrics(...points.slice(0, -1), ...points.slice(0, -1)));
      expect(await read("metrics", service)).toMatchObject([{ values }]);
    });
  });

  describe("traces", () => {
    test("a parent that arrives in a later bucket than its child corrects what was read", async () => {
      await store.ingest(traces({ service: "back", trace: 1, id: 3, parent: 2, start: at(1), ms: 100, error: "down" }));
      expect(await read("calls", "front")).toEqual([]);
      await store.ingest(traces({ service: "front", trace: 1, id: 1, start: at(0), ms: 40_000, error: "down" }));
      expect(await read("requests", "front")).toMatchObject([{ times: [at(30)], values: { ownErrors: [1] } }]);
      await store.ingest(
        traces({ service: "front", trace: 1, id: 2, parent: 1, kind: "client", start: at(0), ms: 2000 }),
      );
      expect(await read("requests", "front")).toMatchObject([{ values: { ownErrors: [0], selfMeanMs: [38_000] } }]);
      expect(await read("calls", "front")).toMatchObject([
        { detail: "back", values: { errors: [1], gapP50Ms: [1900] } },
      ]);
    });

    test("parallel calls are waited for once, and a consumer not at all", async () => {
      const fan = { service: "fan", trace: 2, start: at(0) };
      await store.ingest(
        traces(
          { ...fan, id: 1, ms: 100 },
          { ...fan, id: 2, parent: 1, kind: "client", ms: 40 },
          { ...fan, id: 3, parent: 1, kind: "client", start: at(0) + 20, ms: 40 },
          { ...fan, service: "mailer", id: 4, parent: 1, kind: "consumer", ms: 90 },
        ),
      );
      expect(await read("requests", "fan")).toMatchObject([{ values: { selfMeanMs: [40] } }]);
    });

    test("a peer is a dependency until a service answers for it; then its silence is an unanswered call", async () => {
      const call = { service: "shop", id: 1, kind: "client", peer: "10.0.0.7", ms: 10 };
      const kinds = async () =>
        (await store.subjects(ALWAYS)).items.filter(({ subject }) => /^(10\.|stock)/.test(subject));
      await store.ingest(traces({ ...call, trace: 3, start: at(1), error: "refused" }));
      expect(await kinds()).toMatchObject([{ subject: "10.0.0.7", kind: "dependency" }]);
      expect(await read("requests", "10.0.0.7")).toMatchObject([{ values: { count: [1], errors: [1] } }]);

      const answer = { service: "stock", trace: 4, id: 2, parent: 1, start: at(900), ms: 5 };
      await store.ingest(traces({ ...call, trace: 4, start: at(900) }, answer));
      expect(await kinds()).toMatchObject([{ subject: "stock", kind: "service" }]);
      expect(await read("calls", "shop")).toMatchObject([{ detail: "stock", values: { unanswered: [1, 0] } }]);
    });

    test("a span with an absurd start does not date its service back to 1970", async () => {
      await store.ingest(traces({ service: "unset clock", trace: 5, id: 1, start: 1, ms: at(0) }));
      expect((await store.extent()).first).toBeGreaterThan(ALWAYS.from);
    });

    test("batching, order, repeats and reads in between change no answer", async () => {
      const span = fc.record({
        service: fc.constantFrom("a", "b"),
        trace: fc.nat(1),
        parent: fc.nat(6),
        kind: fc.constantFrom("server", "client", "internal", "consumer", "unspecified"),
        start: fc.nat(100).map(at),
        ms: fc.nat(40_000),
        error: fc.constantFrom(undefined, "failed"),
      });
      let run = 0;
      async function answers(batches) {
        const environment = `run ${++run}`;
        const subjects = ["a", "b"].map((subject) => ({ ...named(subject), environment }));
        let items = [];
        for (const batch of batches) {
          await store.ingest(traces(...batch.map((span) => ({ ...span, environment, trace: 100 * run + span.trace }))));
          ({ items } = await store.series({ ...ALWAYS, subjects, families: ["requests", "steps"] }));
        }
        const rounded = (key, value) => (key === "environment" ? "" : (value?.toPrecision?.(9) ?? value));
        return items.map((series) => JSON.stringify(series, rounded)).sort();
      }
      const cases = fc.array(span, { minLength: 6, maxLength: 12 }).chain((drafts) => {
        const spans = drafts.map((draft, index) => ({ ...draft, id: index + 1 }));
        return fc.tuple(fc.constant(spans), fc.shuffledSubarray(spans, { minLength: spans.length }));
      });
      await fc.assert(
        fc.asyncProperty(cases, async ([spans, shuffled]) => {
          const batches = [shuffled.slice(0, 3), shuffled.slice(2, 5), shuffled.slice(4)];
          expect(await answers(batches)).toEqual(await answers([spans]));
        }),
        { seed: 1, numRuns: 4 },
      );
    });
  });

  describe("repeats", () => {
    test("a span counts once, however it is batched", async () => {
      const [one, two] = [1, 2].map((id) => ({ service: "twice", trace: 6, id, start: at(id), ms: 5 }));
      await Promise.all([traces(one), traces(one), traces(two, one, one)].map((payload) => store.ingest(payload)));
      expect(await countOf(store, "requests", "twice")).toBe(2);
      expect(await store.spans({ ...ALWAYS, subject: named("twice"), order: "oldest", limit: 2 })).toMatchObject({
        items: [{ start: at(1) }, { start: at(2) }],
        truncated: false,
      });
    });

    test("a retried batch of logs counts once, and equal lines within it each count", async () => {
      const line = { service: "chatty", time: at(1), body: "again" };
      await Promise.all([store.ingest(logs(line, line)), store.ingest(logs(line, line))]);
      await store.ingest(logs(line, line));
      expect(await countOf(store, "logs", "chatty")).toBe(2);
    });
  });

  describe("changes", () => {
    let trace = 10_000;
    /** Each run is an instance, its version, and the first and last minute in which it served. */
    test.each([
      [
        "a restart is no change",
        [
          ["a", "1", 0, 2],
          ["b", "1", 3, 5],
        ],
        [],
      ],
      [
        "a rolling deployment is one change",
        [
          ["a", "1", 0, 3],
          ["b", "1", 0, 6],
          ["c", "2", 2, 9],
          ["d", "2", 5, 9],
        ],
        [[2, "1", "2"]],
      ],
      [
        "so is one whose instances have no ids",
        [
          [undefined, "1", 0, 6],
          [undefined, "2", 2, 9],
        ],
        [[2, "1", "2"]],
      ],
      [
        "a rollback is a second change",
        [
          ["a", "1", 0, 2],
          ["b", "2", 3, 4],
          ["c", "1", 5, 7],
        ],
        [
          [3, "1", "2"],
          [5, "2", "1"],
        ],
      ],
      [
        "also on one instance",
        [
          ["a", "1", 0, 2],
          ["a", "2", 3, 4],
          ["a", "1", 5, 7],
        ],
        [
          [3, "1", "2"],
          [5, "2", "1"],
        ],
      ],
      [
        "a release after a rollback is a third",
        [
          [undefined, "1", 0, 2],
          [undefined, "2", 3, 4],
          [undefined, "1", 5, 34],
          [undefined, "2", 35, 36],
        ],
        [
          [3, "1", "2"],
          [5, "2", "1"],
          [35, "1", "2"],
        ],
      ],
      [
        "a canary that is withdrawn and tried again is two changes",
        [
          ["a", "1", 0, 36],
          ["b", "2", 3, 4],
          ["c", "2", 35, 36],
        ],
        [
          [3, "1", "2"],
          [35, "1", "2"],
        ],
      ],
    ])("%s", async (service, runs, expected) => {
      const stored = [];
      for (let minute = 0; minute < 40; minute++) {
        const serving = runs.filter(([, , first, last]) => first <= minute && minute <= last);
        const span = { service, id: 1, start: at(60 * minute), ms: 5 };
        stored.push(
          store.ingest(
            traces(...serving.map(([instance, version]) => ({ ...span, instance, version, trace: ++trace }))),
          ),
        );
      }
      await Promise.all(stored);
      expect((await store.changes({ ...ALWAYS, subjects: [named(service)] })).items).toMatchObject(
        expected.map(([minute, previousVersion, version]) => ({ time: at(60 * minute), previousVersion, version })),
      );
      const known = (await store.subjects(ALWAYS)).items.find(({ subject }) => subject === service);
      expect(known.version).toBe(expected.at(-1)?.[2] ?? "1");
    });

    test("a posted change is kept once", async () => {
      const change = {
        ...named("posted"),
        kind: "config",
        time: at(5),
        version: "",
        previousVersion: "",
        description: "é",
      };
      await Promise.all([store.recordChange(change), store.recordChange(change)]);
      expect((await store.changes({ ...ALWAYS, subjects: [named("posted")] })).items).toEqual([change]);
    });
  });
}
