import { maxBy } from "../core/lists.ts";
import { type SubjectRef, sameSubject } from "../core/subject.ts";
import type { Finding, FindingKind } from "./findings/finding.ts";
import { reach } from "./graph.ts";
import type { Scene } from "./scene.ts";

/** A subject's findings, strongest first. */
export type FindingsOf = (subject: SubjectRef) => readonly Finding[];

/** A callee's trouble that accounts for a caller's. `fit` is from 0 to 1. */
export interface Explanation {
  readonly by: Finding;
  readonly fit: number;
}

/** What in a callee reaches its callers as each symptom, in the same measure. */
const PASSED_UP: Partial<Record<FindingKind, readonly FindingKind[]>> = {
  latency: ["latency", "call-gap"],
  errors: ["errors", "unanswered-calls"],
  "other-metric": ["other-metric"],
};

const FAILURES: readonly FindingKind[] = ["errors", "unanswered-calls", "silence"];
const BAD_ANSWERS: readonly FindingKind[] = [...FAILURES, "call-gap", "log-surge", "log-gone", "vanished-call"];

/**
 * What else in a callee can lead to each finding. Slow calls time out and failed ones are retried. A caller that
 * gets a bad answer complains, and leaves out the rest of its work.
 */
const LED_TO_BY: Partial<Record<FindingKind, readonly FindingKind[]>> = {
  latency: [...FAILURES, "saturation", "resource"],
  errors: ["latency", "call-gap", "silence", "saturation", "resource"],
  "log-surge": BAD_ANSWERS,
  "log-gone": BAD_ANSWERS,
  "vanished-call": BAD_ANSWERS,
};

/** A callee may be called several times in one request, so this share of the caller's harm accounts for all of it. */
const ENOUGH_HARM = 0.4;
/** A finding as strong as this is beyond doubt. */
const CONVINCING = 0.3;
/** The best fit between findings whose sizes cannot be compared. */
const LOOSE_FIT = 0.7;

/** The best fit of a callee that is only presumed to be one. */
const PRESUMED = 0.7;

/** Strength levels off, so a callee with this share of its caller's may be hurt just as much. */
const UNDILUTED = 0.8;

/** The trouble in a callee that best accounts for a finding. */
export function explain(finding: Finding, scene: Scene, findingsOf: FindingsOf): Explanation | undefined {
  const [passedUp = [], ledToBy = []] = [PASSED_UP[finding.kind], LED_TO_BY[finding.kind]];
  if (passedUp.length + ledToBy.length === 0) return undefined;
  const { usual } = scene;
  const explanations = calleesOf(finding.subject, scene)
    .flatMap(findingsOf)
    .flatMap((by) => {
      if (ledToBy.includes(by.kind) && !isHarmless(by, scene) && !isCoincidence(by, finding, scene)) {
        const fit =
          (by.kind === "silence" ? 1 : LOOSE_FIT) *
          Math.min(1, by.strength / Math.max(finding.strength, 2 * CONVINCING));
        return [
          { by, fit: fit * Math.min(1, usual.reachOf(by.subject) / usual.reachOf(finding.subject) || 0), share: 0 },
        ];
      }
      if (!passedUp.includes(by.kind)) return [];
      const share = shareOfHarm(by, finding, scene, findingsOf);
      const sure = Math.min(1, by.strength / Math.min(CONVINCING, finding.strength));
      return [{ by, fit: sure * Math.min(1, share / ENOUGH_HARM), share }];
    });
  const best = maxBy(
    explanations.filter(({ fit }) => fit > 0),
    ({ by, fit, share }) => fit + (by.strength * share) / (1 + share) / 10,
  );
  return best && { by: best.by, fit: best.fit * (scene.survey.graph.isEmpty ? PRESUMED : 1) };
}

/** Had a strained resource held up the callers, the subject's own latency would show it, where it reports any. */
function isHarmless({ kind, subject, suggests }: Finding, scene: Scene): boolean {
  const isTimed = scene.isTraced(subject) || scene.usual.latencyOf(subject) !== undefined;
  return (kind === "resource" || kind === "saturation") && suggests !== "outage" && isTimed;
}

/** Some subject always has a few errors. Only a known call makes them a reason for another's slowness. */
function isCoincidence(cause: Finding, symptom: Finding, { survey }: Scene): boolean {
  return survey.graph.isEmpty && cause.kind === "errors" && symptom.kind === "latency";
}

/** Callees that report nothing are looked through. */
function calleesOf(caller: SubjectRef, scene: Scene): SubjectRef[] {
  const { survey, usual } = scene;
  const { graph } = survey;
  if (graph.isEmpty) {
    // With no graph to go by: a callee is quicker than its caller, who waits for it.
    const own = usual.latencyOf(caller) ?? 0;
    return survey.subjects.filter((subject) => (usual.latencyOf(subject) ?? Infinity) < own);
  }
  const isMute = (subject: SubjectRef): boolean =>
    scene.of(subject, "requests").length + scene.of(subject, "metrics").length === 0;
  const callees = reach(graph.callees(caller), (callee) => (isMute(callee) ? graph.callees(callee) : []));
  return callees.filter((callee) => !sameSubject(callee, caller));
}

/** How much of a caller's symptom the same symptom in a callee could have caused. */
function shareOfHarm(cause: Finding, symptom: Finding, scene: Scene, findingsOf: FindingsOf): number {
  // Trouble is diluted on its way up, which tells its direction when no graph does.
  if (scene.survey.graph.isEmpty && cause.strength <= UNDILUTED * symptom.strength) return 0;
  // A callee's slowest calls do not account for its caller's median, so like is compared with like.
  const scale = symptom.harm?.scale;
  const isOtherMetric = cause.harm?.scale !== scale && cause.harm?.scale !== "spans";
  if (isOtherMetric && scene.of(cause.subject, "metrics").some(({ name }) => name === scale)) return 0;
  const like = findingsOf(symptom.subject).find(
    ({ kind, harm }) => kind === symptom.kind && harm?.scale === cause.harm?.scale,
  );
  const [served, calls] = [symptom, cause].map(({ subject }) => scene.usual.trafficOf(subject));
  const reached = served && calls && cause.harm?.scale !== "spans" ? Math.min(1, Math.sqrt(calls / served)) : 1;
  return (reached * (cause.harm?.amount ?? 0)) / ((like ?? symptom).harm?.amount ?? 1);
}
