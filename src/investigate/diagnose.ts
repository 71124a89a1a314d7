import { withoutAgentWork } from "../agents/conduct/own-work.ts";
import { formatDuration, plural } from "../core/format.ts";
import { firstOfEach } from "../core/lists.ts";
import { refOf, type SubjectRef, sameSubject, subjectKey } from "../core/subject.ts";
import { toInstant } from "../core/time.ts";
import { diagnoseAgents, isConductSignal } from "./agents.ts";
import { analyse, type DiagnosisRequest, type Guidance } from "./analysis.ts";
import { Citations } from "./cite.ts";
import { confidenceOf, isCredible } from "./confidence.ts";
import {
  type Claim,
  type Confidence,
  type Diagnosis,
  FAULT_CLASSES,
  type RuledOut,
  type Suspect,
} from "./diagnosis.ts";
import { classify } from "./fault-class.ts";
import { type Finding, type FindingKind, groundKey, NOTABLE } from "./findings/finding.ts";
import { type Candidate, isSymptom } from "./rank.ts";
import type { Reader } from "./reader.ts";
import { isExcused, ruleOut } from "./ruled-out.ts";
import type { Scene } from "./scene.ts";

export type { DiagnosisRequest, Guidance };

/** Tells whoever is watching what is being checked and found. */
export type Note = (text: string, evidence: readonly string[]) => void;

const MOST = { suspects: 5, symptoms: 4, claimsOfFirst: 5, claimsOfOthers: 2 };
/** A claim that would only repeat a more exact one is left out. */
const SAID_BETTER_BY: Partial<Record<FindingKind, readonly FindingKind[]>> = {
  errors: ["error-origin", "dependency"],
  latency: ["self-time", "dependency"],
};
const NO_GUIDANCE: Guidance = { suspected: [], cleared: [] };

/** Names the likeliest cause of some trouble, by measurement alone. What it cites is left in `reader.evidence`. */
export function diagnose(request: DiagnosisRequest, reader: Reader, note: Note): Promise<Diagnosis> {
  if (!request.signals?.some(isConductSignal)) return diagnoseServices(request, reader, note);
  return diagnoseAgents(request, reader, note, () => diagnoseServices(request, reader, () => {}));
}

async function diagnoseServices(request: DiagnosisRequest, reader: Reader, note: Note): Promise<Diagnosis> {
  const { scene, findings, candidates } = await analyse(request, withoutAgentWork(reader.source));
  const guidance = request.guidance ?? NO_GUIDANCE;
  const citations = new Citations(reader, scene);
  note(describeComparison(scene), []);
  for (const gap of scene.survey.gaps) note(gap, []);

  const symptoms = await citations.claims(worstSymptoms(findings));
  if (symptoms[0]) note(symptoms[0].text, symptoms[0].evidence);

  const open = candidates.filter((candidate) => !includes(guidance.cleared, candidate));
  const favoured = open.filter((candidate) => includes(guidance.suspected, candidate) && isCredible(candidate));
  const ranked = [...new Set([...favoured, ...open])].slice(0, MOST.suspects);
  const isGuess = scene.survey.graph.isEmpty && ranked.length > 1 && restsOnSymptoms(ranked[0]);
  const confidence = confidenceOf(ranked, scene.survey.gaps.length > 0 || isGuess);
  const cause = confidence === "inconclusive" ? undefined : ranked[0];

  const suspects: Suspect[] = [];
  for (const candidate of ranked) {
    suspects.push(await accuse(candidate, suspects.length === 0 ? MOST.claimsOfFirst : MOST.claimsOfOthers, citations));
  }

  const ruledOut: RuledOut[] = guidance.cleared.map((subject) => ({
    ...refOf(subject),
    reason: "The person who redirected the investigation ruled it out.",
    evidence: [],
  }));
  // A close rival stays a suspect: it is ruled out only when the first is clearly ahead.
  const beaten = ranked.slice(1).filter((rival) => cause && !isClose(rival, cause));
  const victims = open.filter(
    (one) => cause && !isClose(one, cause) && one !== cause && includes(symptoms, one) && isExcused(one),
  );
  const disappointing = guidance.suspected.filter((subject) => !includes([...favoured, ...guidance.cleared], subject));
  for (const subject of firstOfEach([...disappointing, ...victims, ...beaten], subjectKey)) {
    const candidate = candidates.find((one) => sameSubject(one, subject));
    ruledOut.push(await ruleOut(subject, candidate, cause, scene, citations));
  }
  for (const { subject, reason, evidence } of ruledOut.slice(0, 2)) note(`Ruled out ${subject}. ${reason}`, evidence);

  const summary = summarise(confidence, suspects, symptoms, scene);
  return {
    confidence,
    summary,
    faultClass: (cause && suspects[0]?.faultClass) ?? "unknown",
    onsetAt: toInstant(scene.onset),
    suspects,
    symptoms,
    ruledOut,
    gaps: [...scene.survey.gaps, ...citations.gaps],
  };
}

function includes(subjects: readonly SubjectRef[], subject: SubjectRef): boolean {
  return subjects.some((one) => sameSubject(one, subject));
}

function isClose(rival: Candidate, cause: Candidate): boolean {
  return confidenceOf([cause, rival], false) === "low" && rival.score >= cause.score / 2;
}

function restsOnSymptoms(candidate: Candidate | undefined): boolean {
  return candidate?.grounds.slice(0, 1).every(({ finding }) => isSymptom(finding)) ?? false;
}

function worstSymptoms(findings: readonly Finding[]): Finding[] {
  const felt = findings.filter((finding) => isSymptom(finding) && finding.strength >= NOTABLE);
  return firstOfEach(felt, groundKey).slice(0, MOST.symptoms);
}

async function accuse(candidate: Candidate, most: number, citations: Citations): Promise<Suspect> {
  const { faultClass, decidedBy } = classify(candidate);
  const grounds = candidate.grounds
    .map(({ finding }) => finding)
    .filter(({ strength }, index) => index === 0 || strength >= NOTABLE)
    .filter(({ kind }, _, all) => !all.some((other) => SAID_BETTER_BY[kind]?.includes(other.kind)))
    .sort((a, b) => Number(a.suggests === "broken-logic") - Number(b.suggests === "broken-logic"));
  const claims = await citations.claims([...new Set(decidedBy ? [decidedBy, ...grounds] : grounds)].slice(0, most));
  return { ...refOf(candidate), score: candidate.score, faultClass, claims };
}

function describeComparison({ survey, periods }: Scene): string {
  const subjects = plural(new Set(survey.series.map(subjectKey)).size, "subject");
  const firstData = survey.series.reduce((first, { times }) => Math.min(first, times[0] ?? first), periods.baseline.to);
  const known = { ...periods.baseline, from: Math.max(periods.baseline.from, firstData) };
  const [during, baseline] = [periods.during, known].map(({ from, to }) => formatDuration(Math.max(0, to - from)));
  return `Compared ${plural(survey.series.length, "series", "series")} of ${subjects}: ${during} from the onset, against ${baseline} before it.`;
}

function summarise(
  confidence: Confidence,
  suspects: readonly Suspect[],
  symptoms: readonly Claim[],
  scene: Scene,
): string {
  const [first, second] = suspects;
  if (first && confidence !== "inconclusive") {
    const opening =
      confidence === "high" ? "The cause is" : confidence === "medium" ? "The likely cause is" : "The cause may be";
    const rival =
      confidence === "low" && second && second.score >= first.score / 2 ? ` It could also be ${second.subject}.` : "";
    return `${opening} ${first.subject}: ${FAULT_CLASSES[first.faultClass]}. ${first.claims[0]?.text ?? ""}${rival}`;
  }
  if (scene.survey.gaps.length > 0)
    return "Inconclusive: some data could not be read, and the rest shows no clear cause.";
  if (!scene.hasBaseline()) return "Inconclusive: there is too little data from before the onset to compare with.";
  if (symptoms.length > 0) return "Inconclusive: there are symptoms, but no subject stands out as their cause.";
  return "Inconclusive: nothing has moved clearly beyond its usual range.";
}
