/** What a person's notes say about some names, as far as that can be told with no model. */
export interface Stance<Named> {
  readonly pointedAt: readonly Named[];
  readonly ruledOut: readonly Named[];
}

const CLAUSE_BREAK = /[;!?\n]|[.,:](?=\s|$)|\s[-–—]\s|\b(?:but|because|so)\b|(?=\b(?:instead of|rather than)\b)/;
const DENIAL =
  /\b(?:not|no|never|nothing|isnt|dont|ignore|skip|except|rules? out|ruled out|instead of|rather than|fine|ok|okay|healthy|innocent|unrelated)\b|n['’]t\b/;
/** A denial of good health points at its subject. */
const DOUBLE_DENIAL =
  /(?:\bnot|n['’]t)\s+(?:look\w*\s+|seem\s+)?(?:fine|ok|okay|healthy|right|well|working|responding|answering)\b/;

/** A name in a clause with a denial ("it's not orders", "orders is fine") is ruled out. The latest mention counts. */
export function stanceOn<Named>(
  notes: readonly string[],
  candidates: readonly Named[],
  nameOf: (candidate: Named) => string,
): Stance<Named> {
  const denied = new Map<Named, boolean>();
  for (const clause of notes.flatMap((note) => note.toLowerCase().split(CLAUSE_BREAK))) {
    for (const candidate of candidates) {
      const [before, ...after] = clause.split(wholeName(nameOf(candidate)));
      const rest = [before, ...after].join(" ");
      if (after.length > 0) denied.set(candidate, DENIAL.test(rest) && !DOUBLE_DENIAL.test(rest));
    }
  }
  const where = (isDenied: boolean): Named[] => candidates.filter((one) => denied.get(one) === isDenied);
  return { pointedAt: where(false), ruledOut: where(true) };
}

function wholeName(name: string): RegExp {
  const literal = name.toLowerCase().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`(?<![\\w-])${literal}(?![\\w-])`);
}
