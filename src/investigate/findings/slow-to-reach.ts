import { groupBy, maxBy } from "../../core/lists.ts";
import { sum } from "../../core/statistics.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { Scene } from "../scene.ts";
import type { Finding } from "./finding.ts";

/**
 * Time lost on the way to a callee shows only in its callers' `waits`. With no spans to say which call it is, the
 * blame is shared among the callees, and goes mostly to those whose every caller waits longer.
 */
export function slowToReach(waits: readonly Finding[], scene: Scene): Finding[] {
  const { graph, subjects } = scene.survey;
  const bySubject = groupBy(waits, ({ subject }) => subjectKey(subject));
  const waitOf = (caller: SubjectRef): Finding | undefined =>
    maxBy(bySubject.get(subjectKey(caller)) ?? [], ({ strength }) => strength);
  return subjects.flatMap((caller) => {
    const wait = waitOf(caller);
    if (!wait || scene.isTraced(caller)) return [];
    const callees = graph.callees(caller).map((callee) => ({
      callee,
      agreed: Math.min(...graph.callers(callee).map((other) => waitOf(other)?.strength ?? 0)),
    }));
    const all = sum(callees.map(({ agreed }) => agreed));
    return callees
      .filter(({ agreed }) => agreed > 0)
      .map(
        ({ callee, agreed }): Finding => ({
          kind: "slow-to-reach",
          subject: callee,
          witness: caller,
          strength: agreed ** 2 / all,
          text: `${caller.subject} calls ${callee.subject}, and ${wait.text}`,
          suggests: "slowdown",
          moved: wait.moved,
        }),
      );
  });
}
