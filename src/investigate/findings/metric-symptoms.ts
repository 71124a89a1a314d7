import { groupBy, maxBy } from "../../core/lists.ts";
import { sum } from "../../core/statistics.ts";
import { subjectKey } from "../../core/subject.ts";
import { SECOND } from "../../core/time.ts";
import { msPerUnit, type Symptom, unitOf } from "../../sources/metric-role.ts";
import { type Comparison, compareCounts, compareFromNothing, compareLevels } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { LEAST_DELAY_MS, type Metric } from "../usual.ts";
import { doublings, type Finding, failureSize, metricLabel, movement, strengthOf } from "./finding.ts";
import { slowToReach } from "./slow-to-reach.ts";

/** A share of requests that fails now and then in any system. */
const STRAY_FAILURES = 0.001;
const Z_OF_ONE_FAILURE = 2.5;
/** A delay of this share of the typical subject's latency is not felt. */
const UNFELT_SHARE = 0.2;

/** The time of a subject's calls, as against its own answers, more often shows another's trouble. */
const CLIENT_SIDE = 0.6;

/** Latency, errors and availability, for subjects that report them as metrics. */
export function metricSymptoms(scene: Scene): Finding[] {
  const timed = scene.metrics.filter(({ role }) => role.counts !== "failures");
  const slowerIn = (aspect: Symptom): Finding[] => {
    const views = groupBy(
      timed.filter(({ role }) => role.aspect === aspect),
      ({ series }) => subjectKey(series) + series.detail,
    );
    return [...views.values()].flatMap((metrics) => slowerByAll(metrics, scene));
  };
  const waits = slowerIn("call-latency");
  return [
    ...slowerIn("latency"),
    ...waits,
    ...slowToReach(waits, scene),
    ...scene.metrics.flatMap((metric) => failing(metric, scene)),
  ];
}

function describe({ series }: Metric, moved: Comparison): Pick<Finding, "subject" | "text" | "moved"> {
  const isCount = moved.plot.measure === "perSecond";
  const unit = series.kind === "counter" || isCount ? "/s" : unitOf(series);
  return {
    subject: series,
    text: `${isCount ? "The count of " : ""}${metricLabel(series)} of ${series.subject} ${movement(moved, unit)}.`,
    moved: { ...moved, unit },
  };
}

/** A mean and its percentiles describe the same requests. One of them that moves alone is likelier to be chance. */
function slowerByAll(metrics: readonly Metric[], scene: Scene): Finding[] {
  const findings = metrics.flatMap((metric) => slower(metric, scene));
  const best = maxBy(findings, ({ strength }) => strength)?.strength ?? 0;
  const agreement = sum(findings.map(({ strength }) => strength)) / metrics.length / best || 0;
  return findings.map((finding) => ({ ...finding, strength: finding.strength * Math.sqrt(agreement) }));
}

function slower(metric: Metric, { stepMs, periods, usual }: Scene): Finding[] {
  const { series } = metric;
  const moved = compareLevels({ series, measure: "value", stepMs }, periods, 1);
  if (!moved) return [];
  const scale = msPerUnit(series);
  const slack = Math.max(UNFELT_SHARE * usual.typicalOf(series), scale ? LEAST_DELAY_MS / scale : 0);
  return [
    {
      ...describe(metric, moved),
      kind: "latency",
      strength:
        strengthOf(moved.z, doublings(moved.before, moved.after, slack || moved.after / 100)) *
        (metric.role.aspect === "latency" ? 1 : CLIENT_SIDE),
      suggests: "slowdown",
      harm: { amount: (moved.after - moved.before) * (scale ?? 1), scale: series.name },
    },
  ];
}

/** The value that means "every request", for a metric that is a share of them. */
function wholeOf({ series, role }: Metric): number | undefined {
  // Success is a share even when nothing says so, and its best value tells 1 from 100.
  if (role.aspect !== "success" || series.kind !== "level") return role.ceiling;
  return series.values.value.some((value) => (value ?? 0) > 1) ? 100 : 1;
}

function failing(metric: Metric, scene: Scene): Finding[] {
  const { series, role } = metric;
  if (role.aspect !== "errors" && role.aspect !== "success" && role.counts !== "failures") return [];
  const { stepMs, periods, usual } = scene;
  const plot = { series, measure: "value", stepMs };
  const whole = wholeOf(metric) ?? (usual.trafficOf(series) || undefined);
  const rare = {
    leastUnrest: whole && whole * STRAY_FAILURES,
    measure: "mean",
    isBounded: wholeOf(metric) !== undefined,
  } as const;
  const moved = role.counts
    ? compareCounts({ ...plot, measure: "perSecond" }, scene.reported("metrics"), 1)
    : (compareLevels(plot, periods, role.bad === "down" ? -1 : 1, rare) ??
      (role.bad === "up" ? compareFromNothing(plot, periods, scene.of(series, "metrics")) : undefined));
  if (!moved) return [];
  const change = Math.abs(moved.after - moved.before);
  const added = whole ? Math.min(1, change / whole) : change;
  // With no whole to measure against, even a count that starts from nothing may be a sliver of the traffic.
  const size = whole ? failureSize(added) : doublings(moved.before, moved.after, added / 2);
  const seconds = Math.max(moved.during.to - moved.during.from, scene.sampleMs) / SECOND;
  const failures = series.kind === "counter" ? change * seconds : Number.POSITIVE_INFINITY;
  return [
    {
      ...describe(metric, moved),
      kind: "errors",
      strength: strengthOf(Math.min(moved.z, Z_OF_ONE_FAILURE * Math.sqrt(failures)), size),
      suggests: "errors",
      harm: { amount: added, scale: whole ? "share" : series.name },
    },
  ];
}
