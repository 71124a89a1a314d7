import type { Confidence } from "./diagnosis.ts";
import type { Candidate } from "./rank.ts";

/** A lower score than this is what healthy systems give by chance. */
const CREDIBLE = 0.35;

/** What each level asks of the first suspect: a score, and a lead as a multiple of the second's. */
const HIGH = { score: 0.7, lead: 1.5 };
const MEDIUM = { score: 0.45, lead: 1.25 };

export function isCredible({ score }: Candidate): boolean {
  return score >= CREDIBLE;
}

/** `isBlind` says that a query failed, or that nothing shows who calls whom, so a better suspect may be hidden. */
export function confidenceOf([first, second]: readonly Candidate[], isBlind: boolean): Confidence {
  if (!first || !isCredible(first)) return "inconclusive";
  const meets = ({ score, lead }: typeof HIGH): boolean =>
    first.score >= score && first.score >= lead * (second?.score ?? 0);
  if (meets(HIGH) && !isBlind) return "high";
  return meets(MEDIUM) ? "medium" : "low";
}
