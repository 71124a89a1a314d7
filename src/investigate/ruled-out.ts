import { maxBy } from "../core/lists.ts";
import { refOf, type SubjectRef, sameSubject } from "../core/subject.ts";
import type { Citations } from "./cite.ts";
import { isCredible } from "./confidence.ts";
import type { RuledOut } from "./diagnosis.ts";
import type { Finding } from "./findings/finding.ts";
import type { Candidate } from "./rank.ts";
import type { Scene } from "./scene.ts";

/** A callee's trouble that fits this well accounts for the caller's. */
const ACCOUNTED_FOR = 0.5;

export function isExcused({ explained }: Candidate): boolean {
  return (explained?.fit ?? 0) >= ACCOUNTED_FOR;
}

/** Why a subject is not the cause. `candidate` is missing when nothing about it was unusual. */
export async function ruleOut(
  subject: SubjectRef,
  candidate: Candidate | undefined,
  cause: Candidate | undefined,
  scene: Scene,
  citations: Citations,
): Promise<RuledOut> {
  const because = async (reason: string, findings: readonly Finding[]): Promise<RuledOut> => {
    const claims = await citations.claims(findings);
    return { ...refOf(subject), reason, evidence: [...new Set(claims.flatMap(({ evidence }) => evidence))] };
  };
  const best = candidate?.grounds[0]?.finding;
  if (!candidate || !best) return unremarkable(subject, scene, citations);

  const { explained } = candidate;
  if (explained && isExcused(candidate)) {
    const link = scene.survey.graph.isEmpty ? "which it may call" : "which it calls";
    return because(`It suffers from trouble in ${explained.by.subject.subject}, ${link}. ${explained.by.text}`, [
      explained.by,
    ]);
  }
  const { series } = best.moved?.plot ?? {};
  if (cause && series?.family === "calls" && [series, series.callee].some((end) => sameSubject(end, cause))) {
    return because(`Its trouble is on its link with ${cause.subject}, and more points at that end. ${best.text}`, [
      best,
    ]);
  }
  if (candidate.grounds.every(({ finding }) => finding.kind === "change" || finding.kind === "traffic-surge")) {
    return because(`${best.text} Nothing in it got worse.`, [best]);
  }
  const verdict = isCredible(candidate)
    ? "The signs against it are weaker."
    : "The signs against it are too weak to count.";
  return because(`${verdict} ${best.text}`, [best]);
}

function unremarkable(subject: SubjectRef, scene: Scene, citations: Citations): RuledOut {
  const { from } = scene.periods.during;
  const recent = [...scene.of(subject, "requests"), ...scene.of(subject, "metrics")].filter(
    ({ times }) => (times.at(-1) ?? 0) >= from,
  );
  const fullest = maxBy(recent, ({ times }) => times.length);
  return fullest
    ? {
        ...refOf(subject),
        reason: "Nothing that it reports has moved beyond its usual range.",
        evidence: [citations.series(fullest)],
      }
    : { ...refOf(subject), reason: "There is no telemetry from it to judge, so nothing points at it.", evidence: [] };
}
