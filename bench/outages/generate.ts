import { DAY, floorTo, type Instant, MINUTE, SECOND, toInstant, type Window } from "../../src/core/time.ts";
import type { FaultClass } from "../../src/investigate/diagnosis.ts";
import type { Stress } from "./containers.ts";
import { type FaultKind, placeFaults, type Strength } from "./faults.ts";
import type { MetricOptions } from "./metrics.ts";
import type { Signal } from "./otlp.ts";
import { Random } from "./random.ts";
import { planRoutine } from "./routine.ts";
import { simulate } from "./simulate.ts";
import { buildSystem, edgesOf } from "./system.ts";

export interface OutageOptions {
  readonly seed: number;
  /** Lets several recordings share one system. */
  readonly topologySeed?: number;
  /** Instrumented services, from 10 to 200. */
  readonly services?: number;
  /** None for a healthy recording, one, or two unrelated ones. */
  readonly faults?: readonly FaultKind[];
  readonly strength?: Strength;
  readonly minutes?: number;
  /** The faults fill about this many minutes at the end. */
  readonly faultMinutes?: number;
  readonly signals?: readonly Signal[];
  /** The interval is 1 s or a multiple of 5 s; beyond a day of recording, a multiple of a minute. */
  readonly metrics?: MetricOptions;
  /** Multiplies the number of requests. */
  readonly traffic?: number;
  /** Whole traces are sampled to come near this number. */
  readonly spansPerMinute?: number;
}

export interface Cause {
  readonly subject: string;
  readonly onset: Instant;
  readonly fault: FaultKind | Stress;
  readonly faultClass: FaultClass;
  readonly strength: Strength;
}

export interface Outage {
  /** Empty for a healthy recording. */
  readonly truth: readonly Cause[];
  readonly topology: { readonly edges: readonly (readonly [string, string])[] };
  readonly window: Window;
  /** OTLP/JSON lines in order of export, without line ends. Each pass gives the same lines. */
  readonly lines: Iterable<string>;
}

const EARLIEST_START = Date.UTC(2025, 0, 1);

export function generateOutage(options: OutageOptions): Outage {
  const {
    seed,
    topologySeed = seed,
    services = 12,
    strength = "severe",
    minutes = 35,
    faultMinutes = 8,
    signals = ["traces", "metrics", "logs"],
    metrics = { style: "otel", intervalMs: 30 * SECOND },
    traffic = 1,
    spansPerMinute = 400 + 12 * services,
  } = options;
  if (services < 10 || services > 200) throw new RangeError(`A system has 10 to 200 services, not ${services}.`);

  const random = new Random(seed, "plan");
  const from = floorTo(EARLIEST_START + random.between(0, 365 * DAY), 5 * MINUTE);
  const window = { from, to: from + minutes * MINUTE };
  const onset = window.to - faultMinutes * MINUTE - random.integer(0, 11) * 5 * SECOND;
  const system = buildSystem(new Random(topologySeed, "system"), services);
  const routine = planRoutine(random, system, window, onset);
  const faults = placeFaults(random, system, options.faults ?? [], strength, onset);
  const scenario = { seed, system, routine, faults, window, signals, metrics, traffic, spansPerMinute };
  return {
    truth: faults.map(({ service, kind, faultClass }) => ({
      subject: service.name,
      onset: toInstant(onset),
      fault: kind,
      faultClass,
      strength,
    })),
    topology: { edges: edgesOf(system) },
    window,
    lines: { [Symbol.iterator]: () => simulate(scenario) },
  };
}
