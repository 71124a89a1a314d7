import { MINUTE, SECOND, toInstant } from "../../src/core/time.ts";
import type { FaultClass } from "../../src/investigate/diagnosis.ts";
import { buildCluster, PERCENTILES, runCluster, type Stress, type Usage } from "./containers.ts";
import type { Cause } from "./generate.ts";
import { exportLine, nanos } from "./otlp.ts";
import { Random } from "./random.ts";

/** One export of every gauge: by subject, and then by name. */
export interface Scrape {
  readonly time: number;
  readonly gauges: ReadonlyMap<string, Readonly<Record<string, number>>>;
}

const START = Date.UTC(2025, 5, 2, 9);
const HISTOGRAM_BOUNDS_MS = [5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000];
const CLASSES: Readonly<Record<Stress, FaultClass>> = {
  "cpu-hog": "cpu-saturation",
  "memory-hog": "resource-leak",
  "disk-stress": "slowdown",
  "network-delay": "network-delay",
  "packet-loss": "network-delay",
};

interface Style {
  resources(usage: Usage): Record<string, number>;
  readonly requests: string;
  readonly errors: string;
  readonly latency: string;
}

const TERSE: Style = {
  resources: ({ cores, memoryBytes, diskBytes, sockets }) => ({
    cpu: 100 * cores,
    mem: memoryBytes,
    diskio: diskBytes,
    socket: sockets,
  }),
  requests: "load",
  errors: "error",
  latency: "latency-",
};

/** Counters have been turned into rates, and have kept their names. */
const PROMETHEUS: Style = {
  resources: ({ cores, memoryBytes, diskBytes, networkBytes, sockets }) => ({
    container_cpu_usage_seconds_total: cores,
    container_cpu_cfs_throttled_seconds_total: Math.max(0, cores - 0.2),
    container_memory_working_set_bytes: memoryBytes,
    container_memory_failures_total: 2000 * cores ** 2,
    container_spec_cpu_quota: 100_000,
    container_fs_writes_bytes_total: diskBytes,
    container_network_receive_bytes_total: networkBytes,
    container_network_receive_packets_dropped_total: 0,
    container_sockets: sockets,
  }),
  requests: "istio_requests_total",
  errors: "istio_errors_total",
  latency: "istio_latency_p",
};

/** A percentile that is read from a histogram clings to the bounds of its buckets. */
function bucketed(ms: number): number {
  return Math.sqrt(ms * (HISTOGRAM_BOUNDS_MS.find((bound) => bound >= ms) ?? ms));
}

/** The seed also picks the cluster, the names, the unit of latency, the interval and the length. */
export function generateGauges(seed: number, stress?: Stress): { truth: Cause[]; scrapes: Iterable<Scrape> } {
  const random = new Random(seed, "gauges");
  const cluster = buildCluster(random, random.pick([7, 11, 14, 30]));
  const style = random.pick([TERSE, PROMETHEUS]);
  const msPerUnit = random.pick([1, SECOND]);
  const percentiles = PERCENTILES.slice(random.integer(0, 1), random.integer(2, 3));
  const hasTraffic = random.chance(0.75);
  const intervalMs = random.pick([1, 5, 15]) * SECOND;
  const seconds = (random.pick([10, 12, 20, 30, 60]) * MINUTE) / SECOND;
  const second = Math.round(seconds * random.between(0.45, 0.7));
  const target = random.pick(cluster.filter(({ isService, perSecond }) => isService && perSecond >= 1));
  const strength = random.pick(["mild", "severe"] as const);
  const gapAt = random.between(0, 2 * seconds);
  const to = random.chance(0.2) ? second + random.between(180, 300) : seconds;
  const injection = stress && { target, stress, from: second, to, force: strength === "mild" ? 0.4 : 1 };

  function* scrapes(): Generator<Scrape> {
    const next = runCluster(random, cluster, intervalMs, injection);
    for (let now = 0; now < seconds; now += intervalMs / SECOND) {
      const gauges = new Map<string, Record<string, number>>();
      for (const [{ name, isService }, usage] of next(now)) {
        const own = style.resources(usage);
        if (isService) {
          if (hasTraffic) own[style.requests] = usage.requests;
          own[style.errors] = usage.errors;
          for (const one of percentiles) own[style.latency + one] = bucketed(usage.latencyMs[one]) / msPerUnit;
        }
        if (!random.chance(0.02)) gauges.set(name, own);
      }
      if (now < gapAt || now > gapAt + 45) yield { time: START + now * SECOND, gauges };
    }
  }

  const onset = toInstant(START + second * SECOND);
  const truth = stress ? [{ subject: target.name, onset, fault: stress, faultClass: CLASSES[stress], strength }] : [];
  return { truth, scrapes: scrapes() };
}

export function* linesOf(scrapes: Iterable<Scrape>): Generator<string> {
  for (const { time, gauges } of scrapes) {
    const items = [...gauges].flatMap(([subject, values]) => {
      const resource = { "service.name": subject };
      return Object.entries(values).map(([name, asDouble]) => ({
        resource,
        json: { name, gauge: { dataPoints: [{ timeUnixNano: nanos(time), asDouble }] } },
      }));
    });
    yield exportLine("metrics", items);
  }
}
