import { formatDuration } from "../../core/format.ts";
import { describeSubject } from "../../core/subject.ts";
import type { Claim, Diagnosis } from "../../investigate/diagnosis.ts";
import type { Evidence } from "../../investigate/evidence.ts";
import type { LogLine, Reading, Span } from "../../sources/source.ts";

const QUOTED_CHARACTERS = 160;

/** How a diagnosis is laid out for people, with each claim told once. */
export function outlineOf({ confidence, suspects, symptoms, ruledOut }: Diagnosis): {
  readonly cause?: Diagnosis["suspects"][number];
  readonly symptoms: readonly Claim[];
  readonly others: Diagnosis["suspects"];
} {
  const cause = confidence === "inconclusive" ? undefined : suspects[0];
  const told = new Set(cause?.claims.map(({ text }) => text));
  const dismissed = new Set(ruledOut.map(describeSubject));
  return {
    cause,
    symptoms: symptoms.filter(({ text }) => !told.has(text)),
    others: suspects.filter((suspect) => suspect !== cause && !dismissed.has(describeSubject(suspect))),
  };
}

/** One span or log line from each sample that a claim cites. */
export function examplesOf(claim: Claim, evidence: readonly Evidence[]): string[] {
  return evidence.flatMap(({ id, read, outcome }) => {
    if (!claim.evidence.includes(id) || outcome.kind !== "found" || (read !== "spans" && read !== "logs")) return [];
    const records = (outcome.result as Reading<Span | LogLine>).items.slice(0, 1);
    return records.map((record) => describeRecord(record).replace(/\s+/g, " ").slice(0, QUOTED_CHARACTERS));
  });
}

function describeRecord(record: Span | LogLine): string {
  if ("body" in record) return `For example: ${record.body}`;
  const ending = record.failed
    ? `failed${record.error && `: ${record.error}`}`
    : `took ${formatDuration(record.durationMs)}`;
  return `For example, in trace ${record.traceId}, ${record.name} ${ending}`;
}
