/** Stands where a text was erased. */
export const ERASED = "[erased]";

/** As it is, in a URL, and in JSON text, which may lie inside more JSON text. */
function spellingsOf(value: string): string[] {
  const quoted = (text: string): string => JSON.stringify(text).slice(1, -1);
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const forms = [value, value.toLowerCase(), value.toUpperCase()].flatMap((text) => [
    text.normalize("NFC"),
    text.normalize("NFD"),
  ]);
  return forms.flatMap((text) => {
    const inJson = [quoted(text), quoted(text).replace(/[^ -~]/g, escaped)];
    const inUrl = new URLSearchParams({ "": text }).toString().slice(1);
    return [text, ...inJson, ...inJson.map(quoted), inUrl, inUrl.replaceAll("+", "%20")];
  });
}

const BEFORE = String.raw`(?:^|[^a-z0-9]|\\[nrt]|\\u[0-9a-f]{4}|%[0-9a-f]{2})`;
const AFTER = "(?:$|[^a-z0-9])";

/**
 * Finds any of the values as a whole word, so that `cust-12` is not found in `cust-123`. Match it ignoring case.
 * JavaScript and RE2 read it alike.
 */
export function patternOf(values: readonly string[]): string {
  const spellings = new Map(values.flatMap(spellingsOf).map((text) => [text.toLowerCase(), text]));
  const literals = [...spellings.values()].map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return `${BEFORE}(?:${literals.join("|")})${AFTER}`;
}

export function mentionsAnyOf(values: readonly string[]): (text: string) => boolean {
  if (values.length === 0) return () => false;
  const pattern = new RegExp(patternOf(values), "i");
  return (text) => pattern.test(text);
}
