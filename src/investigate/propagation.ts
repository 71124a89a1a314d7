import { type SubjectRef, subjectKey } from "../core/subject.ts";
import type { Finding, FindingKind } from "./findings/finding.ts";
import { reach } from "./graph.ts";
import type { Scene } from "./scene.ts";
import { maxBy } from "./statistics.ts";

export type SymptomKind = "latency" | "errors";

/** A subject's findings, strongest first. */
export type FindingsOf = (subject: SubjectRef) => readonly Finding[];

/** A callee's trouble that accounts for a caller's symptom. `fit` is from 0 to 1. */
export interface Explanation {
  readonly by: Finding;
  readonly fit: number;
}

/** What in a callee reaches its callers as each symptom. */
const PASSED_UP: Readonly<Record<SymptomKind, readonly FindingKind[]>> = {
  latency: ["latency", "call-gap"],
  errors: ["errors", "unanswered-calls"],
};

/** A callee may be called several times in one request, so this share of the caller's harm accounts for all of it. */
const ENOUGH_HARM = 0.3;
/** A finding as strong as this is beyond doubt. */
const CONVINCING = 0.3;
/** Slow calls time out, and failed calls are retried, so each symptom can come from the other. */
const CROSS_FIT = 0.6;

/** The callee that best accounts for a symptom. Callees that report nothing are looked through. */
export function explain(
  symptom: Finding,
  kind: SymptomKind,
  scene: Scene,
  findingsOf: FindingsOf,
): Explanation | undefined {
  const { graph } = scene.survey;
  const isMute = (subject: SubjectRef): boolean =>
    scene.of(subject, "requests").length + scene.of(subject, "metrics").length === 0;
  const callees = reach(graph.callees(symptom.subject), (callee) => (isMute(callee) ? graph.callees(callee) : []));
  const own = findingsOf(symptom.subject).filter((finding) => finding.kind === kind);
  const explanations = callees
    .filter((callee) => subjectKey(callee) !== subjectKey(symptom.subject))
    .flatMap(findingsOf)
    .map((by) => ({ by, fit: fitOf(by, kind, own.find(({ harm }) => harm?.scale === by.harm?.scale) ?? symptom) }));
  return maxBy(
    explanations.filter(({ fit }) => fit > 0),
    ({ by, fit }) => fit + by.strength / 10,
  );
}

function fitOf(cause: Finding, kind: SymptomKind, symptom: Finding): number {
  const sure = Math.min(1, cause.strength / Math.min(CONVINCING, symptom.strength));
  if (cause.kind === "silence") return sure;
  if (PASSED_UP[kind].includes(cause.kind)) {
    return sure * Math.min(1, (cause.harm?.amount ?? 0) / (ENOUGH_HARM * (symptom.harm?.amount ?? 1)));
  }
  const isOtherSymptom = PASSED_UP[kind === "errors" ? "latency" : "errors"].includes(cause.kind);
  return isOtherSymptom ? CROSS_FIT * cause.strength : 0;
}
