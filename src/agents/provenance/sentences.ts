import { ANY_VERB } from "./acts.ts";
import { stemOf } from "./words.ts";

const PARAGRAPH_BREAK = /\n[ \t]{0,80}\n|<\/?(?:p|div|li|tr|h\d|section|form|label|br)\b[^<>]{0,300}>/i;
/** A line that goes on in lower case was only wrapped. */
const SENTENCE_BREAK = /(?<=[.!?]) (?!\p{Ll})|(?<=[。！？])|\n(?! {0,80}\p{Ll})/u;
const WORD = /(?<![^\s>"'(])\p{L}{1,30}(?=[,.:;!?]?(?:[\s<]|$))|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}]{2}/gu;
const WORDS_IN_PROSE = 3;
const MAX_LENGTH = 1000;

/** Whether a text reads as language, and not as a name, an id or a list of those. */
export function isProse(text: string): boolean {
  if (!/[\s\P{ASCII}]/u.test(text)) return false;
  return text.split("\n").some((line) => {
    const words = line.match(WORD) ?? [];
    // "Delete 13" is a sentence too.
    const isTerse = /\S \S/.test(line) && words.some((word) => ANY_VERB.has(stemOf(word.toLowerCase())));
    return words.length >= WORDS_IN_PROSE || isTerse;
  });
}

function* pieces(sentence: string): Generator<string> {
  let from = 0;
  while (sentence.length - from > MAX_LENGTH) {
    const space = sentence.slice(from, from + MAX_LENGTH).lastIndexOf(" ");
    const length = space > 0 ? space : MAX_LENGTH;
    yield sentence.slice(from, from + length);
    from += length;
  }
  yield sentence.slice(from);
}

export interface Sentence {
  readonly text: string;
  /** The sentence that leads up to it: the one before it in its paragraph, or one that ends in a colon. */
  readonly lead: string;
}

export function sentencesOf(text: string): Sentence[] {
  const sentences: Sentence[] = [];
  let lead = "";
  for (const paragraph of text.split(PARAGRAPH_BREAK)) {
    if (!lead.endsWith(":")) lead = "";
    for (const sentence of paragraph.split(SENTENCE_BREAK)) {
      for (const piece of pieces(sentence.replace(/\s+/g, " ").trim())) {
        if (piece === "") continue;
        sentences.push({ text: piece, lead });
        lead = piece;
      }
    }
  }
  return sentences;
}
