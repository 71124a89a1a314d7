import { DAY, HOUR, MINUTE, SECOND } from "../../core/time.ts";

/** Which end of a move a number stands for. */
export type Role = "before" | "after" | "change";

export interface Amount {
  /** As written, or as measured. */
  readonly raw: number;
  /** Missing for a plain number, and for a unit that converts to no other. */
  readonly unit?: Unit;
  readonly role?: Role;
}

/** A number in a sentence. */
export interface Quantity extends Amount {
  readonly written: string;
  /** How far from `raw` the truth may be, given how it was rounded. */
  readonly slack: number;
}

interface Unit {
  readonly dimension: "time" | "share" | "bytes" | "factor" | "rate";
  readonly scale: number;
}

const UNITS = new Map(
  (
    [
      ["time", 1e-6, "ns nanoseconds"],
      ["time", 1e-3, "us µs microseconds"],
      ["time", 1, "ms millisecond milliseconds"],
      ["time", SECOND, "s sec secs second seconds"],
      ["time", MINUTE, "m min mins minute minutes"],
      ["time", HOUR, "h hour hours"],
      ["time", DAY, "d day days"],
      ["share", 1, "ratio"],
      ["share", 0.01, "% percent"],
      ["factor", 1, "x × times fold"],
      ["rate", 1, "/s rps req/s"],
      ["bytes", 1, "by bytes"],
      ...["k", "m", "g", "t"].flatMap((prefix, index) => [
        ["bytes", 1000 ** (index + 1), `${prefix}b`] as const,
        ["bytes", 1024 ** (index + 1), `${prefix}ib ${prefix}iby`] as const,
      ]),
    ] as const
  ).flatMap(([dimension, scale, names]) =>
    names.split(" ").map((name): [string, Unit] => [name, { dimension, scale }]),
  ),
);

export function unitCalled(name: string): Unit | undefined {
  return UNITS.get(name.toLowerCase());
}

const SPELLED = new Map([
  ..."two three four five six seven eight nine ten eleven twelve"
    .split(" ")
    .map((word, index) => [word, `${index + 2}`] as const),
  ..."twenty thirty forty fifty sixty seventy eighty ninety hundred"
    .split(" ")
    .map((word, index) => [word, `${(index + 2) * 10}`] as const),
  ...Object.entries({ zero: "0", dozen: "12", thousand: "1000", million: "1000000", billion: "1000000000" }),
  ...Object.entries({ twice: "2 times", doubled: "2 times", tripled: "3 times", quadrupled: "4 times" }),
  ...Object.entries({ halved: "0.5 times", half: "50%" }),
]);

/** Numbers that are spelled out become digits, so that they are checked like any other. */
export function inDigits(text: string): string {
  return text.replace(/\b([a-z]+?)(s|fold)?\b/gi, (word, stem: string, ending?: string) => {
    const digits = SPELLED.get(stem.toLowerCase());
    return digits ? `${digits}${ending === "fold" ? " times" : ""}` : word;
  });
}

const NUMBER = String.raw`(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+`;
const QUANTITY = new RegExp(
  String.raw`(?:\b(from|to|now|by) +)?(?:(about|around|roughly|nearly|almost|approximately|~) *)?-?(?<![\w.])(${NUMBER})(?![\d]|\.\d)` +
    String.raw`(?:([ -]?)([a-zµ%×]*\/[a-z]+|[%×]|(?!(?:to|from|now)\b)[a-zµ]+\b(?!\/))(?: (\d+) (s|min|h)\b)?( (?:a|per|for) )?)?`,
  "gi",
);
const ROLES: Readonly<Record<string, Role>> = { from: "before", to: "after", now: "after", by: "change" };
/** Rounding by a careful writer, and by one who says "about". */
const LEEWAY = { exact: 0.01, hedged: 0.1 };

/** The numbers in a text, and what is left of it without them. */
export function quantitiesIn(text: string): { quantities: Quantity[]; rest: string } {
  const quantities: Quantity[] = [];
  const rest = text.replace(QUANTITY, (match, cue, hedge, digits: string, space, word = "", minor, minorWord, per) => {
    // "By" is bytes, and "by" is not.
    const known = word === "by" ? undefined : unitCalled(word);
    // "5xx" and "3rd" are words.
    if (word && !known && !space && !word.includes("/")) return match;
    // "3 times a second" counts something, and multiplies nothing.
    const unit = per && known?.dimension === "factor" ? undefined : known;
    const fraction = minor && unit ? (unitCalled(minorWord)?.scale ?? 0) / unit.scale : 0;
    const raw = Number(digits.replaceAll(",", "")) + Number(minor ?? 0) * fraction;
    const lastDigit = fraction || 10 ** -(digits.split(".")[1]?.length ?? 0);
    const slack = Math.max(lastDigit / 2, raw * (hedge ? LEEWAY.hedged : LEEWAY.exact));
    const written = `${digits}${known ? `${space}${word}` : ""}${fraction ? ` ${minor} ${minorWord}` : ""}`;
    quantities.push({ written, raw, unit, slack, role: ROLES[cue?.toLowerCase()] });
    return ` ${known ? "" : word} ${minor && !fraction ? `${minor} ` : ""}`;
  });
  return { quantities, rest };
}

export function agrees(said: Quantity, fact: Amount): boolean {
  if (said.unit && said.unit.dimension !== fact.unit?.dimension) return false;
  const value = said.unit && fact.unit ? (fact.raw * fact.unit.scale) / said.unit.scale : fact.raw;
  return Math.abs(Math.abs(value) - said.raw) <= said.slack * (1 + 1e-9);
}
