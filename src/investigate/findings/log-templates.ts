import { formatNumber } from "../../core/format.ts";
import type { LogSeries, Series } from "../../sources/source.ts";
import { compareCounts, compareRates } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { pointsOf, within } from "../shift.ts";
import { maxBy, sum } from "../statistics.ts";
import { doublings, type Finding, lossSize, strengthOf } from "./finding.ts";

/** How far a new or surging line of each level points at a fault. */
const TELLING = new Map([
  ["error", 1],
  ["warn", 0.8],
]);
const TELLING_OTHERWISE = 0.4;
const QUOTED_CHARACTERS = 120;

/** Log templates that are new, surging or gone. */
export function logTemplates(scene: Scene): Finding[] {
  return scene.all("logs").flatMap((series) => [...surging(series, scene), ...gone(series, scene)]);
}

function quoted({ name }: Series): string {
  const line = name.replace(/\s+/g, " ");
  return `"${line.length > QUOTED_CHARACTERS ? `${line.slice(0, QUOTED_CHARACTERS)}…` : line}"`;
}

function countsOf(series: Series, { stepMs, periods }: Scene): Map<number, number> {
  const points = within(pointsOf({ series, measure: "count", stepMs }), periods.baseline);
  return new Map(points.map(({ time, value }) => [time, value]));
}

/** The operation that a line belongs to: the one whose count kept closest to the line's own. */
function operationOf(series: LogSeries, scene: Scene): Series | undefined {
  const lines = countsOf(series, scene);
  return maxBy(scene.of(series, "requests"), (operation) => {
    const requests = countsOf(operation, scene);
    const shared = sum([...lines].map(([time, count]) => count * (requests.get(time) ?? 0)));
    return shared / (Math.hypot(...requests.values()) || 1);
  });
}

function gone(series: LogSeries, scene: Scene): Finding[] {
  const whole = TELLING.has(series.detail) ? undefined : operationOf(series, scene);
  const moved = whole && compareRates({ series, whole, measure: "share", stepMs: scene.stepMs }, scene.periods, -1);
  if (!moved) return [];
  return [
    {
      kind: "log-gone",
      subject: series,
      strength: strengthOf(moved.z, lossSize(moved)),
      text: `${series.subject} logs ${quoted(series)} ${formatNumber(moved.after)} times for each ${whole.name} request, down from ${formatNumber(moved.before)}.`,
      suggests: "broken-logic",
      moved: { ...moved, unit: "ratio" },
    },
  ];
}

function surging(series: LogSeries, scene: Scene): Finding[] {
  const moved = compareCounts({ series, measure: "perSecond", stepMs: scene.stepMs }, scene.reported("logs"), 1);
  if (!moved) return [];
  const { before, after } = moved;
  const usually = before === 0 ? "which it did not before" : `up from ${formatNumber(before)}`;
  return [
    {
      kind: "log-surge",
      subject: series,
      strength:
        strengthOf(moved.z, doublings(before, after, after / 10)) * (TELLING.get(series.detail) ?? TELLING_OTHERWISE),
      text: `${series.subject} logs ${quoted(series)} ${formatNumber(after)} times a second, ${usually}.`,
      suggests: series.detail === "error" ? "errors" : "unknown",
      moved: { ...moved, unit: "/s" },
      sample: { of: "log-lines", template: series.name },
    },
  ];
}
