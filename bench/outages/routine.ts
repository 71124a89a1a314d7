import { DAY, HOUR, MINUTE, SECOND, type Window } from "../../src/core/time.ts";
import { type Condition, HEALTHY } from "./condition.ts";
import type { Random } from "./random.ts";
import { type Entry, isInstrumented, type Service, type System } from "./system.ts";

/** What happens to a healthy system. None of it deserves a page. */
export interface Routine {
  /** Multiplies an entry's traffic. */
  demand(entry: Entry, now: number): number;
  condition(service: Service, now: number): Condition;
  /** Whether the telemetry pipeline is losing everything. */
  inGap(now: number): boolean;
}

const RUSH = 8 * MINUTE;
const WARM_UP = 30 * SECOND;
const GC_PAUSE_EVERY = 20 * MINUTE;

/** A gap in the pipeline ends well before `gapBefore`, so that it hides no onset. */
export function planRoutine(random: Random, system: System, window: Window, gapBefore: number): Routine {
  const length = window.to - window.from;
  const isLong = length > DAY;
  const times = (everyMs: number): number[] => [...random.arrivals(1 / everyMs, window.from, window.to)];
  const rushes = times(isLong ? 2 * DAY : 1.5 * HOUR);
  const gapAt = isLong || random.chance(0.2) ? window.from + (gapBefore - window.from) * random.between(0.3, 0.7) : 0;
  const gapMs = Math.min(length / 20, 20 * MINUTE);
  const habits = new Map(
    system.services.filter(isInstrumented).map((service) => {
      const batchEvery = random.pick(isLong ? [HOUR, DAY] : [5 * MINUTE, 10 * MINUTE]);
      const habit = {
        releases: times(isLong ? 5 * DAY : 10 * HOUR),
        batch: random.chance(0.15) ? { everyMs: batchEvery, phase: random.between(0, batchEvery) } : undefined,
        pauses: new Set(times(GC_PAUSE_EVERY).map((at) => Math.floor(at / (5 * SECOND)))),
      };
      return [service, habit];
    }),
  );

  return {
    demand(entry: Entry, now: number): number {
      const hour = (now % DAY) / HOUR;
      const isWeekend = new Date(now).getUTCDay() % 6 === 0;
      if (entry.officeHoursOnly) return !isWeekend && hour >= 8 && hour < 18 ? 1 : 0;
      const rush = rushes.find((at) => now >= at && now < at + RUSH);
      const surge = rush === undefined ? 1 : 1 + 0.9 * Math.sin((Math.PI * (now - rush)) / RUSH);
      return (1 + 0.6 * Math.cos((2 * Math.PI * (hour - 15)) / 24)) * (isWeekend ? 0.65 : 1) * surge;
    },
    condition(service: Service, now: number): Condition {
      const habit = habits.get(service);
      if (!habit) return HEALTHY;
      const released = habit.releases.filter((at) => at <= now);
      const { batch } = habit;
      const inBatch = batch && (now + batch.phase) % batch.everyMs < Math.min(batch.everyMs / 8, 20 * MINUTE);
      return {
        ...HEALTHY,
        releases: released.length,
        ...(inBatch && { cpu: 0.3, diskBytesPerSecond: 1e7, slowdown: 1.15, remark: "Compacted segment" }),
        ...(now - (released.at(-1) ?? 0) < WARM_UP && { cpu: 0.25, slowdown: 1.5, remark: "Warming cache, entries:" }),
        ...(habit.pauses.has(Math.floor(now / (5 * SECOND))) && !isLong && { waitMs: 80, remark: "GC pause, ms:" }),
      };
    },
    inGap: (now: number): boolean => now >= gapAt && now < gapAt + gapMs,
  };
}
