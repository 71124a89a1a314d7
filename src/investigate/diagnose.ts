import { formatDuration, plural } from "../core/format.ts";
import { refOf, type SubjectRef, sameSubject, subjectKey } from "../core/subject.ts";
import { HOUR, toInstant, toMs } from "../core/time.ts";
import type { Signal } from "../detect/signal.ts";
import type { Source } from "../sources/source.ts";
import { Citations } from "./cite.ts";
import { confidenceOf } from "./confidence.ts";
import { type Confidence, type Diagnosis, FAULT_CLASSES, type RuledOut, type Suspect } from "./diagnosis.ts";
import { episodesOf } from "./episodes.ts";
import { classify } from "./fault-class.ts";
import { findAll } from "./findings/all.ts";
import type { Finding } from "./findings/finding.ts";
import type { Graph } from "./graph.ts";
import { likelyTroubles, sceneAt } from "./onset.ts";
import { type Candidate, rank } from "./rank.ts";
import type { Reader } from "./reader.ts";
import { ruleOut } from "./ruled-out.ts";
import type { Scene } from "./scene.ts";
import { scopeOf } from "./scope.ts";
import { groupBy, maxBy } from "./statistics.ts";
import { resolutionOf, takeSurvey } from "./survey.ts";

export interface Guidance {
  readonly suspected: readonly SubjectRef[];
  readonly cleared: readonly SubjectRef[];
}

export interface DiagnosisRequest {
  readonly until: number;
  readonly onset?: number;
  readonly earliest?: number;
  readonly signals?: readonly Signal[];
  readonly guidance?: Guidance;
}

export type Note = (text: string, evidence: readonly string[]) => void;

export interface Analysis {
  readonly scene: Scene;
  readonly findings: readonly Finding[];
  readonly candidates: readonly Candidate[];
}

const BASELINE_BUCKETS = 240;

export async function analyse(request: DiagnosisRequest, source: Source): Promise<Analysis> {
  const { until, signals = [], guidance } = request;
  const onset =
    request.onset ?? (signals.length > 0 ? Math.min(...signals.map(({ onsetAt }) => toMs(onsetAt))) : undefined);
  const bucketMs = await resolutionOf(source, until);
  const choose =
    signals.length > 0
      ? (graph: Graph) => [
          ...new Map(
            [...scopeOf(signals, graph), ...(guidance?.suspected ?? [])].map((s) => [subjectKey(s), s]),
          ).values(),
        ]
      : undefined;
  const wanted =
    onset === undefined
      ? (request.earliest ?? until - 3 * HOUR)
      : onset - Math.max(BASELINE_BUCKETS * bucketMs, 10 * (until - onset));
  const survey = await takeSurvey(
    source,
    { from: Math.max(wanted, request.earliest ?? 0), to: until },
    bucketMs,
    choose,
  );
  const episodes = episodesOf(survey);
  const weigh = ({ from, to }: { from: number; to: number }): Analysis => {
    const scene = sceneAt(survey, from, to, episodes);
    const findings = findAll(scene);
    return { scene, findings, candidates: rank(findings, scene) };
  };
  if (onset !== undefined) return weigh({ from: onset, to: until });
  return (
    maxBy(likelyTroubles(survey, episodes).map(weigh), ({ candidates }) => candidates[0]?.score ?? 0) ??
    weigh({ from: until - (until - survey.window.from) / 5, to: until })
  );
}

/** Finds the likeliest cause, with no model. */
export async function diagnose(request: DiagnosisRequest, reader: Reader, note: Note): Promise<Diagnosis> {
  const { scene, findings, candidates: all } = await analyse(request, reader.source);
  const { survey, periods } = scene;
  const { cleared = [], suspected = [] } = request.guidance ?? {};
  const citations = new Citations(reader, scene);
  note(
    `Comparing ${plural(survey.series.length, "series", "series")} since the onset with the ${formatDuration(periods.baseline.to - periods.baseline.from)} before.`,
    [],
  );
  const isIn = (list: readonly SubjectRef[], subject: SubjectRef): boolean =>
    list.some((one) => sameSubject(one, subject));
  const open = all.filter((candidate) => !isIn(cleared, candidate));
  const favoured = open.filter((candidate) => isIn(suspected, candidate) && candidate.score >= 0.4);
  const candidates = [...new Set([...favoured, ...open])];

  const felt = findings.filter(({ kind, strength }) => (kind === "latency" || kind === "errors") && strength >= 0.25);
  const symptoms = await citations.claims(
    [...groupBy(felt, ({ subject, kind }) => subjectKey(subject) + kind).values()]
      .flatMap(([first]) => first ?? [])
      .slice(0, 4),
  );
  const suspects: Suspect[] = [];
  for (const candidate of candidates.slice(0, 5)) {
    const claims = await citations.claims(
      candidate.grounds.slice(0, suspects.length === 0 ? 5 : 2).map(({ finding }) => finding),
    );
    suspects.push({ ...refOf(candidate), score: candidate.score, faultClass: classify(candidate).faultClass, claims });
  }
  const confidence: Confidence = confidenceOf(candidates, survey.gaps.length > 0);
  const ruledOut: RuledOut[] = cleared.map((subject) => ({
    ...refOf(subject),
    reason: "A person ruled it out.",
    evidence: [],
  }));
  for (const candidate of confidence === "inconclusive" ? [] : candidates.slice(1, 5))
    ruledOut.push(await ruleOut(candidate, candidate, scene, citations));
  const first = confidence === "inconclusive" ? undefined : suspects[0];
  const summary = first
    ? `The likely cause is ${first.subject}: ${FAULT_CLASSES[first.faultClass]}. ${first.claims[0]?.text ?? ""}`
    : "No cause stands out.";
  note(summary, first?.claims[0]?.evidence ?? []);
  return {
    confidence,
    summary,
    faultClass: first?.faultClass ?? "unknown",
    onsetAt: toInstant(scene.onset),
    suspects,
    symptoms,
    ruledOut,
    gaps: [...survey.gaps, ...citations.gaps],
  };
}
