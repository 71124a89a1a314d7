import { firstOfEach } from "../../core/lists.ts";
import { sum } from "../../core/statistics.ts";
import { stemsOf } from "../../core/words.ts";
import type { Diagnosis } from "../diagnosis.ts";
import type { Statement } from "./reply.ts";

/** A statement, with words for what it is that it may not itself use. */
export interface Filed extends Statement {
  readonly topic: string;
}

const MOST = 5;

/** Each group's words count as its first. */
const SYNONYMS = new Map(
  [
    "cause why reason root blame culprit fault happened wrong",
    "impact affected affect user customer symptom bad felt",
    "error fail failed failing failure exception broken",
    "latency slow slower slowdown delay lag",
    "version release released deploy deployed deployment rollout change changed",
    "fix fixed action roll rollback done approve approved",
    "recovered recover recovery healthy resolved over",
    "ruled rule excluded else other alternative",
    "onset when start started begin began",
  ].flatMap((group) => stemsOf(group).map((word, _, [first = word]) => [word, first] as const)),
);
const EMPTY = new Set(
  stemsOf(
    "the and was were are did does has had have this that there what which who how any not for from with its out",
  ),
);

function termsOf(text: string): Set<string> {
  return new Set(stemsOf(text).flatMap((word) => (EMPTY.has(word) ? [] : (SYNONYMS.get(word) ?? word))));
}

export function statementsIn({ confidence, suspects, symptoms, ruledOut, review, onsetAt }: Diagnosis): Filed[] {
  const filed = (topic: string, statements: readonly Statement[]): Filed[] =>
    statements.map(({ text, evidence }) => ({ text, evidence, topic }));
  const isCause = (index: number): boolean => index === 0 && confidence !== "inconclusive";
  return [
    ...suspects.flatMap(({ claims }, index) => filed(isCause(index) ? "cause" : "", claims)),
    ...filed("impact", symptoms),
    ...filed("", review && "claims" in review ? review.claims : []),
    ...ruledOut.map(({ subject, reason, evidence }) => ({
      text: `Ruled out ${subject}. ${reason}`,
      evidence,
      topic: "",
    })),
    { text: `The trouble was measured from ${onsetAt}.`, evidence: [], topic: "onset" },
  ];
}

/** Those that share the question's rarest words, best first. */
export function bearingOn(question: string, record: readonly Filed[]): Statement[] {
  const indexed = record.map((one) => ({ ...one, terms: termsOf(`${one.topic} ${one.text}`) }));
  const weights = [...termsOf(question)].map((term) => ({
    term,
    weight: Math.log(1 + record.length / (indexed.filter(({ terms }) => terms.has(term)).length || 1)),
  }));
  const ranked = indexed
    .map((one) => ({ ...one, score: sum(weights.map(({ term, weight }) => (one.terms.has(term) ? weight : 0))) }))
    .sort((a, b) => b.score - a.score);
  const least = (ranked[0]?.score ?? 0) / 2;
  return firstOfEach(ranked, ({ text }) => text)
    .filter(({ score }) => score > least)
    .slice(0, MOST)
    .map(({ text, evidence }) => ({ text, evidence }));
}
