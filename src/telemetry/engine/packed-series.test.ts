import { expect, test } from "vitest";
import type { Series } from "../../sources/source.ts";
import { packSeries, unpackSeries } from "./packed-series.ts";

const ODD = [null, 0, -0, Number.NaN, Number.POSITIVE_INFINITY, 0.1 + 0.2];

function metric(index: number, length: number): Series {
  const column = (offset: number) => Array.from({ length }, (_, at) => ODD[(index + at + offset) % ODD.length] ?? null);
  return {
    ...{ subject: `s"${index}\ud800`, environment: "", namespace: "", family: "metrics", name: "m", detail: "a=\n" },
    times: Array.from({ length }, (_, at) => 1.8e12 + at * 30_000),
    values: { value: column(0), max: column(1), count: column(2), p95: column(3) },
    kind: "level",
    unit: "",
  };
}

test.each([
  ["no series", []],
  ["many short series", Array.from({ length: 1001 }, (_, index) => metric(index, 1 + (index % 3)))],
  ["a series longer than a part", [metric(0, 2), metric(1, 10_500), metric(2, 2)]],
])("a reading of %s crosses between threads unchanged", async (_, items) => {
  const reading = { items, resolutionMs: 30_000, completeThrough: 5, truncated: true };
  expect(await unpackSeries(structuredClone(packSeries(reading)))).toStrictEqual(reading);
});
