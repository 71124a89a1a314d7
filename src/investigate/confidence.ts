import type { Confidence } from "./diagnosis.ts";
import type { Candidate } from "./rank.ts";

/** A lower score than this is what healthy systems give by chance. */
const CREDIBLE = 0.4;
const STRONG = 0.7;

export function isCredible({ score }: Candidate): boolean {
  return score >= CREDIBLE;
}

/** From how strong the first suspect is, and how far ahead. A failed query may hide a better one. */
export function confidenceOf([first, second]: readonly Candidate[], hasGaps: boolean): Confidence {
  if (!first || !isCredible(first)) return "inconclusive";
  const lead = first.score / (second?.score ?? 0);
  if (first.score >= STRONG && lead >= 1.5 && !hasGaps) return "high";
  return lead >= 1.25 ? "medium" : "low";
}
