import { firstOfEach } from "../../core/lists.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { Series, StepSeries } from "../../sources/source.ts";
import { compareRates } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { COMPLAINT, type Finding, lossStrength, movement, NOTABLE } from "./finding.ts";

/** Work that still runs, and no longer leads to a step that used to follow it. */
export function vanishedCalls(scene: Scene): Finding[] {
  const { stepMs, periods } = scene;
  return scene.all("steps").flatMap((series): Finding[] => {
    if (series.detail === "" || COMPLAINT.test(series.detail)) return [];
    const whole = scene.of(series, "steps").find(({ name, detail }) => name === series.name && detail === "");
    const moved = whole && compareRates({ series, whole: [whole], measure: "share", stepMs }, periods, -1);
    if (!moved) return [];
    const loss = `The share of ${series.name} spans in ${series.subject} that go on to ${series.detail} ${movement(moved, "ratio")}`;
    const strength = lossStrength(moved, moved.before);
    const shared = { suggests: "broken-logic", moved: { ...moved, unit: "ratio" } } as const;
    const answering = strength >= NOTABLE ? stillCalled(series, scene) : [];
    return [
      { ...shared, kind: "vanished-call", subject: series, strength, text: `${loss}.` },
      ...answering.map(
        (callee): Finding => ({
          ...shared,
          kind: "last-answer",
          subject: callee,
          witness: series,
          strength: strength / answering.length,
          text: `${loss}, while they still call ${callee.subject}.`,
        }),
      ),
    ];
  });
}

/** Those whom the same work still calls. A wrong answer from one of them would end it early, and leave no other sign. */
function stillCalled(lost: StepSeries, scene: Scene): SubjectRef[] {
  const isRunning = ({ times }: Series): boolean => (times.at(-1) ?? 0) > scene.onset;
  const steps = scene.of(lost, "steps").filter((step) => step.detail !== lost.detail && isRunning(step));
  const below = (parent: string): string[] => steps.filter(({ name }) => name === parent).map(({ detail }) => detail);
  const reached = new Set(below(lost.name));
  for (const parent of reached) for (const child of below(parent)) reached.add(child);
  const calls = scene.of(lost, "calls").filter((call) => reached.has(call.name) && isRunning(call));
  return firstOfEach(
    calls.map(({ callee }) => callee),
    subjectKey,
  );
}
