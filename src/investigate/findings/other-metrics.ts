import { unitOf } from "../../sources/metric-role.ts";
import { compareLevels } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { doublings, type Finding, metricLabel, movement, strengthOf } from "./finding.ts";

/** Trouble makes most numbers rise. They fall mostly in subjects that it starves of work. */
const FALL = 0.3;

/** Metrics whose names say nothing of their meaning, and that have left their usual range. */
export function otherMetrics({ metrics, stepMs, periods, usual }: Scene): Finding[] {
  return metrics
    .filter(({ role }) => role.kind === "unknown")
    .flatMap(({ series }) =>
      ([1, -1] as const).flatMap((direction): Finding[] => {
        const moved = compareLevels({ series, measure: "value", stepMs }, periods, direction);
        if (!moved) return [];
        const { before, after } = moved;
        const slack = Math.max(usual.typicalOf(series), Math.max(Math.abs(before), Math.abs(after)) / 50);
        const unit = series.kind === "counter" ? `${unitOf(series)}/s` : unitOf(series);
        return [
          {
            kind: "other-metric",
            subject: series,
            strength: strengthOf(moved.z, doublings(before, after, slack)) * (direction > 0 ? 1 : FALL),
            text: `${metricLabel(series)} of ${series.subject} ${movement(moved, unit)}.`,
            suggests: "unknown",
            moved: { ...moved, unit },
            harm: { amount: Math.abs(after - before), scale: series.name },
          },
        ];
      }),
    );
}
