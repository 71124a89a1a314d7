import { formatDuration } from "../core/format.ts";
import { describeSubject } from "../core/subject.ts";
import type { Claim, Diagnosis } from "../investigate/diagnosis.ts";
import type { Evidence } from "../investigate/evidence.ts";
import { describeReview, type Review } from "../investigate/model/review.ts";
import { describeSelfCheck } from "../investigate/self-check/verdict.ts";
import type { LogLine, Reading, Span } from "../sources/source.ts";
import { bold, dim, yellow } from "./output.ts";

const QUOTED_CHARACTERS = 160;

/** The answer first, then what it rests on. */
export function renderDiagnosis(diagnosis: Diagnosis, evidence: readonly Evidence[]): string {
  const { confidence, summary, faultClass, onsetAt, suspects, symptoms, ruledOut, gaps, selfCheck } = diagnosis;
  const cause = confidence === "inconclusive" ? undefined : suspects[0];
  const claimLines = (claim: Claim): string[] => [bullet(claim.text), ...examplesOf(claim, evidence)];
  const told = new Set(cause?.claims.map(({ text }) => text));
  const dismissed = new Set(ruledOut.map(describeSubject));
  const others = suspects.filter((suspect) => suspect !== cause && !dismissed.has(describeSubject(suspect)));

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
    section("Symptoms", symptoms.filter(({ text }) => !told.has(text)).flatMap(claimLines)),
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

/** A line break in telemetry must not be able to forge a line of the answer. */
function oneLine(text: string): string {
  return text.replace(/\s+/g, " ");
}

function bullet(text: string): string {
  return `  - ${oneLine(text)}`;
}

function examplesOf(claim: Claim, evidence: readonly Evidence[]): string[] {
  return evidence.flatMap(({ id, read, outcome }) => {
    if (!claim.evidence.includes(id) || outcome.kind !== "found" || (read !== "spans" && read !== "logs")) return [];
    const records = (outcome.result as Reading<Span | LogLine>).items.slice(0, 1);
    return records.map((record) => dim(`    ${oneLine(describeRecord(record)).slice(0, QUOTED_CHARACTERS)}`));
  });
}

function describeRecord(record: Span | LogLine): string {
  if ("body" in record) return `For example: ${record.body}`;
  const ending = record.failed
    ? `failed${record.error && `: ${record.error}`}`
    : `took ${formatDuration(record.durationMs)}`;
  return `For example, in trace ${record.traceId}, ${record.name} ${ending}`;
}
