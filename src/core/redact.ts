export type Redact = (text: string) => string;

export const SECRET_NAME =
  /secret|token|passw(?:or)?d|pwd|api[_-]?key|access[_-]?key|private[_-]?key|credential|signature/i;

const HIDDEN = "[redacted]";
const SHORTEST_KNOWN_SECRET = 6;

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
  [/\beyJ[\w-]{8,2000}\.[\w-]{8,8000}\.[\w-]*/g, HIDDEN],
  [
    /\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|AIza|AKIA|ASIA|dt0[a-z]\d\d\.|nd_)[\w.-]{16,}/g,
    HIDDEN,
  ],
];

/** The one exit for text on its way out. It hides the secrets it is given, and whatever looks like one. */
export function createRedactor(secrets: readonly string[]): Redact {
  const known = secrets.filter((secret) => secret.length >= SHORTEST_KNOWN_SECRET).sort((a, b) => b.length - a.length);
  return (text) => {
    const withoutKnown = known.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
    return PATTERNS.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), withoutKnown);
  };
}
