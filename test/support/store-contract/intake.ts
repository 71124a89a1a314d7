import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { MIB } from "../../../src/core/bytes.ts";
import { LIMITS } from "../../../src/telemetry/otlp/limits.ts";
import { logs, metrics, traces } from "../otlp.ts";
import { ALWAYS, at, countOf, named } from "../otlp-store.ts";

/** What every telemetry store takes in and turns away. It leaves the store full. */
export function intakeContract(store) {
  const many = (length, make) => Array.from({ length }, (_, index) => make(index));
  /** Letters, since digits in a name would be masked. */
  const word = (index) => [...index.toString(10)].map((digit) => "ghijklmnop"[digit]).join("");
  const span = (service, trace, more = {}) => ({ service, trace, id: 1, start: at(1), ms: 5, ...more });
  const read = async (family, service) =>
    (await store.series({ ...ALWAYS, families: [family], subjects: [named(service)] })).items;

  test("a bad record is rejected alone, and a bad payload does not harm those committed with it", async () => {
    const bomb = Buffer.concat(Array(LIMITS.bodyBytes / MIB + 1).fill(gzipSync(Buffer.alloc(MIB))));
    const outcomes = await Promise.allSettled([
      store.ingest(traces(span("mixed", 1), span("mixed", 0))),
      store.ingest({ ...traces(), body: Buffer.from("{") }),
      store.ingest({ ...traces(), gzip: true, body: bomb }),
      store.ingest(traces(span("mixed", 2))),
    ]);
    expect(outcomes).toMatchObject([
      { value: { count: 1, reason: expect.stringContaining("trace id") } },
      { reason: { kind: "invalid" } },
      { reason: { kind: "too-large" } },
      { value: { count: 0 } },
    ]);
    expect(await countOf(store, "requests", "mixed")).toBe(2);
  });

  test("any text is stored and found again", async () => {
    const text = "o'\"\\%\0é🙂; DROP";
    await store.ingest(
      traces(span(text, 3, { name: text, error: text, version: text }), span("\ud800", 4, { error: "\ud800" })),
    );
    await store.ingest(
      logs({ service: text, time: at(1), body: text }, { service: text, time: at(1), body: "o'\"\\% \udc00" }),
    );
    const query = { ...ALWAYS, subject: named(text), order: "oldest", limit: 5 };
    expect((await store.spans({ ...query, name: text })).items).toMatchObject([{ error: text, version: text }]);
    expect((await store.logs({ ...query, contains: text })).items).toMatchObject([{ body: text }]);
  });

  test("the largest ids and values come back whole", async () => {
    const payload = traces(span("large", 0xabc, { id: 0xdef }));
    const ids = { traceId: "f".repeat(32), spanId: "8000000000000001" };
    const text = Buffer.from(payload.body).toString().replace(/0+abc/, ids.traceId).replace(/0+def/, ids.spanId);
    await store.ingest({ ...payload, body: Buffer.from(text) });
    expect((await store.spans({ ...ALWAYS, traceId: ids.traceId, order: "oldest", limit: 1 })).items).toMatchObject([
      ids,
    ]);

    await store.ingest(
      metrics(...[1, 31].map((second) => ({ service: "large", name: "m", time: at(second), value: 1e308 }))),
    );
    expect((await store.series({ ...ALWAYS, stepMs: 60_000, name: "m" })).items).toMatchObject([
      { values: { max: [1e308] } },
    ]);
  });

  test("a query that fails leaves the store working", async () => {
    await store.ingest(traces(span("asked", 5)));
    await expect(store.spans({ ...ALWAYS, order: "sideways", limit: 1 })).rejects.toThrow();
    expect(await countOf(store, "requests", "asked")).toBe(1);
  });

  test("past 2,000 operations or log templates, a subject's further ones count as 'other'", async () => {
    await store.ingest(traces(...many(2010, (index) => span("wide", 100 + index, { name: word(index) }))));
    await store.ingest(logs(...many(2010, (index) => ({ service: "wide", time: at(1), body: word(index) }))));
    for (const family of ["requests", "logs"]) {
      expect((await read(family, "wide")).length).toBeLessThanOrEqual(2001);
      expect(await countOf(store, family, "wide")).toBe(2010);
    }
  });

  test("past 50,000 metric series, a subject's further ones are rejected", async () => {
    const dataPoints = many(50_002, (index) => ({
      timeUnixNano: `${at(1)}000000`,
      asInt: 1,
      attributes: [{ key: "user", value: { intValue: index } }],
    }));
    const request = { resourceMetrics: [{ scopeMetrics: [{ metrics: [{ name: "visits", gauge: { dataPoints } }] }] }] };
    expect(await store.ingest({ ...metrics(), body: Buffer.from(JSON.stringify(request)) })).toEqual({
      count: 2,
      reason: expect.stringContaining("drop the labels of visits"),
    });
  });

  test("past 10,000 subjects, or half that with no token, new ones are rejected and known ones go on", async () => {
    const crowd = () => logs(...many(10_000, (index) => ({ service: `s${index}`, time: at(1), body: "" })));
    expect((await store.ingest({ ...crowd(), authenticated: false })).reason).toContain("5000 subjects without");
    expect(await store.ingest(traces(span("early", 6)))).toMatchObject({ count: 0 });
    expect((await store.ingest(crowd())).reason).toContain("10000 subjects");
    expect(await store.ingest(traces(span("early", 7), span("late", 8)))).toMatchObject({ count: 1 });
  });
}
