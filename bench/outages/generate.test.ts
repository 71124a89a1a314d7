import { describe, expect, test } from "vitest";
import { MINUTE, toMs } from "../../src/core/time.ts";
import { decodePayload } from "../../src/telemetry/otlp/decode.ts";
import { FAULT_KINDS } from "./faults.ts";
import { generateOutage, type OutageOptions } from "./generate.ts";

const SMALL = { seed: 7, minutes: 6, faultMinutes: 2 };

function record(options: Partial<OutageOptions>) {
  const outage = generateOutage({ ...SMALL, ...options });
  const batches = [...outage.lines].map((line) =>
    decodePayload({ encoding: "json", gzip: false, authenticated: true, body: Buffer.from(line) }),
  );
  return {
    cause: outage.truth[0]?.subject,
    onset: toMs(outage.truth[0]?.onset ?? ""),
    batches,
    spans: batches.flatMap((batch) => batch.spans),
    points: batches.flatMap((batch) => batch.points),
  };
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

test("a seed fixes every byte", () => {
  const { lines } = generateOutage(SMALL);
  const text = [...lines].join("\n");
  expect([...lines].join("\n") === text).toBe(true);
  expect([...generateOutage(SMALL).lines].join("\n") === text).toBe(true);
  expect([...generateOutage({ ...SMALL, seed: 8 }).lines].join("\n") === text).toBe(false);
});

test.each([
  { style: "otel", intervalMs: 30_000 },
  { style: "otel", intervalMs: 30_000, temporality: "delta", histograms: "exponential" },
  { style: "prometheus", intervalMs: MINUTE },
  { style: "terse", intervalMs: 1000 },
] as const)("output decodes whole and in order: %o", (metrics) => {
  const { batches, spans, points } = record({ metrics, faults: ["restart-loop"] });
  expect(batches.map((batch) => batch.rejected.reason).filter(Boolean)).toEqual([]);
  expect(spans.length).toBeGreaterThan(1000);
  expect(points.length).toBeGreaterThan(100);
  const times = points.map((point) => point.time);
  expect(times).toEqual(times.toSorted((a, b) => a - b));
});

test("every fault finds a place in systems of every size", () => {
  for (const [seed, services] of [10, 10, 10, 11, 25, 60, 200].entries()) {
    for (const fault of FAULT_KINDS) {
      const { truth, topology } = generateOutage({ seed, services, faults: [fault] });
      expect(topology.edges.flat()).toContain(truth[0]?.subject);
    }
  }
});

describe("a fault shows in the data", () => {
  test("a network delay lengthens the callers' spans but not the callee's", () => {
    const { cause, onset, spans } = record({ faults: ["network-delay"] });
    const byId = new Map(spans.map((span) => [span.spanId, span]));
    const lost = (after: boolean) =>
      spans
        .filter((span) => span.resource.subject === cause && span.kind === "server" && span.start > onset === after)
        .flatMap((span) => {
          const caller = byId.get(span.parentId);
          return caller ? caller.durationMs - span.durationMs : [];
        });
    expect(mean(lost(false))).toBeLessThan(5);
    expect(mean(lost(true))).toBeGreaterThan(400);
  });

  test("a failing database fails 40 services and sends nothing itself", () => {
    const { cause, onset, spans } = record({ services: 60, faults: ["failing-database"], spansPerMinute: 6000 });
    const failed = spans.filter((span) => span.peer === cause && span.failed && span.start > onset);
    const callers = new Set(spans.filter((span) => span.peer === cause).map((span) => span.resource.subject));
    expect(callers.size).toBe(40);
    expect(failed.length).toBeGreaterThan(100);
    expect(spans.some((span) => span.resource.subject === cause)).toBe(false);
  });

  test("a crashed service falls silent", () => {
    const { cause, onset, points } = record({ faults: ["crash"], signals: ["metrics"] });
    const last = Math.max(...points.filter((point) => point.resource.subject === cause).map((point) => point.time));
    expect(onset - last).toBeGreaterThanOrEqual(0);
    expect(onset - last).toBeLessThan(MINUTE);
  });

  test("a processor hog multiplies its service's use", () => {
    const { cause, onset, points } = record({ faults: ["cpu-hog"], metrics: { style: "terse", intervalMs: 5000 } });
    const cpu = points.filter((point) => point.resource.subject === cause && point.name === "cpu");
    const level = (after: boolean) => mean(cpu.filter(({ time }) => time > onset === after).map(({ value }) => value));
    expect(level(true)).toBeGreaterThan(2 * level(false));
  });
});
