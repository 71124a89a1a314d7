import { type Comparison, compareCounts, compareLevels } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { doublings, type Finding, metricLabel, movement, strengthOf } from "./finding.ts";

/** Many more requests than usual. */
export function trafficSurge(scene: Scene): Finding[] {
  const { stepMs, periods } = scene;
  const counted = scene.all("requests").flatMap((series) => {
    const moved = compareCounts({ series, measure: "perSecond", stepMs }, scene.reported("requests"), 1);
    return surge(moved, `Traffic to ${series.name} on ${series.subject}`, "/s");
  });
  const reported = scene.metrics
    .filter(({ role }) => role.aspect === "traffic")
    .flatMap(({ series }) => {
      const moved = compareLevels({ series, measure: "value", stepMs }, periods, 1);
      return surge(moved, `${metricLabel(series)} of ${series.subject}`, series.kind === "counter" ? "/s" : "");
    });
  return [...counted, ...reported];
}

function surge(moved: Comparison | undefined, what: string, unit: string): Finding[] {
  if (!moved || moved.before <= 0) return [];
  return [
    {
      kind: "traffic-surge",
      subject: moved.plot.series,
      strength: strengthOf(moved.z, doublings(moved.before, moved.after, 0)),
      text: `${what} ${movement(moved, unit)}.`,
      suggests: "overload",
      moved: { ...moved, unit },
    },
  ];
}
