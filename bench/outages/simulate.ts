import { DAY, MINUTE, SECOND, type Window } from "../../src/core/time.ts";
import { applyFault, type Fault } from "./faults.ts";
import { Journal } from "./journal.ts";
import { createScraper, type MetricOptions } from "./metrics.ts";
import { exportLine, type Item, type Signal } from "./otlp.ts";
import { emptyTally, RunningService } from "./process.ts";
import { Random } from "./random.ts";
import { request, type World } from "./requests.ts";
import type { Routine } from "./routine.ts";
import { isInstrumented, mainOf, type Service, type System, usualRates } from "./system.ts";

export interface Scenario {
  readonly seed: number;
  readonly system: System;
  readonly routine: Routine;
  readonly faults: readonly Fault[];
  readonly window: Window;
  readonly signals: readonly Signal[];
  readonly metrics: MetricOptions;
  readonly traffic: number;
  readonly spansPerMinute: number;
}

const REMARK_EVERY = 10 * SECOND;

/** Plays the scenario tick by tick, and yields what a Collector would have written. */
export function* simulate(scenario: Scenario): Generator<string> {
  const { system, routine, faults, window, signals, metrics, traffic } = scenario;
  const random = new Random(scenario.seed, "requests");
  const journal = new Journal();
  const scrape = createScraper(metrics);
  const fleet = new Map<Service, RunningService>();
  const rates = usualRates(system);
  const running = (service: Service): RunningService => {
    const found =
      fleet.get(service) ?? new RunningService(random, service, traffic * (rates.get(service) ?? 0), window.from);
    fleet.set(service, found);
    return found;
  };
  const world: World = { random, journal, running };
  const all = system.services.map(running);
  const instrumented = all.filter(({ service }) => isInstrumented(service));
  // Most calls leave two spans: the client's and the server's.
  const allSpansPerMinute = 2 * 60 * all.reduce((sum, { usualPerSecond }) => sum + usualPerSecond, 0);
  const sampling = signals.some((signal) => signal !== "metrics") ? scenario.spansPerMinute / allSpansPerMinute : 0;
  const tickMs = Math.min(metrics.intervalMs, window.to - window.from > DAY ? MINUTE : 5 * SECOND);
  if (metrics.intervalMs % tickMs !== 0)
    throw new RangeError(`The metric interval must be a multiple of ${tickMs} ms.`);

  for (let from = window.from; from < window.to; from += tickMs) {
    const to = from + tickMs;
    for (const each of all) {
      const own = faults.filter((fault) => fault.service === each.service);
      const usual = routine.condition(each.service, from);
      each.enter(
        own.reduce((condition, fault) => applyFault(fault, condition, from), usual),
        from,
      );
    }
    const sources = [
      ...system.entries.map((entry) => ({
        ...entry,
        perSecond: traffic * entry.perSecond * routine.demand(entry, from),
      })),
      ...all
        .filter(({ condition }) => condition.extraTraffic > 0)
        .map((each) => ({ ...mainOf(each.service), perSecond: each.usualPerSecond * each.condition.extraTraffic })),
    ];
    for (const source of sources) {
      for (const at of random.arrivals(source.perSecond / SECOND, from, to)) {
        request(world, source, at, random.chance(sampling));
      }
    }
    const alive = instrumented.filter(({ condition }) => !condition.down);
    for (const each of alive) {
      each.consume(to, tickMs);
      const { remark } = each.condition;
      if (remark && random.chance(tickMs / REMARK_EVERY)) {
        journal.log(random.pick(each.instances), from, "INFO", `${remark} ${random.integer(20, 900)}`);
      }
    }

    const due: Record<Signal, Item[]> = {
      traces: journal.take("traces", to),
      logs: journal.take("logs", to),
      metrics: [],
    };
    if ((to - window.from) % metrics.intervalMs === 0) {
      if (signals.includes("metrics")) due.metrics = alive.flatMap((each) => scrape(each, to));
      for (const instance of all.flatMap(({ instances }) => instances)) instance.tally = emptyTally();
    }
    if (routine.inGap(to)) continue;
    for (const signal of signals) if (due[signal].length > 0) yield exportLine(signal, due[signal]);
  }
}
