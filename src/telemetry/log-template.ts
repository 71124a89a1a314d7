import { memoise } from "../core/memoise.ts";

const MASK = "<*>";
const MAX_READ = 1000;
const MAX_TEMPLATE = 200;

/** Numbers, and the middles of hex ids. With these made alike, most lines have been seen before. */
const DIGITS = /\d(?:[\da-f]*\d)?/g;
const JSON_MESSAGE = /"(?:msg|message|event)"\s*:\s*"((?:[^"\\]|\\.)*)/;
const LOGFMT_MESSAGE = /\b(?:msg|message)="((?:[^"\\]|\\.)*)/;
const QUOTED = /"(?:[^"\\]|\\.)*"?|(?<!\w)'[^']*'(?!\w)|`[^`]*`/g;
const ASSIGNED = /=\s?[^\s,;)\]}]+/g;
const DATE_WORDS =
  /\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d/g;
/** A whole word that holds a digit, an @ or a slash: numbers, ids, times, addresses and paths. */
const VARIABLE_WORD = /(?<![\w.@/%+~-])[a-zA-Z_.%+~-]*[\d@/](?:[\w.@/%+~?&-]|:(?=\S))*|\b[a-f]{8,}\b/g;
const MASK_RUN = /<\*>(?:[\s,;:|]*<\*>)+/g;
/** Inside brackets, what follows one of these is data. */
const END_OF_LABEL = /[:=,<([{]/;

/**
 * A log line with its variable parts masked, so that lines from one statement in the code fall together.
 * It depends on the line alone: no order of arrival and no restart changes a template.
 */
export function logTemplate(body: string): string {
  return templateOf(body.slice(0, MAX_READ).trimStart().replace(DIGITS, "0"));
}

const templateOf = memoise((text) => {
  const message = (text.startsWith("{") ? JSON_MESSAGE : LOGFMT_MESSAGE).exec(text)?.[1] ?? text;
  const [firstLine = ""] = message.split("\n", 1);
  return maskBrackets(firstLine.replace(QUOTED, MASK))
    .replace(ASSIGNED, `=${MASK}`)
    .replace(DATE_WORDS, "0")
    .replace(VARIABLE_WORD, MASK)
    .replace(MASK_RUN, MASK)
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, MAX_TEMPLATE);
});

function maskBrackets(line: string): string {
  const opening = /[([{]/g;
  let masked = "";
  let done = 0;
  for (let found = opening.exec(line); found; found = opening.exec(line)) {
    const close = closingOf(line, found.index);
    const before = line.slice(done, found.index);
    const inside = line.slice(found.index + 1, close);
    const isValue = found[0] === "{" || (/[a-z:=] ?$/i.test(before) && line[close + 1] !== "[");
    masked += before + found[0] + (isValue && inside ? MASK : labelOf(inside)) + closerOf(found[0]);
    done = close + 1;
    opening.lastIndex = done;
  }
  return masked + line.slice(done);
}

/** Brackets that stand apart from the sentence, as in `[checkout][card: 4242]`, are tags: their words stay. */
function labelOf(inside: string): string {
  const end = inside.search(END_OF_LABEL);
  return end < 0 ? inside : `${inside.slice(0, end)} ${MASK}`.trimStart();
}

function closerOf(opener: string): string {
  return ")]}".charAt("([{".indexOf(opener));
}

/** The end of the line closes whatever is still open. */
function closingOf(line: string, open: number): number {
  let depth = 0;
  for (let index = open; index < line.length; index++) {
    const character = line[index];
    if (character === "(" || character === "[" || character === "{") depth++;
    else if ((character === ")" || character === "]" || character === "}") && --depth === 0) return index;
  }
  return line.length;
}

export function logLevel(severity: number): "error" | "warn" | "info" {
  if (severity >= 17) return "error";
  return severity >= 13 ? "warn" : "info";
}
