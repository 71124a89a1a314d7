import { refOf, type SubjectRef, subjectKey } from "../core/subject.ts";
import type { Finding, FindingKind } from "./findings/finding.ts";
import { type Explanation, explain, type SymptomKind } from "./propagation.ts";
import type { Scene } from "./scene.ts";
import { groupBy, maxBy, sum } from "./statistics.ts";

/** A subject, weighed as the cause. */
export interface Candidate extends SubjectRef {
  readonly score: number;
  /** The strongest finding of each kind, with what it counts against this subject. Weightiest first. */
  readonly grounds: readonly Ground[];
  /** The callee whose trouble accounts for this subject's worst symptom. */
  readonly explained?: Explanation;
  /** How much of other subjects' symptoms leads here. */
  readonly inherited: number;
}

export interface Ground {
  readonly finding: Finding;
  readonly weight: number;
}

/** How far each kind of finding shows that the trouble starts in its subject. */
export const WEIGHTS: Record<FindingKind, number> = {
  saturation: 1,
  resource: 1,
  "error-origin": 1,
  "unanswered-calls": 1,
  "call-gap": 1,
  "vanished-call": 1,
  "self-time": 0.7,
  silence: 0.7,
  "log-gone": 0.7,
  "log-surge": 0.5,
  latency: 0.5,
  errors: 0.5,
  dependency: 0.5,
  change: 0.5,
  "traffic-surge": 0.1,
  "host-resource": 0.1,
  "other-metric": 0.3,
};

const SYMPTOMS: readonly SymptomKind[] = ["latency", "errors"];

/** Each further ground counts for this share of the one before, because findings about one fault overlap. */
const FURTHER_GROUND = 0.5;

/** Best first. Only subjects with findings are ranked. */
export function rank(findings: readonly Finding[], scene: Scene): Candidate[] {
  const bySubject = groupBy(findings, ({ subject }) => subjectKey(subject));
  const findingsOf = (subject: SubjectRef): readonly Finding[] => bySubject.get(subjectKey(subject)) ?? [];
  const symptomOf = (subject: SubjectRef, kind: SymptomKind): Finding | undefined =>
    findingsOf(subject).find((finding) => finding.kind === kind);
  const subjects = [...bySubject.values()].flatMap(([first]) => (first ? [refOf(first.subject)] : []));

  const explanations = new Map<Finding, Explanation | undefined>();
  for (const subject of subjects) {
    for (const kind of SYMPTOMS) {
      const symptom = symptomOf(subject, kind);
      if (symptom) explanations.set(symptom, explain(symptom, kind, scene, findingsOf));
    }
  }

  const inherited = new Map<string, number>();
  for (const symptom of explanations.keys()) {
    const seen = new Set([subjectKey(symptom.subject)]);
    let blame = symptom.strength;
    let step = explanations.get(symptom);
    while (step && !seen.has(subjectKey(step.by.subject))) {
      const key = subjectKey(step.by.subject);
      seen.add(key);
      blame *= step.fit;
      inherited.set(key, (inherited.get(key) ?? 0) + blame);
      const next =
        step.by.kind === "latency" || step.by.kind === "errors" ? symptomOf(step.by.subject, step.by.kind) : undefined;
      step = next && explanations.get(next);
    }
  }

  return subjects
    .map((subject): Candidate => {
      const strongest = [...groupBy(findingsOf(subject), ({ kind }) => kind).values()].flatMap(
        ([first]) => first ?? [],
      );
      const worst = maxBy(
        strongest.filter((finding) => explanations.has(finding)),
        ({ strength }) => strength,
      );
      const explained = worst && explanations.get(worst);
      const grounds = strongest
        .map((finding) => ({
          finding,
          weight: finding.strength * WEIGHTS[finding.kind] * (1 - 0.9 * (explanations.get(finding)?.fit ?? 0)),
        }))
        .sort((a, b) => b.weight - a.weight);
      const own = sum(grounds.map(({ weight }, index) => weight * FURTHER_GROUND ** index));
      const passed = inherited.get(subjectKey(subject)) ?? 0;
      return { ...subject, score: own * (1 + passed / (1 + passed)), grounds, explained, inherited: passed };
    })
    .sort((a, b) => b.score - a.score);
}
