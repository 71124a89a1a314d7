import { plural } from "../../core/format.ts";
import { type SubjectRef, sameSubject } from "../../core/subject.ts";
import { toMs } from "../../core/time.ts";
import type { Claim } from "../diagnosis.ts";
import type { Evidence } from "../evidence.ts";
import { plotOf } from "../shift.ts";
import type { Case } from "./case.ts";
import { type Facts, factsOf } from "./facts.ts";
import { changesCited } from "./movement.ts";
import { conductProblem, summaryProblem } from "./prose.ts";
import { type Judgement, judged } from "./verdict.ts";
import { goes, readWording, subjectsNamed, supports, type Wording, wholeName } from "./wording.ts";

/** Every claim cites evidence of this investigation, and its subject, direction and numbers match that evidence. */
export function claimsHold(examined: Case): Judgement {
  const { claims, cause, authored } = examined;
  const problems = claims.flatMap((claim, index) => {
    const problem = problemWith(claim, examined);
    return problem ? `Claim ${index + 1} ${problem}.` : [];
  });
  if (cause && !claims.some((claim) => sameSubject(claim, cause))) problems.push(`No claim is about ${cause.subject}.`);
  if (authored && problems.length === 0) {
    const grounds = claims.map((claim) => ({ claim, facts: factsFor(claim, examined) }));
    const problem = summaryProblem(authored.summary, cause, grounds, authored.subjects);
    if (problem) problems.push(`The summary ${problem}.`);
  }
  const count = claims.length;
  return judged(
    problems,
    count ? `${plural(count, "claim matches its", "claims match their")} evidence.` : "Nothing is claimed.",
  );
}

/** The rest of a sentence that begins "The claim", or undefined when it is true of its evidence. */
export function problemWith(claim: Claim, examined: Case): string | undefined {
  const cited = citedBy(claim, examined.evidence);
  if (cited.length < claim.evidence.length) return "cites evidence that is not from this investigation";
  if (cited.some(({ outcome }) => outcome.kind === "failed")) return "cites a query that failed";
  if (cited.some(({ outcome }) => outcome.kind === "empty")) return "cites a query that found nothing";
  if (cited.some(({ read }) => read === "advice")) return "cites an assistant's opinion, which is no evidence";
  const facts = factsFor(claim, examined);
  if (!isAbout(claim, cited.slice(0, facts.shift ? 1 : undefined), facts))
    return `cites no evidence about ${claim.subject}`;

  const { shift } = facts;
  if (claim.shift && !(shift && isSame(shift.before, claim.shift.before) && isSame(shift.after, claim.shift.after))) {
    return "has levels that its series does not give";
  }
  const wording = readWording(claim.text, [facts]);
  const stray = wording.invented[0] ?? wording.quantities.find((said) => !supports(facts, said))?.written;
  if (stray) return `gives ${stray.slice(0, 40)}, which its evidence does not support`;
  if (shift && !wording.directions.every((way) => goes(shift, way))) return "has the wrong direction for its series";
  const turnsBack = changesCited(claim, cited).every(
    ({ version }) => version && claim.text.replace("from version ", "from ").includes(`from ${version} `),
  );
  if (turnsBack && changesCited(claim, cited).length > 0) return "has the versions the wrong way round";
  return examined.authored && authoredProblem(claim, cited, facts, wording, examined.authored.subjects);
}

/** Computed sentences come from templates. A model's could put true numbers to the wrong thing. */
function authoredProblem(
  claim: Claim,
  cited: readonly Evidence[],
  facts: Facts,
  wording: Wording,
  subjects: readonly SubjectRef[],
): string | undefined {
  if (!wholeName(claim.subject).test(claim.text)) return `does not name ${claim.subject}`;
  const [stranger] = subjectsNamed(wording.own, subjects).filter(({ subject }) => subject !== claim.subject);
  if (stranger) return `names ${stranger.subject}, which its evidence is not about`;
  const series = plotOf(claim, cited)?.series;
  if (!facts.shift || !series) {
    if (cited[0]?.read === "series") return "cites a series without one of the measures shown for it";
    if (wording.directions.some((way) => way !== "held steady"))
      return "says that something moved, and cites no series";
    const failing = cited.some(
      ({ outcome }) => outcome.kind === "found" && (outcome.result as { ok?: boolean }).ok === false,
    );
    return failing && wording.directions.length > 0 ? "calls a failing probe healthy" : conductProblem(wording.own);
  }
  if (series.family !== "logs" && !claim.text.includes(series.name)) return "does not name its series";
  if (wording.quantities.length === 0) return "gives none of its series' numbers";
  return conductProblem(wording.own);
}

function citedBy(claim: Claim, evidence: readonly Evidence[]): Evidence[] {
  return claim.evidence.flatMap((id) => evidence.find((one) => one.id === id) ?? []);
}

function factsFor(claim: Claim, { evidence, computed }: Case): Facts {
  return factsOf(claim, citedBy(claim, evidence), toMs(computed.onsetAt));
}

/** Telemetry says whose it is. A runbook or a command's output can only mention a subject. */
function isAbout(claim: Claim, cited: readonly Evidence[], { texts }: Facts): boolean {
  return cited.some(({ input, outcome }) => {
    const owners = outcome.kind === "failed" ? [] : ownersIn(outcome.result);
    if (owners.length > 0) return owners.some((owner) => sameSubject(owner, claim));
    return [JSON.stringify(input), ...texts].some((text) => wholeName(claim.subject).test(text));
  });
}

function ownersIn(value: unknown): SubjectRef[] {
  if (typeof value !== "object" || value === null) return [];
  const { items = [], callee, caller, agent, environment } = value as Record<string, unknown> & { items?: unknown[] };
  const own = typeof environment === "string" && "subject" in value ? [value as SubjectRef] : [];
  return [...own, ...[...items, callee, caller, agent].flatMap(ownersIn)];
}

function isSame(a: number, b: number): boolean {
  return Math.abs(a - b) <= 1e-9 * Math.max(Math.abs(a), Math.abs(b));
}
