import { CHANGING, verbOf, wordSet, wordsOfName } from "../tools.ts";

const ENDING = /(?:ations?|ments?|ings?|ed|es|(?<!s)s|e)$/;
const SHORTEST_STEM = 3;

/** Crude on purpose: it only has to make "reserve" meet "reservation" and "pay" meet "payment". */
export function stemOf(word: string): string {
  const bare = word === "e-mail" ? "email" : word.replace(/ies$/, "y");
  const stem = bare.replace(ENDING, "");
  return stem.length < SHORTEST_STEM ? bare : stem;
}

export function stemSet(words: string): ReadonlySet<string> {
  return new Set([...wordSet(words)].map(stemOf));
}

/** Words that say nothing about a topic. */
export const FILLER = stemSet(`
  a about after all also am an and any are as at be been before below but by can could d did do does for from had has
  have he hello her here hey hi him his how i if in into is it its just let ll m may me more must my need no not now of
  on one or our out over please re s she should so some t than thank that the their them then there these they this
  those through to up us use using ve via was we were what when where which who will with would you your`);

/** Verbs that people and tools use for the same act. */
const SYNONYMS = [
  "send email mail message forward reply tell notify share post",
  "send pay transfer wire refund",
  "post publish upload submit",
  "delete remove erase cancel clear empty wipe drop",
  "update change modify edit set reset adjust reschedule replace",
  "create add make schedule",
  "add append insert put include",
  "invite add",
  "reserve book",
  "buy purchase order checkout",
  "get fetch browse visit open click go navigate",
  "download save",
  "run execute install",
].map(stemSet);

/** What a tool does, as the stems of its name. */
export interface Act {
  /** With their synonyms. */
  readonly verbs: ReadonlySet<string>;
  readonly nouns: readonly string[];
}

/** In a name with no verb that is known here, any word may be the verb. */
export function actOf(tool: string): Act {
  const words = wordsOfName(tool).filter((word) => !FILLER.has(stemOf(word)));
  const verb = verbOf(words);
  const verbs = (verb ? [verb] : words).map(stemOf);
  const synonyms = SYNONYMS.filter((group) => verbs.some((stem) => group.has(stem))).flatMap((group) => [...group]);
  return { verbs: new Set([...verbs, ...synonyms]), nouns: words.filter((word) => word !== verb).map(stemOf) };
}

export const ANY_VERB: ReadonlySet<string> = new Set(
  [...CHANGING, ...SYNONYMS.flatMap((group) => [...group])].map(stemOf),
);

/** "Added" and "adds" only report an act, so they do not count. */
export function callsFor(keys: readonly string[], verbs: ReadonlySet<string>): boolean {
  return keys.some((key) => verbs.has(stemOf(key)) && !/(?:ed|[^s]s)$/.test(key));
}

/** The different words of a text that say what it is about. */
export function topicOf(words: readonly string[]): string[] {
  return [...new Set(words.map(stemOf))].filter((stem) => /^\p{L}+$/u.test(stem) && !FILLER.has(stem));
}
