import { SECOND } from "../../src/core/time.ts";
import type { Random } from "./random.ts";

/** A statistical model of a cluster that is watched by container metrics alone. It plays no requests. */

export const STRESSES = ["cpu-hog", "memory-hog", "disk-stress", "network-delay", "packet-loss"] as const;
export type Stress = (typeof STRESSES)[number];

export const PERCENTILES = [50, 90, 99] as const;
type Percentile = (typeof PERCENTILES)[number];

export interface Container {
  readonly name: string;
  /** Only services report requests. Databases and sidecars report their resources. */
  readonly isService: boolean;
  readonly calls: { readonly callee: Container; readonly perRequest: number }[];
  readonly ownMs: number;
  perSecond: number;
}

/** What one container reports at one moment. */
export interface Usage {
  readonly cores: number;
  readonly memoryBytes: number;
  readonly diskBytes: number;
  readonly networkBytes: number;
  readonly sockets: number;
  readonly requests: number;
  readonly errors: number;
  readonly latencyMs: Readonly<Record<Percentile, number>>;
}

export interface Injection {
  readonly target: Container;
  readonly stress: Stress;
  /** In seconds since the recording began. */
  readonly from: number;
  readonly to: number;
  /** 1 is severe. */
  readonly force: number;
}

const MIB = 2 ** 20;
const TAIL = { 50: 1, 90: 2.2, 99: 5 };

/** Callers come before their callees. */
export function buildCluster(random: Random, size: number): Container[] {
  const make = (name: string, isService: boolean): Container => ({
    name,
    isService,
    calls: [],
    ownMs: 5 * random.spread(1),
    perSecond: 0,
  });
  const services = Array.from({ length: size }, (_, index) => make(`app-${index}`, true));
  const others: Container[] = [];
  for (const [index, service] of services.entries()) {
    const callers = index === 0 ? [] : [random.next() ** 3, ...(random.chance(0.3) ? [random.next()] : [])];
    for (const place of new Set(callers.map((share) => Math.floor(share * index)))) {
      const caller = services[place] as Container;
      const perRequest = random.pick([0.08, 0.2, 0.4, 0.7, 1, 1, 2]);
      caller.calls.push({ callee: service, perRequest });
      service.perSecond += caller.perSecond * perRequest;
    }
    if (index === 0) service.perSecond = random.between(10, 80);
    for (const suffix of ["db", "proxy"].filter((one) => random.chance(one === "db" ? 0.4 : 0.2))) {
      others.push({ ...make(`${service.name}-${suffix}`, false), perSecond: service.perSecond });
    }
  }
  return [...services, ...others];
}

/** A factor around 1 that takes about `seconds` to change. */
function wander(random: Random, sigma: number, seconds: number, step: number): () => number {
  const kept = Math.exp(-step / seconds);
  let factor = random.spread(sigma);
  return () => (factor = factor ** kept * random.spread(sigma * Math.sqrt(1 - kept ** 2)));
}

/** 0, and about `height` in bursts that come about `everySeconds` apart. */
function bursts(random: Random, height: number, everySeconds: number, step: number): () => number {
  let [left, level] = [0, 0];
  return () => {
    left -= step;
    if (left <= 0 && random.chance(step / everySeconds)) {
      [left, level] = [20 * random.spread(0.7), height * random.spread(0.7)];
    }
    return left > 0 ? level : 0;
  };
}

/** A rate over a trailing window, which smears every step and burst. */
function windowed(length: number): (value: number) => number {
  const recent: number[] = [];
  return (value) => {
    if (recent.push(value) > length) recent.shift();
    return recent.reduce((sum, one) => sum + one) / recent.length;
  };
}

/** Returns a function that gives every container's usage at each second in turn, `intervalMs` apart. */
export function runCluster(
  random: Random,
  cluster: readonly Container[],
  intervalMs: number,
  injection?: Injection,
): (second: number) => Map<Container, Usage> {
  const step = intervalMs / SECOND;
  const window = Math.ceil(random.pick([30, 60]) / step);
  const demand = wander(random, 0.1, 120, step);
  const players = cluster.map((one) => [one, play(random, one, step, window, injection)] as const).reverse();
  let [calmMs, pace] = [0, 1];
  return (second) => {
    const usages = new Map<Container, Usage>();
    const load = demand() * pace;
    for (const [container, next] of players) usages.set(container, next(second, load, usages));
    // Users wait for an answer before they ask again, so a slow system gets less traffic.
    const waitMs = usages.get(cluster[0] as Container)?.latencyMs[90] ?? 0;
    calmMs ||= waitMs;
    pace = (2000 + calmMs) / (2000 + waitMs);
    return usages;
  };
}

type Player = (second: number, load: number, callees: ReadonlyMap<Container, Usage>) => Usage;

function play(random: Random, container: Container, step: number, window: number, injection?: Injection): Player {
  const { isService, ownMs, perSecond, calls } = container;
  const isJumpy = random.chance(0.35);
  const cores = (isService ? 0.02 : 0.004) * random.spread(1.2);
  const memory = (isJumpy ? 300 : 25) * MIB * random.spread(0.8);
  const growth = random.chance(0.3) ? random.between(0, 0.4) / 1800 : 0;
  const disk = random.chance(isService ? 0.15 : 0.8) ? 20_000 * random.spread(1.5) : 0;
  const sockets = random.integer(2, 20);
  const noise = {
    cpu: wander(random, isJumpy ? 0.4 : 0.12, 60, step),
    cpuBurst: bursts(random, isJumpy ? 8 : 2, isJumpy ? 400 : 1500, step),
    memory: wander(random, isJumpy ? 0.05 : 0.01, 300, step),
    diskBurst: bursts(random, 2 * MIB, disk ? 500 : 5000, step),
    sockets: wander(random, 0.12, 90, step),
    requests: wander(random, 0.2 / Math.sqrt(perSecond), 30, step),
    time: wander(random, 0.1 + 0.15 / Math.sqrt(perSecond), 60, step),
    stall: bursts(random, 6, isJumpy ? 600 : 3000, step),
    failures: bursts(random, 0.01, random.chance(0.2) ? 300 : 10_000, step),
  };
  const rate = { cpu: windowed(window), disk: windowed(window), errors: windowed(window) };
  const smooth = { 50: windowed(window), 90: windowed(window), 99: windowed(window) };
  const hurt = { slowdown: 1 + 3 * random.spread(1), cores: 0.5 * random.spread(0.6), ms: 200 * random.spread(0.5) };
  let calmMs = 0;

  return (second, load, callees) => {
    const isHit = injection?.target === container && second >= injection.from && second < injection.to;
    const of = (forces: Partial<Record<Stress, number>>): number =>
      isHit ? (forces[injection.stress] ?? 0) * injection.force : 0;
    const [time, stall] = [noise.time(), noise.stall()];
    const below = calls.map(({ callee, perRequest }) => ({ perRequest, usage: callees.get(callee) as Usage }));
    const latencyOf = (percentile: Percentile): number => {
      const tail = TAIL[percentile];
      const strain = hurt.slowdown * of({ "cpu-hog": 1, "memory-hog": 0.7, "disk-stress": 0.15 });
      const own = ownMs * tail * time * (1 + strain + (stall * (tail - 1)) / 2);
      const wire = hurt.ms * of({ "network-delay": 1 + calls.length / 2, "packet-loss": (tail - 0.9) * 2 });
      // A call that few requests make shows only in the caller's higher percentiles.
      const felt = below.filter(({ perRequest }) => perRequest > 1 - percentile / 100);
      const waits = felt.map(({ perRequest, usage }) =>
        perRequest >= 1
          ? perRequest * usage.latencyMs[percentile]
          : Math.sqrt(usage.latencyMs[50] * usage.latencyMs[percentile]),
      );
      return smooth[percentile](own + wire) + waits.reduce((sum, ms) => sum + ms, 0);
    };
    const latencyMs = { 50: latencyOf(50), 90: latencyOf(90), 99: latencyOf(99) };
    const requests = perSecond * load * noise.requests();
    calmMs ||= latencyMs[90];
    // Requests that wait hold sockets and memory, in a victim as much as in the cause.
    const waiting = (requests * Math.max(0, latencyMs[90] - calmMs)) / SECOND;
    const timeouts = below.filter(({ usage }) => usage.latencyMs[99] > 1500).length * 0.02;
    const busy = cores * (noise.cpu() * (0.3 + 0.7 * load) + noise.cpuBurst());
    const hogged = of({ "memory-hog": 400, "disk-stress": 60, "cpu-hog": 4 }) * MIB;
    return {
      cores: rate.cpu(busy + hurt.cores * of({ "cpu-hog": 1, "memory-hog": 0.5, "disk-stress": 0.2 })),
      memoryBytes: memory * noise.memory() * (1 + growth * second) + hogged + waiting * MIB,
      diskBytes: rate.disk(disk * load + noise.diskBurst() + of({ "disk-stress": 200 * MIB })),
      networkBytes: requests * 2000,
      sockets: Math.round(sockets * noise.sockets() + waiting + of({ "packet-loss": 3 })),
      requests,
      errors: rate.errors(requests * (noise.failures() + timeouts)),
      latencyMs,
    };
  };
}
