import { quantilesOf, spanOf, weightOf } from "../samples.ts";
import { breachesIn, excessOf, type Rule } from "./rule.ts";

/** What makes a change of level matter. All of it must hold, and the level must be unlike its own past as well. */
export interface Materiality {
  readonly bad: "up" | "down";
  /** Times the normal level. */
  readonly ratio: number;
  /** In the measure's own unit. */
  readonly change: number;
  /** A level that must be passed in any case. */
  readonly beyond?: number;
  /** A level so bad that one sample is enough. */
  readonly saturated?: number;
  readonly lastsMs: number;
  /** Requests, where samples count them. */
  readonly weight: number;
}

export const TUNE = { k: 3, q: 0.95, min: 4, far: 2, need: 3 };

/** For latencies and metrics. Quantiles make no assumption about a series' shape, and shrug off its past spikes. */
export function levelRule(material: Materiality, bucketMs: number): Rule {
  const sign = material.bad === "up" ? 1 : -1;
  return {
    minWeight: material.weight,

    learn(history) {
      if (history.length < TUNE.min) return undefined;
      const quantile = quantilesOf(history);
      const normal = quantile(0.5);
      const swing = Math.abs(quantile(0.5 + sign * (TUNE.q - 0.5)) - normal);
      const distance = Math.max(
        TUNE.k * swing,
        Math.abs(normal * material.ratio ** sign - normal),
        material.change,
        sign * ((material.beyond ?? normal) - normal),
      );
      return distance > 0 ? { normal, limit: normal + sign * distance } : undefined;
    },

    convinced(run, baseline, history) {
      const breaches = breachesIn(run, baseline);
      const interval = history.length > 1 ? spanOf(history) / (history.length - 1) : bucketMs;
      if (spanOf(breaches) + interval < material.lastsMs * 0.9 || weightOf(breaches) < material.weight) return false;
      const { saturated } = material;
      if (saturated !== undefined && breaches.every(({ value }) => sign * (value - saturated) >= 0)) return true;
      const far = breaches.filter(({ value }) => excessOf(value, baseline) >= TUNE.far);
      return (
        breaches.length + far.length >= TUNE.need && breaches.length >= 2 && breaches.length >= (run.length * 2) / 3
      );
    },
  };
}
