import { compareTimings } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { levelsOf } from "../shift.ts";
import { doublings, type Finding, movement, strengthOf } from "./finding.ts";
import { averageName, SELF_TIME } from "./timings.ts";

/** Requests that spend longer in the subject itself, leaving out its waits for other subjects. */
export function selfTime(scene: Scene): Finding[] {
  const { stepMs, periods } = scene;
  return scene.all("requests").flatMap((series): Finding[] => {
    const moved = scene.isDependency(series) ? undefined : compareTimings({ series, stepMs }, SELF_TIME, periods, 1);
    if (!moved) return [];
    const total = levelsOf({ series, measure: "meanMs", stepMs }, moved.baseline, moved.during);
    const added = moved.after - moved.before;
    return [
      {
        kind: "self-time",
        subject: series,
        strength: strengthOf(moved.z, doublings(total.before, total.before + added, scene.usual.slackMs)),
        text: `The ${averageName(moved)} time that ${series.name} spends inside ${series.subject} itself ${movement(moved, "ms")}.`,
        suggests: "slowdown",
        moved: { ...moved, unit: "ms" },
        harm: { amount: added, scale: "spans" },
        sample: { of: "slow-spans", subject: series, name: series.name },
      },
    ];
  });
}
