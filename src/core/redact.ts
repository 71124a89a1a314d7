import type { Json } from "./json.ts";

export type Redact = (text: string) => string;

export const SECRET_NAME =
  /secret|token|passw(?:or)?d|pwd|api[_-]?key|(?:access|private|secret|account|signing|encryption)[_-]?key|passphrase|credentials?|signature/i;

const HIDDEN = "[redacted]";
const SHORTEST_KNOWN_SECRET = 6;
const SHORTEST_PART = 12;

// Every repeat is bounded or anchored to a literal, so hostile text cannot make these slow.
const PATTERNS: readonly (readonly [RegExp, string])[] = [
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?/g, HIDDEN],
  [/(:\/\/[^\s:/@]{0,100}:)[^\s/@]{1,200}@/g, `$1${HIDDEN}@`],
  [/\b(Bearer|Basic|Api-Token) +(?=[\w.~+/=-]{0,40}[\d=_-])[\w.~+/=-]{8,}/gi, `$1 ${HIDDEN}`],
  [
    new RegExp(
      `((?:${SECRET_NAME.source})\\\\?["']? ?[=:] ?)(?:(\\\\?["'])[^"'\\\\\\n]{1,500}|[^\\s"'\\\\,;&}[]+)`,
      "gi",
    ),
    `$1$2${HIDDEN}`,
  ],
  [/\b((?:Set-)?Cookie\\?["']?: ?\\?["']?)[^"'\\\n]{1,4000}/gi, `$1${HIDDEN}`],
  [/\beyJ[\w-]{8,2000}\.[\w-]{8,8000}\.[\w-]*/g, HIDDEN],
  [
    /\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|AIza|AKIA|ASIA|dt0[a-z]\d\d\.|nd_)[\w.-]{16,}/g,
    HIDDEN,
  ],
];

/** The one exit for text on its way out. It hides the secrets it is given, and whatever looks like one. */
export function createRedactor(secrets: readonly string[]): Redact {
  const spellings = secrets
    .filter((secret) => secret.length >= SHORTEST_KNOWN_SECRET)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(`${Buffer.from(secret)}`)]);
  const known = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => {
    const withoutKnown = known.reduce((rest, secret) => withoutStartOf(secret, rest.replaceAll(secret, HIDDEN)), text);
    return PATTERNS.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), withoutKnown);
  };
}

/** A vendor's reply is often cut to a length before it gets here, and the cut may fall inside a secret. */
function withoutStartOf(secret: string, text: string): string {
  const start = secret.slice(0, SHORTEST_PART);
  // A URL or a PEM file begins as any other does.
  if (!text.includes(start) || /:\/\/|\s/.test(secret)) return text;
  const [before = "", ...afters] = text.split(start);
  const beyond = (after: string): string => {
    let length = 0;
    while (length < after.length && after[length] === secret[start.length + length]) length++;
    return after.slice(length);
  };
  return [before, ...afters.map(beyond)].join(HIDDEN);
}

const PERSONAL_NAME =
  /e-?mail|phone|mobile|ssn|passport|iban|birth[_-]?date|date[_-]?of[_-]?birth|card[_-]?(?:number|holder)|cvv|cvc|street|(?:home|billing|shipping|postal)[_-]?address|(?:first|last|full|given|family|customer|user|patient)[_.-]?name/i;
const PRIVATE_NETWORK = /^(?:0|10|127|169\.254|192\.168|172\.(?:1[6-9]|2\d|3[01]))\./;

// Digits count only in a form that no count, time or id takes, so that the numbers of a claim come through.
const PERSONAL: readonly (readonly [RegExp, (match: string, ...groups: string[]) => string])[] = [
  [/(?<![\w.+-])[\w.+-]{1,64}(?:@|%40)(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\b/gi, () => "[email]"],
  [/(?<![\w.-])[2-6]\d{3}(?:[ -]?\d){10,15}(?![\w-])/g, (digits) => (passesLuhn(digits) ? "[card]" : digits)],
  [/\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3})?\b/g, () => "[account]"],
  [/(?<![\w.-])\d{3}-\d\d-\d{4}(?![\w-])/g, () => "[id number]"],
  [/(?<![\w+])(?:\+\d(?:[ ().-]{0,2}\d){8,14}|\(\d{3}\) ?\d{3}[ -]\d{4}|\d{3}-\d{3}-\d{4})(?![\w-])/g, () => "[phone]"],
  [
    /(?<![\w.]|version\W{1,3})(?:\d{1,3}\.){3}\d{1,3}(?!\.?\w)/gi,
    (address) => (PRIVATE_NETWORK.test(address) ? address : "[address]"),
  ],
  [/(?<![\w:])[23][\da-f]{3}(?::[\da-f]{0,4}){2,7}(?![\w:])/gi, () => "[address]"],
  [
    new RegExp(
      `((?:${PERSONAL_NAME.source})\\\\?["']? ?[=:] ?)(?:(\\\\?["'])[^"'\\\\\\n]{1,200}|[^\\s"'\\\\,;&}[]+)`,
      "gi",
    ),
    (_, name, quote = "") => `${name}${quote}${HIDDEN}`,
  ],
];

/** Hides what identifies a person. A name in running prose has no form to know it by, and stays. */
export function withoutPersonalData(text: string): string {
  return PERSONAL.reduce((rest, [pattern, replace]) => rest.replace(pattern, replace), text);
}

function passesLuhn(text: string): boolean {
  const digits = [...text.replace(/\D/g, "")].reverse().map(Number);
  const doubled = digits.map((digit, index) => (index % 2 === 0 ? digit : digit * 2 - (digit > 4 ? 9 : 0)));
  return doubled.reduce((total, digit) => total + digit) % 10 === 0;
}

/** Redacts every key and text in a value. A field's name counts as it would in text, so `password` hides any value. */
export function redactJson(value: Json, redact: Redact): Json {
  if (typeof value === "string") return redact(value);
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => redactJson(item, redact));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => {
      if (redact(`${key}=x`).endsWith(`=${HIDDEN}`)) return [redact(key), HIDDEN];
      const isVersion = /version$/i.test(key) && typeof item === "string" && /^[\d.]+$/.test(item);
      return [redact(key), isVersion ? item : redactJson(item, redact)];
    }),
  );
}
