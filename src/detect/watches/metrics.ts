import { formatNumber } from "../../core/format.ts";
import { MINUTE, SECOND } from "../../core/time.ts";
import { type MetricIdentity, type MetricRole, metricRole } from "../../sources/metric-role.ts";
import { type SeriesRef, seriesKey } from "../../sources/source.ts";
import { RESTART_RULE } from "../rules/fixed.ts";
import { levelRule, type Materiality } from "../rules/level.ts";
import type { Measure, SignalKind, Target } from "../signal.ts";
import { latencySeverity, samplesOf, type Watch } from "./watch.ts";

const MS_PER_UNIT: Readonly<Record<string, number>> = { s: 1000, seconds: 1000, ms: 1, us: 1e-3, ns: 1e-6 };

/** Undefined when neither the unit nor the end of the name tells. */
function msPerUnit({ name, unit }: MetricIdentity): number | undefined {
  return MS_PER_UNIT[unit || (/[^a-z](s|seconds|ms|us|ns)\W?$/.exec(name.toLowerCase())?.[1] ?? "")];
}

export const M = { lat: 2, latMs: 75, cpu: 5, mem: 2, other: 10, succ: 0.01 };

/** What change matters in a metric, going by its role. Undefined for one that is left to the diagnosis. */
function materialityOf(metric: MetricIdentity): Materiality | undefined {
  const role = metricRole(metric);
  if (role.kind === "unknown") return undefined;
  if (role.kind !== "symptom") return ofResource(role);
  const base = { bad: "up", change: 0, lastsMs: MINUTE, weight: 1 } as const;
  switch (role.aspect) {
    case "latency":
    case "call-latency": {
      const change = M.latMs / (msPerUnit(metric) ?? Number.POSITIVE_INFINITY);
      return { ...base, ratio: M.lat, change, weight: metric.kind === "histogram" ? 5 : 1 };
    }
    case "errors":
      return { ...base, ratio: 3, change: role.ceiling ? role.ceiling * 0.02 : 0.05 };
    case "success":
      return { ...base, bad: "down", ratio: metric.kind === "level" ? 1 + M.succ : 4 };
    case "traffic":
      return undefined;
  }
}

/** A share of a whole matters when it runs out. Without a ceiling, only a large multiple can stand for that. */
function ofResource({ kind, aspect, bad, ceiling }: MetricRole): Materiality | undefined {
  const base = { bad: bad === "down" ? "down" : "up", lastsMs: MINUTE, weight: 1 } as const;
  if (ceiling !== undefined) {
    const used = (share: number): number => ceiling * (bad === "down" ? 1 - share : share);
    return kind === "host"
      ? { ...base, ratio: 1, change: ceiling / 4, beyond: used(0.9) }
      : { ...base, ratio: 1, change: ceiling / 4, beyond: used(0.5), saturated: used(0.8) };
  }
  if (kind === "host" || aspect === "network") return undefined;
  if (aspect === "pool" || aspect === "queue") return { ...base, ratio: 3, change: bad === "down" ? 0 : 10 };
  return { ...base, ratio: aspect === "memory" ? M.mem : aspect === "cpu" ? M.cpu : M.other, change: 0 };
}

export function metricMeasure(metric: MetricIdentity): Measure | undefined {
  if (metricRole(metric).aspect === "restarts") return "restarts";
  return materialityOf(metric) && "value";
}

function describe({ name, detail, subject }: SeriesRef): string {
  return `${name}${detail && ` {${detail}}`} of ${subject}`;
}

function kindOf({ aspect }: MetricRole): SignalKind {
  if (aspect === "errors" || aspect === "success") return "errors";
  return aspect === "latency" || aspect === "call-latency" ? "latency" : "resource";
}

export function metricWatch({ series, metric }: Target, bucketMs: number): Watch | undefined {
  const identity = metric && { ...series, ...metric };
  const material = identity && materialityOf(identity);
  if (!identity || !material) return undefined;
  const key = seriesKey(series);
  const role = metricRole(identity);
  const unit = /^[a-z%]/i.test(identity.unit) ? ` ${identity.unit}${identity.kind === "counter" ? "/s" : ""}` : "";
  return {
    kind: kindOf(role),
    rule: levelRule(material, bucketMs),
    samples({ byKey }) {
      const found = byKey.get(key);
      if (found?.family !== "metrics") return [];
      const { value, count } = found.values;
      return samplesOf(
        found.times,
        (index) => value[index],
        (index) => count[index] ?? 1,
      );
    },
    severity(level, { normal }) {
      if (role.kind !== "symptom" || role.aspect === "call-latency") return "low";
      const scale = msPerUnit(identity);
      return role.aspect === "latency" && scale ? latencySeverity((level - normal) * scale) : "high";
    },
    summary: (level, { normal }) =>
      `${describe(series)} is ${formatNumber(level)}${unit}, against ${formatNumber(normal)}${unit} normally.`,
  };
}

/** Samples are the restarts since the sample before, whether the metric is a running total or a rate. */
export function restartWatch({ series }: Target): Watch {
  const key = seriesKey(series);
  let previous: { readonly time: number; readonly value: number } | undefined;
  return {
    kind: "resource",
    rule: RESTART_RULE,
    samples({ byKey }) {
      const found = byKey.get(key);
      if (found?.family !== "metrics") return [];
      return samplesOf(found.times, (index, time) => {
        const value = found.values.max[index] ?? found.values.value[index] ?? 0;
        const before = previous;
        previous = { time, value };
        if (!before) return undefined;
        return Math.round(
          found.kind === "level" ? Math.max(0, value - before.value) : (value * (time - before.time)) / SECOND,
        );
      });
    },
    severity: () => "low",
    summary: () => `${describe(series)} keeps rising: it is restarting in a loop.`,
  };
}
