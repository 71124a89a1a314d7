import { clip } from "../../core/clip.ts";
import { memoise } from "../../core/memoise.ts";
import { LIMITS } from "./limits.ts";
import { FACTS, type SpanFacts } from "./span-attributes.ts";

const QUERY_STRING = /(?<=\/[^\s?]*)\?[^\s/]\S*/g;

const ID_SHAPES = [
  /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/, // UUID
  /(?<=\/)\d+(?=[/\s]|$)/, // a path segment of digits
  /(?<=\/)[^/\s@]+(?:@|%40)[^/\s]+\.[a-z]{2,}/, // an email address in a path
  /(?<![.:]|\d-)\d{4,}(?![.]\d|-\d)/, // a long number that is no port, version or date
  /(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{8,}/, // hex
  /(?=(?:[a-z]*\d+(?!\d)){3})[a-z\d]{14,}/, // a token in which letters and digits keep alternating
];
const ID = new RegExp(`(?<![a-z\\d])(?:${ID_SHAPES.map((shape) => shape.source).join("|")})(?![a-z\\d])`, "gi");

/** Such as Base64Sha256Hmac512. */
const WORDS = /^[A-Za-z][a-z]{2,}\d{0,4}(?:[A-Z][a-z]{2,}\d{0,4})+$/;

/** Cut first, which bounds the patterns' work. */
export const maskIds = memoise((name) =>
  clip(
    clip(name, 2 * LIMITS.name)
      .replace(QUERY_STRING, "")
      .replace(ID, (id) => (WORDS.test(id) ? id : "{id}")),
    LIMITS.name,
  ),
);

/** By route and then method, which spares joining the two for each span. */
const namesOf = memoise((route) => memoise((method) => maskIds(`${method} ${route}`), 8));

export function operationName(spanName: string, facts: SpanFacts): string {
  const route = facts.text(FACTS.httpRoute);
  const method = route && facts.text(FACTS.httpMethod);
  if (method) return namesOf(route)(method);
  // An agent span is named after its tool or model, whose digits are no id.
  return (facts.isAgent ? clip(spanName, LIMITS.name) : maskIds(spanName)) || "unnamed";
}
