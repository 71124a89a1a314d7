import { MINUTE, SECOND } from "../../src/core/time.ts";
import type { FaultClass } from "../../src/investigate/diagnosis.ts";
import type { Condition } from "./condition.ts";
import type { Random } from "./random.ts";
import { callsOf, isInstrumented, type Service, type System, usualRates } from "./system.ts";

export type Strength = "mild" | "severe";

interface Moment {
  readonly sinceMs: number;
  readonly before: Condition;
  /** Chooses by the fault's strength. */
  readonly by: (mild: number, severe: number) => number;
}

interface Recipe {
  /** What a person would call it. */
  readonly faultClass: FaultClass;
  /** By default, any instrumented service. */
  readonly suits?: (service: Service, system: System) => boolean;
  readonly effect: (moment: Moment) => Partial<Condition>;
}

const RESTART_CYCLE = 100 * SECOND;

const isCalled = (service: Service): boolean => isInstrumented(service) && service.layer > 0;
const isAwaited = (service: Service, system: System): boolean =>
  isInstrumented(service) &&
  system.services.flatMap(callsOf).some((call) => call.operation === service.operations[0] && call.mode !== "queued");
const ramp = (sinceMs: number, overMs: number): number => Math.min(1, sinceMs / overMs);

const RECIPES = {
  "cpu-hog": { faultClass: "cpu-saturation", effect: ({ by }) => ({ cpu: by(0.55, 1), slowdown: by(2, 8) }) },
  "memory-leak": {
    faultClass: "resource-leak",
    effect: ({ by, sinceMs }) => {
      const filled = ramp(sinceMs, by(10, 4) * MINUTE);
      // The collector works ever harder as the heap fills.
      return { memory: 0.65 * filled, cpu: 0.15 * filled ** 2, slowdown: 1 + by(3, 9) * filled ** 2 };
    },
  },
  "disk-stress": {
    faultClass: "slowdown",
    effect: ({ by }) => ({ diskBytesPerSecond: by(4e7, 2e8), waitMs: by(25, 250), cpu: 0.06 }),
  },
  "connection-leak": {
    faultClass: "resource-leak",
    effect: ({ by, sinceMs }) => {
      const connections = ramp(sinceMs, by(4, 1.5) * MINUTE);
      const errorText = "Timed out waiting for a free connection, waiters:";
      return connections < 0.8
        ? { connections }
        : { connections, waitMs: by(80, 700), errorRate: by(0.05, 0.4), errorText };
    },
  },
  overload: {
    faultClass: "overload",
    effect: ({ by }) => ({
      extraTraffic: by(2.5, 5),
      slowdown: by(3, 12),
      errorRate: by(0, 0.15),
      errorText: "Rejected request, backlog is",
    }),
  },
  "network-delay": { faultClass: "network-delay", suits: isAwaited, effect: ({ by }) => ({ networkMs: by(60, 600) }) },
  "packet-loss": { faultClass: "network-delay", suits: isAwaited, effect: ({ by }) => ({ packetLoss: by(0.15, 0.5) }) },
  "bad-release": {
    faultClass: "bad-release",
    effect: ({ by, before }) => ({
      releases: before.releases + 1,
      slowdown: by(1.5, 3),
      errorRate: by(0.1, 0.5),
      errorText: "Cannot parse stored record: unknown field at offset",
    }),
  },
  exceptions: {
    faultClass: "errors",
    effect: ({ by }) => ({ errorRate: by(0.1, 0.7), errorText: "Unhandled NullPointerException for item" }),
  },
  "early-return": {
    faultClass: "broken-logic",
    suits: (service) => isCalled(service) && service.operations[0].steps.flat().some((call) => call.probability === 1),
    effect: ({ by }) => ({ skipRate: by(0.5, 1) }),
  },
  "slow-database": {
    faultClass: "slowdown",
    suits: (service) => service.kind === "database",
    effect: ({ by }) => ({ waitMs: by(50, 600) }),
  },
  "failing-database": {
    faultClass: "errors",
    suits: (service) => service.name === "main-db",
    effect: ({ by }) => ({ errorRate: by(0.1, 0.8) }),
  },
  crash: { faultClass: "outage", suits: isCalled, effect: () => ({ down: true }) },
  "restart-loop": {
    faultClass: "outage",
    suits: isCalled,
    effect: ({ by, sinceMs }) => {
      const downMs = by(20, 60) * SECOND;
      return { down: sinceMs % RESTART_CYCLE < downMs, restarts: 1 + Math.floor((sinceMs - downMs) / RESTART_CYCLE) };
    },
  },
} satisfies Record<string, Recipe>;

export type FaultKind = keyof typeof RECIPES;
export const FAULT_KINDS = Object.keys(RECIPES) as FaultKind[];

export interface Fault {
  readonly kind: FaultKind;
  readonly faultClass: FaultClass;
  readonly strength: Strength;
  readonly service: Service;
  readonly onset: number;
}

/** Below this, too few requests meet a fault for anyone to tell. */
const MIN_PER_SECOND = 0.45;

/** Several faults go behind different front ends, so that no request meets two of them. */
export function placeFaults(
  random: Random,
  system: System,
  kinds: readonly FaultKind[],
  strength: Strength,
  onset: number,
): Fault[] {
  const rates = usualRates(system);
  return kinds.map((kind, index) => {
    const { faultClass, suits = isInstrumented }: Recipe = RECIPES[kind];
    const candidates = system.services.filter(
      (service) =>
        suits(service, system) &&
        (rates.get(service) ?? 0) >= MIN_PER_SECOND &&
        (kinds.length === 1 || service.domain === index),
    );
    if (candidates.length === 0) throw new RangeError(`No service here suits "${kind}". Try another seed or size.`);
    return { kind, faultClass, strength, onset, service: random.pick(candidates) };
  });
}

export function applyFault(fault: Fault, before: Condition, now: number): Condition {
  if (now < fault.onset) return before;
  const by = (mild: number, severe: number): number => (fault.strength === "mild" ? mild : severe);
  return { ...before, ...RECIPES[fault.kind].effect({ sinceMs: now - fault.onset, before, by }) };
}
