import { expect, test } from "vitest";
import { combine, impatient } from "./combined.ts";
import { asSource, type OutsideSource } from "./outside.ts";
import type { Edge, LogLine, Reading, Source } from "./source.ts";

const BUCKET = 30_000;
const WINDOW = { from: 0, to: 600_000 };
const ref = (subject: string) => ({ subject, environment: "", namespace: "" });
const line = (time: number): LogLine => ({ ...ref("orders"), time, severity: 9, body: `at ${time}`, traceId: "" });
const edge = (callee: string): Edge => ({ caller: ref("orders"), callee: ref(callee), calls: 1, errors: 0 });

function reading<Item>(items: Item[], completeThrough = WINDOW.to): Reading<Item> {
  return { items, resolutionMs: 0, completeThrough, truncated: false };
}

const vendor = (name: string, reads: Partial<Source>): OutsideSource => ({ name, reads, families: [], lagMs: 0 });
const own = asSource(
  vendor("own", { logs: async () => reading([line(3), line(1)]), edges: async () => reading([edge("db")]) }),
  BUCKET,
);

test("records of several sources come once each, in order, and cut at the limit", async () => {
  const other = vendor("Other", { logs: async () => ({ ...reading([line(4), line(3), line(2)], 5), queries: ["q"] }) });
  expect(await combine(own, [other], BUCKET).logs({ ...WINDOW, limit: 3 })).toMatchObject({
    items: [{ time: 4 }, { time: 3 }, { time: 2 }],
    truncated: true,
    completeThrough: 5,
    queries: ["q"],
  });
});

test("a source that lags holds back an answer of nothing, and not one that it has no part in", async () => {
  const late = async () => reading([], 5);
  const source = combine(own, [vendor("Late", { edges: late, changes: late })], BUCKET);
  expect((await source.edges(WINDOW)).completeThrough).toBe(WINDOW.to);
  expect((await source.changes(WINDOW)).completeThrough).toBe(5);
});

test("opening an incident does not wait for a source that never answers, and uses what it last said", async () => {
  const never = new Promise<never>(() => {});
  const answers = [Promise.resolve(reading([edge("queue")]))];
  const sources = [vendor("Once", { edges: () => answers.pop() ?? never }), vendor("Never", { edges: () => never })];
  const source = combine(own, sources.map(impatient), BUCKET);
  for (let round = 0; round < 2; round++) {
    expect(await source.edges(WINDOW)).toMatchObject({
      items: [edge("db"), edge("queue")],
      failures: ["Never could not be read: it has not answered"],
    });
  }
});
