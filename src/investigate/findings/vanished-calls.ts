import { compareRates } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { COMPLAINT, type Finding, lossStrength, movement } from "./finding.ts";

/** Work that still runs, and no longer leads to a step that used to follow it. */
export function vanishedCalls(scene: Scene): Finding[] {
  const { stepMs, periods } = scene;
  return scene.all("steps").flatMap((series): Finding[] => {
    if (series.detail === "" || COMPLAINT.test(series.detail)) return [];
    const whole = scene.of(series, "steps").find(({ name, detail }) => name === series.name && detail === "");
    const moved = whole && compareRates({ series, whole: [whole], measure: "share", stepMs }, periods, -1);
    if (!moved) return [];
    return [
      {
        kind: "vanished-call",
        subject: series,
        strength: lossStrength(moved, moved.before),
        text: `The share of ${series.name} spans in ${series.subject} that go on to ${series.detail} ${movement(moved, "ratio")}.`,
        suggests: "broken-logic",
        moved: { ...moved, unit: "ratio" },
      },
    ];
  });
}
