import { compareRates } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { levelsOf } from "../shift.ts";
import { type Finding, failureSize, movement, strengthOf } from "./finding.ts";

/** Calls that fail and leave no span in a callee that normally reports them: it is down or out of reach. */
export function unansweredCalls(scene: Scene): Finding[] {
  const { stepMs, periods } = scene;
  return scene.all("calls").flatMap((series): Finding[] => {
    if (scene.isDependency(series.callee)) return [];
    const moved = compareRates({ series, measure: "unansweredRate", stepMs }, periods, 1);
    if (!moved) return [];
    // A call that succeeded with no span below it has only lost its telemetry.
    const failed = levelsOf({ series, measure: "errorRate", stepMs }, moved.baseline, moved.during);
    const added = Math.min(moved.after - moved.before, failed.after - failed.before);
    if (added <= 0) return [];
    return [
      {
        kind: "unanswered-calls",
        subject: series.callee,
        strength: strengthOf(moved.z, failureSize(added)),
        text: `The share of calls from ${series.subject} to ${series.detail} that went unanswered ${movement(moved, "ratio")}.`,
        suggests: "outage",
        moved: { ...moved, unit: "ratio" },
        harm: { amount: added, scale: "spans" },
        sample: { of: "failed-spans", subject: series },
      },
    ];
  });
}
