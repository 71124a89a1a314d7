import type { Frame } from "../frame.ts";
import type { Rule } from "../rules/rule.ts";
import type { Sample } from "../samples.ts";
import type { Baseline, Severity, SignalKind } from "../signal.ts";

/** How one target is measured, judged and put into words. */
export interface Watch {
  readonly kind: SignalKind;
  readonly rule: Rule;
  /** Frames are given in order, each once. */
  samples(frame: Frame): readonly Sample[];
  severity(level: number, baseline: Baseline): Severity;
  summary(level: number, baseline: Baseline): string;
}

/** A sample for each of a series' times at which `read` has both a value and a weight. */
export function samplesOf(
  times: readonly number[],
  value: (index: number, time: number) => number | null | undefined,
  weight: (index: number, time: number) => number | null | undefined = () => 1,
): Sample[] {
  const samples: Sample[] = [];
  times.forEach((time, index) => {
    const sample = { time, value: value(index, time) ?? Number.NaN, weight: weight(index, time) ?? 0 };
    if (Number.isFinite(sample.value) && sample.weight > 0) samples.push(sample);
  });
  return samples;
}

/** Adds up samples of the same time, by their weights. */
export function combine(samples: readonly Sample[]): Sample[] {
  const byTime = new Map<number, Sample>();
  for (const sample of samples) {
    const { value = 0, weight = 0 } = byTime.get(sample.time) ?? {};
    const total = weight + sample.weight;
    byTime.set(sample.time, {
      time: sample.time,
      value: (value * weight + sample.value * sample.weight) / total,
      weight: total,
    });
  }
  return [...byTime.values()].sort((a, b) => a.time - b.time);
}

export function errorSeverity(share: number): Severity {
  return share >= 0.5 ? "critical" : "high";
}

/** A delay is not felt unless it is this long, and doubles the wait. */
const FELT_MS = 100;

export function latencySeverity(ms: number, normalMs: number): Severity {
  return ms - normalMs >= Math.max(FELT_MS, normalMs) ? "high" : "low";
}
