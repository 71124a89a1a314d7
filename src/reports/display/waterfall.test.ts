import fc from "fast-check";
import { expect, test } from "vitest";
import type { Span } from "../../sources/source.ts";
import { waterfall } from "./waterfall.ts";

function span(spanId, parentId, start, durationMs) {
  return { spanId, parentId, start, durationMs } as Span;
}

test("children follow their parent, on the trace's own time scale", () => {
  const rows = waterfall([
    span("c", "a", 30, 10),
    span("d", "b", 50, 25),
    span("b", "a", 20, 60),
    span("a", "", 0, 100),
  ]);
  expect(rows.map(({ span, depth, offset, width }) => [span.spanId, depth, offset, width])).toEqual([
    ["a", 0, 0, 1],
    ["b", 1, 0.2, 0.6],
    ["d", 2, 0.5, 0.25],
    ["c", 1, 0.3, 0.1],
  ]);
});

test("every span is drawn once and in bounds, whatever its parent claims", () => {
  const links = fc.array(fc.tuple(fc.nat(12), fc.nat(50), fc.nat(50)), { maxLength: 10 });
  const property = fc.property(links, (all) => {
    const rows = waterfall(all.map(([parent, start, length], id) => span(`${id}`, `${parent}`, start, length)));
    expect(rows).toHaveLength(all.length);
    for (const { offset, width } of rows) expect(offset + width).toBeLessThanOrEqual(1.0001);
  });
  fc.assert(property, { seed: 1 });
});
