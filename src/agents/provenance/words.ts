import { memoise } from "../../core/memoise.ts";
import { wordSet } from "../tools.ts";

const ENDING = /(?:ations?|ions?|ments?|ings?|ed|es|(?<!s)s|e)$/;
const SHORTEST_STEM = 3;
const SHORTEST_ABBREVIATION = 4;

/** Crude on purpose: it only has to make "reserve" meet "reservation" and "pay" meet "payment". */
export const stemOf = memoise((word): string => {
  const bare = word === "e-mail" ? "email" : word.replace(/ies$/, "y");
  const stem = bare.replace(ENDING, "").replace(/(?<=...)([lprt])\1$/, "$1");
  return stem.length < SHORTEST_STEM ? bare : stem;
});

export function stemSet(words: string): ReadonlySet<string> {
  return new Set([...wordSet(words)].map(stemOf));
}

/** Tools abbreviate, so "repo" is among "repository". */
export function isAmong(stem: string, names: readonly string[]): boolean {
  return names.some((name) => stem === name || (name.length >= SHORTEST_ABBREVIATION && stem.startsWith(name)));
}

/** Words that say nothing about a topic. */
const FILLER = stemSet(`
  a about after all also am an and any are as at be been before below but by can could d did do does first for from had has
  have he hello her here hey hi him his how i if in into is it its just let ll m make may me more most must my need no
  not now of on one or our out over please re s she should so some t than thank that the their them then there these
  they this those through to up us use using ve via was we were what when where which who will with would you your`);

export function isFiller(word: string): boolean {
  return FILLER.has(stemOf(word));
}

/** The different words of a text that say what it is about. */
export function topicOf(words: readonly string[]): string[] {
  return [...new Set(words.map(stemOf))].filter((stem) => /^\p{L}+$/u.test(stem) && !FILLER.has(stem));
}
