import { createWriteStream } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { DAY, MINUTE, SECOND } from "../../src/core/time.ts";
import { STRESSES, type Stress } from "./containers.ts";
import { FAULT_KINDS, type FaultKind } from "./faults.ts";
import { generateGauges, linesOf } from "./gauges.ts";
import { type Cause, generateOutage, type OutageOptions } from "./generate.ts";
import type { MetricOptions } from "./metrics.ts";
import { Random } from "./random.ts";

type Plan = Omit<OutageOptions, "seed">;

interface SetPlan {
  readonly name: string;
  /** Its cases then share one system, which topology.json describes. */
  readonly hasTopology?: boolean;
  readonly cases: readonly (Plan | { readonly stress: Stress | undefined })[];
}

export interface WrittenCase {
  readonly set: string;
  readonly id: string;
  readonly recording: string;
  readonly topology: string | undefined;
  readonly truth: readonly Cause[];
}

/** Without traces, nothing shows a database or a skipped call. */
const SEEN_IN_METRICS = FAULT_KINDS.filter((kind) => !kind.endsWith("database") && kind !== "early-return");
/** Without metrics, a resource's faults all look like a slowdown. */
const SEEN_IN_TRACES: FaultKind[] = [
  "network-delay",
  "exceptions",
  "early-return",
  "slow-database",
  "crash",
  "bad-release",
];

function planSuite(random: Random): SetPlan[] {
  const otel = (): MetricOptions => ({
    style: "otel",
    intervalMs: random.pick([30, 60]) * SECOND,
    temporality: random.pick(["cumulative", "delta"]),
    histograms: random.pick(["explicit", "exponential"]),
  });
  const some = (kinds: readonly FaultKind[], count: number): FaultKind[] => {
    const first = random.integer(0, kinds.length - 1);
    return [...kinds, ...kinds].slice(first, first + count);
  };
  const casesOf = (kinds: readonly FaultKind[], healthy: number, plan: () => Plan): Plan[] =>
    [...kinds.map((kind) => [kind]), ...Array.from({ length: healthy }, () => [])].map((faults) => ({
      services: random.integer(10, 30),
      strength: random.pick(["mild", "severe"] as const),
      faults,
      ...plan(),
    }));
  const metricsOnly = (style: MetricOptions["style"], intervalMs: number): Plan => ({
    signals: ["metrics"],
    metrics: { style, intervalMs },
  });
  const perMinute: MetricOptions = { style: "prometheus", intervalMs: MINUTE };
  const weeks = { services: 10, minutes: (15 * DAY) / MINUTE, traffic: 0.02 };

  return [
    { name: "full", cases: casesOf(FAULT_KINDS, 3, () => ({ metrics: otel() })) },
    { name: "traces-only", cases: casesOf(SEEN_IN_TRACES, 2, () => ({ signals: ["traces"] })) },
    {
      name: "prometheus",
      hasTopology: true,
      cases: casesOf(SEEN_IN_METRICS, 2, () => ({ ...metricsOnly("prometheus", 30 * SECOND), services: 24 })),
    },
    {
      name: "terse",
      cases: casesOf(some(SEEN_IN_METRICS, 7), 2, () => ({
        ...metricsOnly("terse", random.pick([1, 5, 5]) * SECOND),
        services: 11,
        traffic: 5,
      })),
    },
    {
      name: "coarse",
      hasTopology: true,
      cases: casesOf(some(SEEN_IN_METRICS, 4), 1, () => ({
        ...metricsOnly("terse", 5 * MINUTE),
        services: 30,
        minutes: 240,
        faultMinutes: 20,
        traffic: 0.3,
      })),
    },
    {
      name: "large",
      cases: [
        { services: 60, faults: ["failing-database"], metrics: otel() },
        ...casesOf(some(FAULT_KINDS, 1), 1, () => ({ services: 100, metrics: perMinute })),
        ...casesOf([random.pick(FAULT_KINDS)], 0, () => ({ services: 200, metrics: perMinute })),
      ],
    },
    {
      name: "two-faults",
      cases: Array.from({ length: 3 }, () => ({ services: 24, faults: some(SEEN_IN_METRICS, 2), metrics: otel() })),
    },
    { name: "containers", cases: [...STRESSES, ...STRESSES, undefined, undefined].map((stress) => ({ stress })) },
    {
      name: "healthy-weeks",
      cases: [
        { ...weeks, ...metricsOnly("terse", 5 * MINUTE) },
        { ...weeks, signals: ["traces"], metrics: { style: "otel", intervalMs: 5 * MINUTE }, spansPerMinute: 5 },
      ],
    },
  ];
}

/** Writes DIR/SET/truth.jsonl and DIR/SET/ID/telemetry.otlp.jsonl.gz, for the named sets or else for all. */
export async function writeSuite(directory: string, seed: number, only: readonly string[]): Promise<WrittenCase[]> {
  const sets = planSuite(new Random(seed, "suite"));
  const names = sets.map(({ name }) => name);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown) throw new RangeError(`There is no set "${unknown}". The sets are ${names.join(", ")}.`);
  const written: WrittenCase[] = [];
  for (const set of sets) {
    if (only.length === 0 || only.includes(set.name)) written.push(...(await writeSet(directory, seed, set)));
  }
  return written;
}

async function writeSet(directory: string, suiteSeed: number, set: SetPlan): Promise<WrittenCase[]> {
  const random = new Random(suiteSeed, set.name);
  const folder = join(directory, set.name);
  const topology = set.hasTopology ? join(folder, "topology.json") : undefined;
  const written: WrittenCase[] = [];
  for (const plan of set.cases) {
    const id = random.hex(8);
    const seed = Number.parseInt(id, 16);
    const outage =
      "stress" in plan
        ? generateGauges(seed, plan.stress)
        : generateOutage({ ...plan, seed, topologySeed: topology ? suiteSeed : seed });
    const recording = join(folder, id, "telemetry.otlp.jsonl.gz");
    await mkdir(join(folder, id), { recursive: true });
    await pipeline(
      terminated("lines" in outage ? outage.lines : linesOf(outage.scrapes)),
      createGzip({ level: 1 }),
      createWriteStream(recording),
    );
    if (topology && "topology" in outage) await writeFile(topology, JSON.stringify(outage.topology));
    written.push({ set: set.name, id, recording, topology, truth: outage.truth });
  }
  const labels = written.map(({ id, truth }) => {
    const [first] = truth;
    const label = { onset: first?.onset ?? null, service: first?.subject ?? null, fault: first?.fault ?? null };
    return JSON.stringify({ id, ...label, causes: truth });
  });
  await writeFile(join(folder, "truth.jsonl"), terminated(labels));
  return written;
}

function* terminated(lines: Iterable<string>): Generator<string> {
  for (const line of lines) yield `${line}\n`;
}
