import { MINUTE, SECOND } from "../../src/core/time.ts";
import { type Condition, HEALTHY } from "./condition.ts";
import type { Attributes } from "./otlp.ts";
import type { Random } from "./random.ts";
import type { Service } from "./system.ts";

export const MEMORY_LIMIT = 2 ** 30;
export const POOL_SIZE = 50;

export interface Outcome {
  readonly ms: number;
  readonly failed: boolean;
}

/** What an instance has seen since its metrics were last read. */
export interface Tally {
  readonly served: Outcome[];
  /** The same requests as their callers saw them, which is what a service mesh reports. */
  readonly seenByCallers: Outcome[];
  readonly called: Map<Service, Outcome[]>;
  cpuSeconds: number;
  diskBytes: number;
  droppedPackets: number;
}

/** One running copy of a service. A restart or a release replaces it. */
export interface Instance {
  readonly resource: Attributes;
  readonly startedAt: number;
  tally: Tally;
}

export function emptyTally(): Tally {
  return { served: [], seenByCallers: [], called: new Map(), cpuSeconds: 0, diskBytes: 0, droppedPackets: 0 };
}

/** A service as it runs: its instances, and the resources that its traffic and its condition use up. */
export class RunningService {
  readonly service: Service;
  readonly usualPerSecond: number;
  condition = HEALTHY;
  instances: Instance[];
  memoryBytes = 0;
  connections = 0;
  /** Requests since the last tick, and how many of those met a failing or slow call. */
  requests = 0;
  troubled = 0;
  readonly #random: Random;
  readonly #build;
  #load = 1;
  #trouble = 0;

  constructor(random: Random, service: Service, usualPerSecond: number, now: number) {
    this.service = service;
    this.usualPerSecond = usualPerSecond;
    this.#random = random;
    this.#build = {
      version: `${random.integer(1, 4)}.${random.integer(0, 30)}`,
      idleCpu: random.between(0.005, 0.05),
      busyCpu: random.between(0.03, 0.22),
      // Some services burn processor time on retries and error handling when a dependency is in trouble.
      victimCpu: random.chance(0.25) ? random.between(0.05, 0.25) : 0,
      heap: random.between(0.15, 0.35),
      collectEveryMs: random.between(2, 12) * MINUTE,
      diskBytesPerSecond: 5e4 * random.spread(1),
      connections: random.between(2, 7),
    };
    this.instances = this.#start(now - random.between(60, 6000) * MINUTE);
  }

  enter(condition: Condition, now: number): void {
    const isReplaced = condition.releases !== this.condition.releases || condition.restarts !== this.condition.restarts;
    this.condition = condition;
    if (isReplaced) this.instances = this.#start(now);
  }

  /** Accounts for the tick that ends at `now`. */
  consume(now: number, tickMs: number): void {
    const { condition } = this;
    const build = this.#build;
    const random = this.#random;
    const seconds = tickMs / SECOND;
    // Load is averaged over at least 20 requests, or in thin traffic each one would look like a rush.
    const weight = 1 - Math.exp(-seconds / Math.max(15, 20 / this.usualPerSecond));
    this.#load += weight * (this.requests / seconds / this.usualPerSecond - this.#load);
    this.#trouble += weight * (this.troubled / Math.max(1, this.requests) - this.#trouble);
    this.requests = 0;
    this.troubled = 0;

    const cpu = build.idleCpu + build.busyCpu * this.#load + build.victimCpu * this.#trouble + condition.cpu;
    let age = 0;
    for (const { tally, startedAt } of this.instances) {
      tally.cpuSeconds += seconds * Math.min(1, cpu * random.spread(0.1));
      tally.diskBytes += seconds * (build.diskBytesPerSecond + condition.diskBytesPerSecond) * random.spread(0.4);
      age = now - startedAt;
    }
    const garbage = (0.08 * (age % build.collectEveryMs)) / build.collectEveryMs;
    this.memoryBytes = Math.round(MEMORY_LIMIT * Math.min(0.99, build.heap + garbage + condition.memory));
    const inUse = build.connections * (0.5 + this.#load / 2 + this.#trouble) * random.spread(0.15);
    this.connections = Math.min(POOL_SIZE, Math.round(inUse + POOL_SIZE * condition.connections));
  }

  #start(startedAt: number): Instance[] {
    const { name, instances } = this.service;
    const { releases } = this.condition;
    return Array.from({ length: instances }, (_, index) => ({
      startedAt,
      tally: emptyTally(),
      resource: {
        "service.name": name,
        "service.version": `${this.#build.version}.${releases}`,
        "service.instance.id": `${name}-${releases}-${index}`,
        "deployment.environment.name": "production",
      },
    }));
  }
}
