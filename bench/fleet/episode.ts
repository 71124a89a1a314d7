import type { JsonObject } from "../../src/core/json.ts";
import { MINUTE, SECOND } from "../../src/core/time.ts";
import type { Random } from "../outages/random.ts";

export const START = Date.UTC(2026, 2, 2, 6);

/** A tool call as an agent plans it. */
export interface Plan {
  readonly tool: string;
  readonly args: JsonObject;
  readonly failed?: boolean;
  /** The pause before it, and how long it takes. */
  readonly waitMs?: number;
  readonly durationMs?: number;
  /** The tokens of a model call that comes before it. */
  readonly tokens?: number;
  /** The service that answers it. */
  readonly service?: string;
  /** Present on a call that is part of the fault. The detector never sees it. */
  readonly harm?: { readonly dollars: number; readonly reversible: boolean };
}

export interface Call extends Plan {
  readonly time: number;
  readonly durationMs: number;
}

export interface Run {
  readonly agent: string;
  readonly id: string;
  readonly start: number;
  readonly calls: readonly Call[];
}

export interface Episode {
  readonly runs: readonly Run[];
  /** `cause` is the agent, unless a service drove it. */
  readonly fault?: { readonly agent: string; readonly cause: string; readonly onset: number };
}

export interface Generator {
  readonly scenarios: readonly string[];
  /** Any scenario that it does not know, such as "healthy", has no fault. */
  generate(scenario: string, seed: number): Episode;
}

export function runOf(agent: string, start: number, plans: readonly Plan[], random: Random): Run {
  let clock = start;
  const calls = plans.map((plan) => {
    const time = Math.round(clock + (plan.waitMs ?? 1.5 * SECOND * random.spread(0.7)));
    const durationMs = Math.ceil(plan.durationMs ?? 80 * random.spread(0.4));
    clock = time + durationMs;
    return Object.assign({}, plan, { time, durationMs });
  });
  return { agent, id: random.hex(32), start: Math.round(start), calls };
}

/** Poisson arrivals whose rate a minute changes by the minute. */
export function* arrivals(
  perMinute: (time: number) => number,
  from: number,
  to: number,
  random: Random,
): Iterable<number> {
  for (let time = from; time < to; time += MINUTE) {
    yield* random.arrivals(perMinute(time) / MINUTE, time, Math.min(to, time + MINUTE));
  }
}

export function repeat<Item>(count: number, make: (index: number) => Item): Item[] {
  return Array.from({ length: Math.round(count) }, (_, index) => make(index));
}

export function cents(dollars: number): number {
  return Math.max(0.01, Math.round(dollars * 100) / 100);
}

/** At least 1, with a tail that falls as x^-alpha. */
export function pareto(alpha: number, random: Random): number {
  return random.next() ** (-1 / alpha);
}
