import { z } from "zod";
import type { SubjectRef } from "../../core/subject.ts";
import { SEVERITIES } from "../../detect/signal.ts";
import type { Reading, Series } from "../../sources/source.ts";
import { type Claim, type Diagnosis, FAULT_CLASSES, type FaultClass } from "../diagnosis.ts";
import type { Evidence } from "../evidence.ts";
import { measure } from "../self-check/movement.ts";
import { MEASURES } from "./compact.ts";
import type { Scope } from "./scope.ts";

const line = (most: number): z.ZodString => z.string().trim().min(1).max(most);

export const citedClaim = z.object({
  subject: z.string(),
  text: line(400).describe("One sentence that names its subject and series, with numbers exactly as they were shown"),
  evidence: z.array(z.string()).min(1).max(4).describe("Evidence ids. For a series, that series comes first"),
  measure: z.string().nullish().describe("For a claim about a series: the measure, such as p50Ms or value"),
});

export const answerSchema = z.object({
  cause: z.string().nullable().describe("The subject in which the trouble starts, or null if the evidence names none"),
  faultClass: z.enum(Object.keys(FAULT_CLASSES) as FaultClass[]),
  severity: z.enum(SEVERITIES),
  confidence: z.enum(["high", "medium", "low"]),
  claims: z.array(citedClaim).max(6),
  summary: line(600).describe("One or two plain sentences that say no more than the claims do"),
  action: z.string().nullable().describe("The name of one listed action, or null"),
});

export type Answer = z.output<typeof answerSchema>;

/** A name that nothing has stays a subject of its own, which no evidence is about. */
export function subjectCalled(name: string, { subjects }: Scope): SubjectRef {
  return (
    subjects.find(({ subject }) => subject === name) ?? {
      subject: "an unknown subject",
      environment: "",
      namespace: "",
    }
  );
}

/** The model says which series it means. Its levels come from the evidence, and never from the model. */
export function toClaim(
  said: z.output<typeof citedClaim>,
  computed: Diagnosis,
  evidence: readonly Evidence[],
  scope: Scope,
): Claim {
  const [first = "", ...rest] = said.evidence;
  const subject = subjectCalled(said.subject, scope);
  const claim: Claim = {
    ...subject,
    finding: "model",
    text: said.text.replace(/\s+/g, " "),
    evidence: [first, ...rest],
  };
  const known = [...computed.suspects.flatMap(({ claims }) => claims), ...computed.symptoms].find(
    (one) => one.evidence[0] === first && one.shift && one.shift.measure === said.measure,
  );
  if (known)
    return { ...claim, shift: known.shift, evidence: [first, ...new Set([...known.evidence.slice(1), ...rest])] };

  const { read, outcome } = evidence.find(({ id }) => id === first) ?? {};
  const reading = read === "series" && outcome?.kind === "found" ? (outcome.result as Reading<Series>) : undefined;
  const series = reading?.items[0];
  if (!series || !said.measure || !MEASURES[series.family].includes(said.measure)) return claim;
  const moved = measure({ series, measure: said.measure, stepMs: reading.resolutionMs }, scope.periods);
  if (!moved) return claim;
  const { clear: _clear, z: _z, ...shift } = moved;
  return { ...claim, shift };
}
