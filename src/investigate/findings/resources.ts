import { groupBy } from "../../core/lists.ts";
import { subjectKey } from "../../core/subject.ts";
import { type Resource, unitOf } from "../../sources/metric-role.ts";
import type { MetricSeries } from "../../sources/source.ts";
import { compareLevels, type Periods } from "../compare.ts";
import type { FaultClass } from "../diagnosis.ts";
import type { Scene } from "../scene.ts";
import { type Plot, pointsOf, within } from "../shift.ts";
import type { Metric } from "../usual.ts";
import { doublings, type Finding, formatValue, metricLabel, movement, strengthOf } from "./finding.ts";

/** What each resource suggests, and how far a rise in it points at its owner, rather than at a slow callee. */
const RESOURCES: Readonly<Record<Resource, { suggests: FaultClass; telling: number }>> = {
  cpu: { suggests: "cpu-saturation", telling: 1 },
  memory: { suggests: "resource-leak", telling: 1 },
  disk: { suggests: "slowdown", telling: 0.8 },
  restarts: { suggests: "outage", telling: 1 },
  pool: { suggests: "resource-leak", telling: 0.6 },
  queue: { suggests: "slowdown", telling: 0.6 },
  network: { suggests: "unknown", telling: 0.15 },
};

const LOST_PACKETS = { suggests: "network-delay", telling: 0.8 } as const;

/** Using this share of a limit is saturation. */
const FULL = 0.85;
/** Using this share of a limit is next to nothing. */
const IDLE = 0.2;

/** A subject's own resources, and its host's, that are used much more than usual or have run out. */
export function resources(scene: Scene): Finding[] {
  const metrics = scene.metrics.filter(({ role }) => role.kind === "resource" || role.kind === "host");
  const groups = groupBy(metrics, ({ series, role }) => subjectKey(series) + role.aspect);
  return [...groups.values()].flatMap((group) =>
    group.flatMap((metric) => {
      const { kind, ceiling } = metric.role;
      // The same use, given as a share of its limit, says better whether it matters.
      const hasBetter = ceiling === undefined && group.some(({ role }) => role.kind === kind && role.ceiling);
      // A host's figures stand in for a subject that has none of its own.
      const isShared = kind === "host" && group.some(({ role }) => role.kind === "resource");
      return strained(metric, hasBetter ? 0.25 : 1, isShared, scene);
    }),
  );
}

function plotOf({ series }: Metric, { stepMs }: Scene): Plot {
  return { series, measure: "value", stepMs };
}

/** A limit that the subject reports as a metric of its own, such as `db.client.connection.max`. */
function reportedLimit({ series, role }: Metric, scene: Scene): MetricSeries | undefined {
  const stem = (name: string): string => name.slice(0, Math.max(0, name.search(/[._][^._]*$/)));
  const limit = scene
    .of(series, "metrics")
    .find(({ name }) => /[._](?:max|limit|capacity)$/i.test(name) && stem(name) === stem(series.name));
  const isLimited = limit !== series && series.kind === "level" && role.bad !== "down" && role.ceiling === undefined;
  return isLimited ? limit : undefined;
}

/** A share with no unit may be out of 1 or of 100, and only its values tell. */
function ceilingOf({ series, role }: Metric): number | undefined {
  return role.ceiling === 1 && series.values.value.some((value) => (value ?? 0) > 2) ? 100 : role.ceiling;
}

/** A leak starts before anyone feels it, so its baseline ends where the climb began. */
function beforeClimb(plot: Plot, periods: Periods, direction: number): Periods {
  const points = within(pointsOf(plot), periods.baseline);
  const turn = points.findLastIndex(
    ({ value }, index) => direction * (value - (points[index - 1]?.value ?? value)) < 0,
  );
  const floor = points[Math.max(0, turn)]?.value;
  const start = points.findIndex(({ value }, index) => index > turn && value !== floor);
  const climbStart = points[Math.max(start, 3)];
  if (start < 0 || !climbStart) return periods;
  return { ...periods, baseline: { ...periods.baseline, to: climbStart.time } };
}

function strained(metric: Metric, trust: number, isShared: boolean, scene: Scene): Finding[] {
  const { series, role } = metric;
  if (role.kind !== "resource" && role.kind !== "host") return [];
  const { suggests, telling } = role.lossy ? LOST_PACKETS : RESOURCES[role.aspect];
  const direction = role.bad === "down" ? -1 : 1;
  const plot = plotOf(metric, scene);
  const reported = reportedLimit(metric, scene);
  const limit = ceilingOf(metric) ?? (reported?.values.value.findLast((value) => value !== null) || undefined);
  const periods = suggests === "resource-leak" && limit ? beforeClimb(plot, scene.periods, direction) : scene.periods;
  const moved = compareLevels(plot, periods, direction, {
    measure: role.aspect === "restarts" ? "mean" : "most",
    isBounded: limit !== undefined,
  });
  if (!moved) return [];

  const { before, after } = moved;
  const slack = limit ? limit * IDLE : Math.max(scene.usual.typicalOf(series), Math.max(before, after) / 50);
  const isFull = direction > 0 ? limit !== undefined && after >= limit * FULL : after <= before * (1 - FULL);
  const size = doublings(before, after, slack) * (isFull ? 2 : 1);
  const unit = series.kind === "counter" ? `${unitOf(series)}/s` : unitOf(series);
  const ofLimit = limit && reported ? `, with a limit of ${formatValue(limit, unit)}` : "";
  const owner = role.kind === "host" ? `the host of ${series.subject}` : series.subject;
  return [
    {
      kind: isShared ? "host-resource" : isFull && role.kind !== "host" ? "saturation" : "resource",
      subject: series,
      strength: strengthOf(moved.z, size) * (isFull ? 1 : telling) * trust,
      text: `${metricLabel(series)} of ${owner} ${movement(moved, unit)}${ofLimit}.`,
      suggests,
      moved: { ...moved, unit },
      sample: reported && { of: "series", series: reported },
    },
  ];
}
