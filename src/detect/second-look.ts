import { refOf } from "../core/subject.ts";
import { DAY, floorTo, MINUTE, type Window } from "../core/time.ts";
import type { SeriesQuery, Source } from "../sources/source.ts";
import { Frame } from "./frame.ts";
import { breachesIn } from "./rules/rule.ts";
import type { Sample } from "./samples.ts";
import type { Target } from "./signal.ts";
import type { Suspicion, Tracker } from "./tracker.ts";
import { watchFor } from "./watches/catalogue.ts";

/** Days back: the last few show a daily rhythm, and those a week apart a weekly one. */
const EARLIER_DAYS = [1, 2, 3, 7, 14];
/** Jobs drift, and clocks change by an hour. */
const SLACK_MS = 65 * MINUTE;
const SHARED_MS = 10 * MINUTE;

/** The query that returns all that a target is measured from. */
export function queryFor({ measure, series }: Target): Pick<SeriesQuery, "subjects" | "families" | "name"> {
  return {
    subjects: [refOf(series)],
    families: measure === "presence" ? undefined : [series.family],
    // A metric is weighed by the traffic that its siblings report.
    name: (series.family !== "metrics" && series.name) || undefined,
  };
}

export function bucketsIn({ from, to }: Window, bucketMs: number): number[] {
  return Array.from({ length: Math.max(0, Math.round((to - from) / bucketMs)) }, (_, index) => from + index * bucketMs);
}

/**
 * Checks a suspicion against the store before it fires. Asking only then keeps weeks of history out of memory.
 * One of these serves one pass, and shares its queries between the trackers of a subject.
 */
export class SecondLook {
  readonly #source: Source;
  readonly #bucketMs: number;
  readonly #frames = new Map<string, Frame>();
  readonly #hasData = new Map<string, boolean>();

  constructor(source: Source, bucketMs: number) {
    this.#source = source;
    this.#bucketMs = bucketMs;
  }

  async excuses(tracker: Tracker, suspicion: Suspicion): Promise<boolean> {
    const { kind, rule } = tracker.watch;
    // Errors are never in season, and an objective is the operator's own word.
    if (kind === "errors" || rule.fixedWindowMs) return false;
    if (rule.absence && (await this.#cameLate(tracker, suspicion))) return true;
    return this.#recurs(tracker, suspicion);
  }

  async #cameLate({ target, watch }: Tracker, { run, baseline, history }: Suspicion): Promise<boolean> {
    const times = run.map(({ time }) => time);
    const window = { from: times[0] ?? 0, to: (times.at(-1) ?? 0) + this.#bucketMs };
    const { items } = await this.#source.series({ ...window, ...queryFor(target), stepMs: this.#bucketMs });
    return !watch.rule.convinced(watch.samples(new Frame(this.#bucketMs, items, times)), baseline, history);
  }

  /** What users feel must have happened on two earlier days, so that yesterday's outage does not excuse today's. */
  async #recurs({ target, watch }: Tracker, { run, baseline }: Suspicion): Promise<boolean> {
    const onset = floorTo(run[0]?.time ?? 0, SHARED_MS);
    const breaches = breachesIn(run, baseline);
    const level = breaches.at(-1)?.value ?? baseline.limit;
    // An earlier day counts only if it came at least halfway to today's level.
    const alike = { ...baseline, limit: watch.rule.absence ? baseline.limit : (baseline.normal + level) / 2 };
    let needed = watch.kind === "latency" ? 2 : 1;
    for (const days of EARLIER_DAYS) {
      const then = onset - days * DAY;
      const samples = await this.#samplesIn(target, { from: then - SLACK_MS, to: then + SHARED_MS + SLACK_MS });
      if (breachesIn(samples, alike).length >= breaches.length && --needed === 0) return true;
    }
    return false;
  }

  async #samplesIn(target: Target, window: Window): Promise<readonly Sample[]> {
    const day = String(window.from);
    if (!this.#hasData.has(day)) this.#hasData.set(day, (await this.#source.subjects(window)).items.length > 0);
    if (!this.#hasData.get(day)) return [];
    const query = { ...window, ...queryFor(target), stepMs: this.#bucketMs };
    const key = JSON.stringify(query);
    let frame = this.#frames.get(key);
    if (!frame) {
      const { items } = await this.#source.series(query);
      // Buckets before a subject first appears are not an absence: it may not have existed yet.
      const from = items.reduce((first, { times }) => Math.min(first, times[0] ?? first), window.to);
      frame = new Frame(this.#bucketMs, items, bucketsIn({ from, to: window.to }, this.#bucketMs));
      this.#frames.set(key, frame);
    }
    return watchFor(target, this.#bucketMs)?.samples(frame) ?? [];
  }
}
