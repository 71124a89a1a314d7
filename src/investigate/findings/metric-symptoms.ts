import { SECOND } from "../../core/time.ts";
import { unitOf } from "../../sources/metric-role.ts";
import { type Comparison, compareLevels } from "../compare.ts";
import type { Metric, Scene } from "../scene.ts";
import { doublings, type Finding, failureSize, metricLabel, movement, SLACK_MS, strengthOf } from "./finding.ts";

const MS_PER_UNIT = new Map([
  ["s", SECOND],
  ["seconds", SECOND],
  ["ms", 1],
  ["milliseconds", 1],
  ["us", 1e-3],
  ["ns", 1e-6],
]);

/** A share of requests that fails now and then in any system. */
const STRAY_FAILURES = 0.002;

/** Latency, errors and availability, for subjects that report them as metrics. */
export function metricSymptoms(scene: Scene): Finding[] {
  return scene.metrics.flatMap((metric) => {
    if (metric.role.aspect === "latency") return slower(metric, scene);
    return metric.role.aspect === "errors" || metric.role.aspect === "success" ? failing(metric, scene) : [];
  });
}

function describe({ series }: Metric, moved: Comparison): Pick<Finding, "subject" | "text" | "moved"> {
  const unit = series.kind === "counter" ? "/s" : unitOf(series);
  return {
    subject: series,
    text: `${metricLabel(series)} of ${series.subject} ${movement(moved, unit)}.`,
    moved: { ...moved, unit },
  };
}

function slower(metric: Metric, { stepMs, periods }: Scene): Finding[] {
  const { series } = metric;
  const moved = compareLevels({ series, measure: "value", stepMs }, periods, 1);
  if (!moved) return [];
  const msPerUnit = MS_PER_UNIT.get(unitOf(series).toLowerCase());
  const slack = msPerUnit ? SLACK_MS / msPerUnit : moved.after / 1000;
  return [
    {
      ...describe(metric, moved),
      kind: "latency",
      strength: strengthOf(moved.z, doublings(moved.before, moved.after, slack)),
      suggests: "slowdown",
      harm: { amount: (moved.after - moved.before) * (msPerUnit ?? 1), scale: series.name },
    },
  ];
}

function failing(metric: Metric, { stepMs, periods }: Scene): Finding[] {
  const { series, role } = metric;
  const plot = { series, measure: "value", stepMs };
  // Success is a share even when nothing says so, and its best value tells 1 from 100.
  const whole =
    role.aspect === "success" && series.kind === "level"
      ? series.values.value.some((value) => (value ?? 0) > 1)
        ? 100
        : 1
      : role.ceiling;
  const moved = compareLevels(plot, periods, role.bad === "down" ? -1 : 1, whole && whole * STRAY_FAILURES);
  if (!moved) return [];
  const added = Math.abs(moved.after - moved.before) / (whole ?? 1);
  // With no whole to measure against, even a count that starts from nothing may be a sliver of the traffic.
  const size = whole ? failureSize(added) : doublings(moved.before, moved.after, added / 2);
  return [
    {
      ...describe(metric, moved),
      kind: "errors",
      strength: strengthOf(moved.z, size),
      suggests: "errors",
      harm: { amount: added, scale: series.name },
    },
  ];
}
