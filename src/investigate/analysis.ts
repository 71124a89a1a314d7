import { maxBy } from "../core/lists.ts";
import { type SubjectRef, subjectKey } from "../core/subject.ts";
import { HOUR, toMs, type Window } from "../core/time.ts";
import type { Signal } from "../detect/signal.ts";
import type { Source } from "../sources/source.ts";
import { type Episode, episodesOf } from "./episodes.ts";
import { findAll } from "./findings/all.ts";
import type { Finding } from "./findings/finding.ts";
import { reach } from "./graph.ts";
import { likelyTroubles, sceneAt } from "./onset.ts";
import { type Candidate, rank } from "./rank.ts";
import type { Scene } from "./scene.ts";
import { resolutionOf, type Scope, type Survey, takeSurvey } from "./survey.ts";

/** What a person said when they redirected the investigation. */
export interface Guidance {
  readonly suspected: readonly SubjectRef[];
  readonly cleared: readonly SubjectRef[];
}

/** Times are epoch milliseconds. */
export interface DiagnosisRequest {
  /** Nothing from this time on is read. */
  readonly until: number;
  /** Default: the earliest signal's onset or, with no signals, the worst trouble that can be found. */
  readonly onset?: number;
  /** Nothing before this time is read. With no onset, the search starts here. */
  readonly earliest?: number;
  /** They keep the diagnosis to their own part of the dependency graph. */
  readonly signals?: readonly Signal[];
  readonly guidance?: Guidance;
}

/** The measurements behind a diagnosis, before any is put into words or kept as evidence. */
export interface Analysis {
  readonly scene: Scene;
  readonly findings: readonly Finding[];
  readonly candidates: readonly Candidate[];
}

/** The baseline reaches back this many buckets, or this many times the length of the trouble if that is more. */
const BASELINE_BUCKETS = 240;
const BASELINE_PER_TROUBLE = 10;
/** A cause shows soonest near the onset, so long trouble is judged by its start. */
const LONGEST_TROUBLE = HOUR;
/** An alert's start is when its rule had held for long enough, so the trouble may be up to this much older. */
const LONGEST_WAIT = HOUR / 2;
const DEFAULT_SEARCH = 3 * HOUR;

export async function analyse(request: DiagnosisRequest, source: Source): Promise<Analysis> {
  const { until, earliest, signals = [], guidance } = request;
  const bucketMs = await resolutionOf(source, until);
  const choose = signals.length > 0 ? scopeOf(signals, guidance?.suspected ?? []) : undefined;
  const survey = (from: number, to: number): Promise<Survey> =>
    takeSurvey(source, { from: Math.max(from, earliest ?? from), to }, bucketMs, choose);

  async function around(onset: number, end: number): Promise<Analysis> {
    const to = Math.min(end, onset + LONGEST_TROUBLE);
    const baselineMs = Math.max(BASELINE_BUCKETS * bucketMs, BASELINE_PER_TROUBLE * (to - onset));
    const near = await survey(onset - baselineMs, to);
    const requests = near.series.filter(({ family }) => family === "requests");
    const asTold = await weighAt(near, { from: onset, to }, episodesOf({ ...near, series: requests }));
    if (!signals.some(({ alert, onsetAt }) => alert && toMs(onsetAt) === onset)) return asTold;
    const episodes = episodesOf(near);
    const earlier = likelyTroubles(near, episodes).filter(({ from }) => from < onset && from >= onset - LONGEST_WAIT);
    return worstOf(
      [asTold],
      earlier.map(({ from }) => ({ from, to })),
      near,
      episodes,
    );
  }

  const onset = request.onset ?? Math.min(...signals.map(({ onsetAt }) => toMs(onsetAt)));
  if (Number.isFinite(onset)) return around(onset, until);

  const wide = await survey(earliest ?? until - DEFAULT_SEARCH, until);
  const episodes = episodesOf(wide);
  return worstOf([], likelyTroubles(wide, episodes), wide, episodes);
}

async function worstOf(
  weighed: readonly Analysis[],
  troubles: readonly Window[],
  survey: Survey,
  episodes: readonly Episode[],
): Promise<Analysis> {
  const { to } = survey.window;
  const weigh = (trouble: Window): Promise<Analysis> => weighAt(survey, trouble, episodes);
  const analyses = [...weighed];
  for (const trouble of troubles) analyses.push(await weigh(trouble));
  const worst = maxBy(analyses, worthOf) ?? (await weigh({ from: to, to }));
  const began = beginningOf(worst);
  return began > worst.scene.onset ? weigh({ from: began, to: worst.scene.periods.during.to }) : worst;
}

/** Chance gives many more short stretches that look bad than long ones. */
function worthOf({ scene, candidates }: Analysis): number {
  const { from, to } = candidates[0]?.grounds[0]?.finding.moved?.during ?? scene.periods.during;
  const [samples, usual] = [to - from, scene.onset - scene.periods.baseline.from].map((ms) => ms / scene.sampleMs);
  return (candidates[0]?.score ?? 0) * (1 - 1 / (2 + (samples ?? 0))) * (1 - 1 / (1 + (usual ?? 0) / 2));
}

/** When the first of the strong findings against the first suspect began. */
function beginningOf({ scene, candidates }: Analysis): number {
  const grounds = candidates[0]?.grounds ?? [];
  const strong = grounds.filter(({ weight }) => weight >= (grounds[0]?.weight ?? 0) / 2);
  const starts = strong.map(({ finding }) => finding.moved?.during.from ?? scene.onset);
  return starts.length > 0 ? Math.min(...starts) : scene.onset;
}

async function weighAt(survey: Survey, trouble: Window, episodes: readonly Episode[]): Promise<Analysis> {
  const scene = sceneAt(survey, trouble.from, trouble.to, episodes);
  const findings = await findAll(scene);
  return { scene, findings, candidates: rank(findings, scene) };
}

/** Those who raised the signals, and all that they depend on. Lost traffic comes from above, so there callers count. */
function scopeOf(signals: readonly Signal[], suspected: readonly SubjectRef[]): Scope {
  return (graph, known) => {
    const starved = signals.filter(({ kind }) => kind === "traffic" || kind === "silence");
    // A subject whose calls are not seen may depend on any other such subject.
    const isLoose = (subject: SubjectRef): boolean =>
      graph.callees(subject).length + graph.callers(subject).length === 0;
    // Nothing links an alert on a subject that sends no telemetry to whatever else is astir.
    const heard = new Set(known.map(subjectKey));
    const seen = signals.filter((signal) => !signal.alert || heard.has(subjectKey(signal)));
    const environments = new Set(seen.filter(isLoose).map(({ environment }) => environment));
    const loose = known.filter((subject) => environments.has(subject.environment) && isLoose(subject));
    return reach([...graph.below([...signals, ...suspected]), ...graph.above(starved), ...loose], () => []);
  };
}
