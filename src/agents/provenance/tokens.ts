/**
 * Values are compared as runs of tokens, so that case, quoting, line breaks and a URL's scheme make no difference,
 * while `13` is not found in `13:30` nor `shop.com` in `not-shop.com`. Every repeat in these patterns is bounded.
 */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const LETTER = String.raw`[^\P{L}${UNSPACED}]|[\p{N}\p{M}]`;
const SPACED_IBAN = String.raw`[A-Z]{2}\d\d(?: (?=[A-Z]{0,4} ?\d)[A-Z\d]{4}){2,7}(?: \d{1,3}\b)?`;
const COMPOUND = String.raw`(?:${LETTER})(?:${LETTER}|[._@+%-]{1,3}(?=${LETTER})|(?<=\d):(?=\d)){0,255}`;
const TOKEN = new RegExp(`(?:https?://)?(?:www\\.)?(${SPACED_IBAN}|${COMPOUND}|[${UNSPACED}])`, "giu");

export interface Token {
  readonly key: string;
  readonly start: number;
  readonly end: number;
}

/** Undoes what changes a text's characters but not what a model reads in it. */
export function plain(text: string): string {
  // In pieces, since a long row of accents takes quadratic time. The two ligatures each expand to a whole phrase.
  return text.replace(/[a-zA-Z]?\P{ASCII}{1,32}/gu, (piece) =>
    piece.replace(/[\p{Cf}\ufdfa\ufdfb]/gu, "").normalize("NFKC"),
  );
}

function keyOf(match: RegExpMatchArray): string {
  return (match[1] ?? "").toLowerCase().replaceAll(" ", "");
}

export function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  // Several times faster than matchAll, which copies the pattern for each text.
  for (let match = TOKEN.exec(text); match; match = TOKEN.exec(text))
    tokens.push({ key: keyOf(match), start: match.index, end: TOKEN.lastIndex });
  return tokens;
}

export function keysOf(text: string): string[] {
  const keys: string[] = [];
  for (let match = TOKEN.exec(text); match; match = TOKEN.exec(text)) keys.push(keyOf(match));
  return keys;
}

/** A text's tokens, with the marks that end a clause among them. */
export function wordsOf(text: string): string[] {
  return text.split(/([,;:.!?])(?:\s|$)/).flatMap((part, at) => (at % 2 === 1 ? [part] : keysOf(part)));
}

export function isMark(word: string): boolean {
  return word.length === 1 && ",;:.!?".includes(word);
}

/** One phrase contains another exactly when its tokens do. */
export function phraseOf(keys: readonly string[]): string {
  return ` ${keys.join(" ")} `;
}
