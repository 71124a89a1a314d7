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
  return text.normalize("NFKC").replace(/\p{Cf}/gu, "");
}

function keyOf(match: RegExpMatchArray): string {
  return (match[1] ?? "").toLowerCase().replaceAll(" ", "");
}

export function tokensOf(text: string): Token[] {
  return Array.from(text.matchAll(TOKEN), (match) => ({
    key: keyOf(match),
    start: match.index,
    end: match.index + match[0].length,
  }));
}

export function keysOf(text: string): string[] {
  return Array.from(text.matchAll(TOKEN), keyOf);
}

/** One phrase contains another exactly when its tokens do. */
export function phraseOf(keys: readonly string[]): string {
  return ` ${keys.join(" ")} `;
}
