import { describeSubject } from "../core/subject.ts";
import type { Claim, Diagnosis } from "../investigate/diagnosis.ts";
import type { Evidence } from "../investigate/evidence.ts";
import { describeReview, type Review } from "../investigate/model/review.ts";
import { describeSelfCheck } from "../investigate/self-check/verdict.ts";
import { examplesOf, outlineOf } from "../reports/diagnosis/outline.ts";
import { bold, dim, oneLine, yellow } from "./output.ts";

/** The answer first, then what it rests on. */
export function renderDiagnosis(diagnosis: Diagnosis, evidence: readonly Evidence[]): string {
  const { confidence, summary, faultClass, onsetAt, ruledOut, gaps, selfCheck } = diagnosis;
  const { cause, symptoms, others } = outlineOf(diagnosis);
  const claimLines = (claim: Claim): string[] => [
    bullet(claim.text),
    ...examplesOf(claim, evidence).map((text) => dim(`    ${text}`)),
  ];

  const facts = cause
    ? [
        `Cause       ${oneLine(describeSubject(cause))}`,
        `Fault       ${faultClass}`,
        `Confidence  ${confidence}`,
        `Onset       ${onsetAt}`,
      ]
    : [];
  return [
    [bold(oneLine(summary))],
    facts,
    section("Evidence", cause?.claims.flatMap(claimLines) ?? []),
    section("Symptoms", symptoms.flatMap(claimLines)),
    section(
      cause ? "Other suspects" : `Weak signs, from ${onsetAt}`,
      others.map((suspect) => bullet(`${describeSubject(suspect)}: ${suspect.claims[0]?.text ?? ""}`)),
    ),
    section(
      "Ruled out",
      ruledOut.map((subject) => bullet(`${describeSubject(subject)}: ${subject.reason}`)),
    ),
    section(
      "Not checked",
      gaps.map((gap) => yellow(bullet(gap))),
    ),
    selfCheck ? [(selfCheck.verdict === "pass" ? dim : yellow)(oneLine(describeSelfCheck(selfCheck)))] : [],
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

export function renderReview(review: Review): string {
  const claims = "claims" in review ? review.claims.map(({ text }) => bullet(text)) : [];
  return [bold(oneLine(describeReview(review))), ...claims].join("\n");
}

function section(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [bold(title), ...lines] : [];
}

function bullet(text: string): string {
  return `  - ${oneLine(text)}`;
}
