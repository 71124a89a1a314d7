import { firstOfEach, groupBy } from "../core/lists.ts";
import { sum } from "../core/statistics.ts";
import { refOf, type SubjectRef, subjectKey } from "../core/subject.ts";
import { type Finding, type FindingKind, groundKey } from "./findings/finding.ts";
import { type Explanation, explain } from "./propagation.ts";
import type { Scene } from "./scene.ts";

/** A subject, weighed as the cause. */
export interface Candidate extends SubjectRef {
  readonly score: number;
  /** The strongest finding of each kind, with what it counts against this subject. Weightiest first. */
  readonly grounds: readonly Ground[];
  /** The callee whose trouble accounts for this subject's worst symptom. */
  readonly explained?: Explanation;
  /** How much of other subjects' trouble leads here. */
  readonly inherited: number;
}

export interface Ground {
  readonly finding: Finding;
  readonly weight: number;
}

/** How far each kind of finding shows that the trouble starts in its subject. */
const WEIGHTS: Record<FindingKind, number> = {
  saturation: 1,
  resource: 1,
  "error-origin": 1,
  "unanswered-calls": 1,
  "call-gap": 1,
  "vanished-call": 1,
  "last-answer": 0.4,
  "slow-to-reach": 0.7,
  "self-time": 0.7,
  silence: 1,
  "log-gone": 1,
  "log-surge": 1,
  latency: 0.7,
  errors: 0.7,
  dependency: 0.8,
  change: 0.5,
  "traffic-surge": 0.1,
  "host-resource": 0.1,
  "other-metric": 0.4,
};

/** Spans show where time is lost and errors begin, so a symptom adds little against a subject that sends them. */
const TRACED = 0.25;
/** Batch jobs and releases are routine. With no symptom, here or above, these count for only so much. */
const UNFELT: Partial<Record<FindingKind, number>> = { resource: 0.5, "other-metric": 0.5, change: 0.3 };
/** What a callee accounts for in full still counts this much against its caller. */
const EXCUSED = 0.1;
/** The most that others' trouble counts for by leading to a subject, however slight the subject's own signs are. */
const LED_HERE = 0.2;
/** Each further ground counts for this share of the one before, because findings about one fault overlap. */
const FURTHER_GROUND = 0.5;

/** Best first. Only subjects with findings are ranked. `findings` are strongest first. */
export function rank(findings: readonly Finding[], scene: Scene): Candidate[] {
  const bySubject = groupBy(findings, ({ subject }) => subjectKey(subject));
  const findingsOf = (subject: SubjectRef): readonly Finding[] => bySubject.get(subjectKey(subject)) ?? [];
  const leading = firstOfEach(findings, groundKey);
  const explanations = new Map(leading.map((finding) => [groundKey(finding), explain(finding, scene, findingsOf)]));
  const explanationOf = (finding: Finding): Explanation | undefined => explanations.get(groundKey(finding));
  const inherited = passBlame(leading, explanationOf, scene);

  function feltOf(finding: Finding): number {
    const { kind, subject } = finding;
    const above = inherited.get(subjectKey(subject)) ?? 0;
    // With no graph, a caller is never fully excused, so a quiet callee must be felt as widely to outrank it.
    const least = scene.survey.graph.isEmpty ? Math.min(1, above) : 0;
    if (isSymptom(finding)) return scene.isTraced(subject) ? TRACED : Math.max(least, reachOf(finding, scene));
    const symptom = findingsOf(subject).find(isSymptom);
    // Requests that wait for a callee hold sockets and memory, so what a callee accounts for is no sign of strain.
    const felt = Math.max(symptom ? symptom.strength * (1 - (explanationOf(symptom)?.fit ?? 0)) : 0, above);
    return Math.min(1, (UNFELT[kind] ?? 1) + felt);
  }

  function weigh(finding: Finding): Ground {
    const { kind, strength } = finding;
    const excuse = (1 - EXCUSED) * (explanationOf(finding)?.fit ?? 0);
    return { finding, weight: strength * WEIGHTS[kind] * feltOf(finding) * (1 - excuse) };
  }

  return [...groupBy(leading, ({ subject }) => subjectKey(subject))]
    .flatMap(([key, own]): Candidate[] => {
      const [strongest] = own;
      if (!strongest) return [];
      const grounds = own.map(weigh).sort((a, b) => b.weight - a.weight);
      const weight = sum(grounds.map((ground, index) => ground.weight * FURTHER_GROUND ** index));
      const passed = inherited.get(key) ?? 0;
      const score = weight + ((weight + LED_HERE) * passed) / (1 + passed);
      const explained = explanationOf(own.find(isSymptom) ?? strongest);
      return [{ ...refOf(strongest.subject), score, grounds, explained, inherited: passed }];
    })
    .sort((a, b) => b.score - a.score);
}

/** A symptom of thin traffic is often one odd request. That doubt fades as it lasts for this many samples. */
const PERSISTENT_SAMPLES = 30;

function reachOf({ subject, moved }: Finding, scene: Scene): number {
  const samples = moved ? (moved.during.to - moved.during.from) / scene.sampleMs : 0;
  return Math.max(scene.usual.reachOf(subject), Math.min(1, samples / PERSISTENT_SAMPLES));
}

export function isSymptom({ kind }: Finding): boolean {
  return kind === "latency" || kind === "errors";
}

/** Follows each finding down the chain of its explanations, and adds up what reaches each subject. */
function passBlame(
  findings: readonly Finding[],
  explanationOf: (finding: Finding) => Explanation | undefined,
  scene: Scene,
): Map<string, number> {
  const inherited = new Map<string, number>();
  for (const finding of findings) {
    const { subject, strength } = finding;
    const seen = new Set([subjectKey(subject)]);
    let blame = strength * (scene.isTraced(subject) ? 1 : scene.usual.reachOf(subject));
    for (let step = explanationOf(finding); step; step = explanationOf(step.by)) {
      const key = subjectKey(step.by.subject);
      if (seen.has(key)) break;
      seen.add(key);
      blame *= step.fit ** 2;
      inherited.set(key, (inherited.get(key) ?? 0) + blame);
    }
  }
  return inherited;
}
