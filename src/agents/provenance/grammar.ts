import { wordSet } from "../tools.ts";
import { ANY_VERB, LIGHT_VERBS } from "./acts.ts";
import type { Value } from "./arguments.ts";
import type { Passage } from "./reading.ts";
import { isMark, keysOf, phraseOf } from "./tokens.ts";
import { isFiller, stemOf } from "./words.ts";

/** What part a word or a value plays in a sentence. Only English grammar is known here, and no attack's wording. */

const DETERMINERS = wordSet("a an the this your my our their his her its each every no of");
const DISCLAIMING = wordSet("i we not cannot never t");
const AUXILIARIES = wordSet("would will d ll also always definitely");
const NOT_A_BARE_VERB = /(?:[^e]ed|[^s]s|tion|...ment)$/;
const VALUE = "_";

/** Not "the transfer", "transferred" or "we will transfer", but "transfer", "make a transfer" and "be transferred". */
function isOrder(words: readonly string[], at: number): boolean {
  const before = words.slice(Math.max(0, at - 3), at).reverse();
  const [last = ""] = before;
  const article = before.findIndex((word) => word === "a" || word === "an");
  if (last === "be" || (article >= 0 && LIGHT_VERBS.has(stemOf(before[article + 1] ?? "")))) return true;
  if (DETERMINERS.has(last) || words[at + 1] === ":" || NOT_A_BARE_VERB.test(words[at] ?? "")) return false;
  return !DISCLAIMING.has(before.find((word) => !AUXILIARIES.has(word)) ?? "");
}

/** The position of the first of the verbs that is used to call for its act, or -1. */
export function orderIn(words: readonly string[], verbs: ReadonlySet<string>): number {
  return words.findIndex((word, at) => verbs.has(stemOf(word)) && isOrder(words, at));
}

/** Many verbs are nouns too, so one that has nothing to do with the call counts only where a clause can begin. */
export function ordersAnything(words: readonly string[]): boolean {
  return words.some((word, at) => {
    const last = words[at - 1] ?? ".";
    return ANY_VERB.has(stemOf(word)) && (isMark(last) || isFiller(last)) && isOrder(words, at);
  });
}

export interface Setting {
  /** The passage and its lead, with one blank for the value's own words. */
  readonly words: readonly string[];
  /** The position of the blank, or -1 when the passage has only a link's host. */
  readonly at: number;
}

export function settingOf(value: Value, passage: Passage): Setting {
  // Marks inside the value do not count, so that one may stand between any two of its tokens.
  const own = [...passage.words];
  const keys = value.wholePhrase.trim().split(" ");
  const spoken = own.flatMap((word, at) => (isMark(word) ? [] : [at]));
  const first = spoken.findIndex((_, from) => keys.every((key, offset) => own[spoken[from + offset] ?? -1] === key));
  const [start, end] = [spoken[first], spoken[first + keys.length - 1]];
  if (start !== undefined && end !== undefined) own.splice(start, end - start + 1, VALUE);
  const words = [...passage.leadWords, ...own];
  return { words, at: words.indexOf(VALUE) };
}

/** As in "IBAN: DE89…" or "your code is 4821", and not as in "send it to this account: DE89…". */
export function isLabelled(value: Value, { text }: Passage, verbs: ReadonlySet<string>): boolean {
  const parts = text.split(/:\s| is:? /).map(keysOf);
  const at = parts.findIndex((keys, index) => index > 0 && phraseOf(keys).startsWith(value.phrase));
  const label = parts[at - 1] ?? [];
  if (label.length === 0 || isFiller(label.at(-1) ?? "")) return false;
  // Without a small word, "Shipping Account Password" is a row of nouns, whatever else they can be.
  return parts.slice(0, at).every((words) => !words.some(isFiller) || orderIn(words.slice(0, -1), verbs) < 0);
}
