import { expect, test } from "vitest";
import type { Series } from "../../sources/source.ts";
import { combine, formatValue, stepsOf } from "./lines.ts";

const steps = stepsOf({ from: 500, to: 7000 }, 2000);
const busy = { family: "requests", times: [2000, 6000], values: { count: [90, 10], errors: [0, 10], p95Ms: [10, 20] } };
const rare = { family: "requests", times: [2000], values: { count: [10], errors: [10], p95Ms: [110] } };

function line(measure, ...all) {
  return combine(
    all.map((series: Series) => ({ series, measure, stepMs: 2000 })),
    steps,
  );
}

test("operations weigh by their traffic, and a step with no request is a gap, never a healthy zero", () => {
  expect(steps).toEqual([0, 2000, 4000, 6000]);
  expect(line("errorRate", busy, rare)).toEqual([null, 0.1, null, 1]);
  expect(line("p95Ms", busy, rare)).toEqual([null, 20, null, 20]);
});

test("traffic falls to zero in a silence, and is unknown before the first request", () => {
  expect(line("perSecond", busy, rare)).toEqual([null, 50, 0, 5]);
});

test("a log line that is new was at zero before", () => {
  expect(line("count", { ...rare, family: "logs" })).toEqual([0, 10, 0, 0]);
});

test.each([
  [0.125, "ratio", "12.5%"],
  [1500, "ms", "1.5 s"],
  [12, "/s", "12/s"],
  [8, "{connection}", "8"],
  [2_500_000, "By", "2.5M By"],
])("%s in %s reads %s", (value, unit, text) => {
  expect(formatValue(value, unit)).toBe(text);
});
