import { MINUTE } from "../../core/time.ts";
import { type MetricIdentity, type MetricRole, metricRole, msPerUnit } from "../../sources/metric-role.ts";
import type { MetricSeries } from "../../sources/source.ts";
import type { Frame } from "../frame.ts";
import type { Materiality } from "../rules/level.ts";
import { quantilesOf } from "../samples.ts";
import { samplesOf } from "./watch.ts";

/** What users may notice of a latency. */
export const SLOWER = { bad: "up", ratio: 2, change: 75 } as const;
const MILD_RATIO = 1.5;
/** The slowest 1% of requests vary far more than the rest. */
const TAIL_RATIO = 5;
/** The requests that have to stand behind a symptom. */
const SYMPTOM_WEIGHT = 10;
/** A gauge often averages over the last minute, so it shows a moment's trouble for that long. */
export const GAUGE_LASTS_MS = 2 * MINUTE;
/** Batch jobs and garbage collection move resources for a minute or two at a time. */
const RESOURCE_LASTS_MS = 3 * MINUTE;
/** For a metric of which it is not known how much is too much. */
const DRASTIC: Materiality = {
  bad: "up",
  ratio: 10,
  change: 0,
  lastsMs: 5 * MINUTE,
  weight: 10,
  estimated: true,
  averaged: true,
};

/** What change matters in a metric, going by its role. Undefined for one that is left to the diagnosis. */
export function materialityOf(metric: MetricIdentity, msPerUnit = 1): Materiality | undefined {
  const role = metricRole(metric);
  if (role.kind === "unknown") return metric.kind === "histogram" ? undefined : DRASTIC;
  if (role.kind !== "symptom") return ofResource(role);
  const estimated = metric.kind !== "histogram";
  const base = { lastsMs: GAUGE_LASTS_MS, weight: SYMPTOM_WEIGHT, estimated, averaged: estimated };
  switch (role.aspect) {
    case "latency": {
      const ratios =
        decidingShare(metric) < 0.02 ? { ratio: TAIL_RATIO } : { ratio: MILD_RATIO, mildBelow: SLOWER.ratio };
      return { ...base, ...ratios, bad: "up", change: SLOWER.change / msPerUnit };
    }
    case "errors":
      if (role.ceiling) return { ...base, bad: "up", ratio: 3, change: role.ceiling * 0.02 };
      // With no traffic to set them against, these may be a sliver of the requests.
      return { ...base, bad: "up", ratio: 3, change: 0.05, lastsMs: 2 * GAUGE_LASTS_MS };
    case "success":
      return { ...base, bad: "down", ratio: metric.kind === "level" ? 1.01 : 4, change: 0 };
    // A slow call that users feel shows in the caller's own latency, and traffic is judged for the whole subject.
    case "call-latency":
    case "traffic":
      return undefined;
  }
}

/** A share of a whole matters when it runs out. Without a ceiling, only a lasting multiple can stand for that. */
function ofResource({ kind, aspect, bad, ceiling }: MetricRole): Materiality | undefined {
  const base = {
    bad: bad === "down" ? "down" : "up",
    change: 0,
    lastsMs: RESOURCE_LASTS_MS,
    weight: 1,
    averaged: true,
    unbounded: ceiling === undefined,
  } as const;
  if (ceiling !== undefined) {
    const used = (share: number): number => ceiling * (bad === "down" ? 1 - share : share);
    const filling = { ...base, ratio: 1, change: ceiling / 4, beyond: used(kind === "host" ? 0.9 : 0.5) };
    // A full processor slows every request at once, whereas memory and disks fill and empty without harm.
    return kind === "host" || aspect !== "cpu"
      ? filling
      : { ...filling, lastsMs: MINUTE, averaged: false, saturated: used(0.8) };
  }
  if (kind === "host" || aspect === "network") return undefined;
  if (aspect === "pool" || aspect === "queue") return { ...base, ratio: 3, change: bad === "down" ? 0 : 10 };
  if (aspect === "cpu" || aspect === "memory") return { ...base, ratio: aspect === "cpu" ? 3 : 2 };
  return { ...DRASTIC, bad: base.bad };
}

const PERCENTILE = /(?:^|\D)(50|75|90|95|99|999)(?:th)?(?![a-z\d])/;

/** The share of requests that decide a gauge: the slowest 1% for a 99th percentile, and never more than a tenth. */
export function decidingShare({ name, detail }: MetricIdentity): number {
  const digits = (PERCENTILE.exec(name) ?? /quantile=0\.(\d+)/.exec(detail))?.[1];
  return Math.min(0.1, 1 - Number(`0.${digits ?? 0}`));
}

/** A latency that names no unit is in seconds, unless most of the subjects that report it would then take seconds. */
export function msPerUnitOf(latency: MetricSeries, frame: Frame): number {
  return (
    msPerUnit(latency) ??
    frame.once(`unit${latency.name}`, () => {
      const firsts = (frame.metricsByName.get(latency.name) ?? []).flatMap((peer) =>
        samplesOf(peer.times.slice(0, 1), () => peer.values.value[0] || null),
      );
      return quantilesOf(firsts)(0.5) >= (firsts.length < 3 ? 10 : 2) ? 1 : 1000;
    })
  );
}
