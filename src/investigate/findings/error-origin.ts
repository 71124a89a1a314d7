import { compareRates } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { type Finding, failureSize, movement, strengthOf } from "./finding.ts";

/** Requests that fail in a subject although none of its calls failed. */
export function errorOrigin(scene: Scene): Finding[] {
  const { stepMs, periods } = scene;
  return scene.all("requests").flatMap((series): Finding[] => {
    if (scene.isDependency(series)) return [];
    const moved = compareRates({ series, measure: "ownErrorRate", stepMs }, periods, 1);
    if (!moved) return [];
    return [
      {
        kind: "error-origin",
        subject: series,
        strength: strengthOf(moved.z, failureSize(moved.after - moved.before)),
        text: `The share of ${series.name} requests that fail inside ${series.subject}, with no failed call below, ${movement(moved, "ratio")}.`,
        suggests: "errors",
        moved: { ...moved, unit: "ratio" },
        sample: { of: "failed-spans", subject: series, name: series.name },
      },
    ];
  });
}
