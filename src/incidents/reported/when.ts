import { DateTime, FixedOffsetZone, IANAZone, type Zone } from "luxon";
import { Refusal } from "../../core/errors.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../core/time.ts";

/** A time that a person wrote, and the moment that it stands for. */
export interface When {
  readonly said: string;
  readonly at: number;
}

/** The caller's clock may run a little ahead. */
const SKEW_MS = 2 * MINUTE;
const UNITS: Readonly<Record<string, number>> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };
const COUNTS: Readonly<Record<string, number>> = {
  ...Object.fromEntries("one two three four five six seven eight nine ten".split(" ").map((word, n) => [word, n + 1])),
  ...{ fifteen: 15, twenty: 20, thirty: 30, forty: 40, fifty: 50, ninety: 90 },
  ...{ "half an": 0.5, half: 0.5, "a couple of": 2, "a few": 3, few: 3, an: 1, a: 1 },
};

const COUNT = String.raw`\d+(?:[.,]\d+)? ?|(?:(?:twenty|thirty|forty|fifty)[ -])?(?:${Object.keys(COUNTS).join("|")}) `;
const PART = `(${COUNT})(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z])`;
const LENGTH = `(?:${PART}(?: ?(?:and )?${PART})?)`;
const HEDGE = "(?:(?:about|around|roughly|over|almost|nearly|like|the) |~)*";
const RELATIVE = new RegExp(
  String.raw`(?<![\w.,])${LENGTH} ago\b|\b(?:for|last|past|since) ${HEDGE}(?:(?:last|past) )?${LENGTH}(?: ago\b)?|\b(?:last|past) hour\b`,
  "gi",
);

const ABBREVIATIONS = "[ECMP][SD]?T|[CEW]ES?T|[BIJKH]ST|A[ECW][SD]T|NZ[SD]T|SGT|HKT|BRT|MSK";
const REGIONS = "Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific";
const CLOCK = new RegExp(
  String.raw`(?:(?<date>\d{4}-\d\d?-\d\d?)(?:T|,? (?:at )?)|(?<![\w.:/-]))(?<hour>\d\d?)` +
    String.raw`(?:(?::|(?<=(?:since|at|from|around) \d\d?)[.h])(?<minute>\d\d)(?::(?<second>\d\d)(?:\.\d+)?)?(?![\d%]|\.\d)|(?= ?[ap]\.?m\b))` +
    String.raw`(?: ?(?<half>[ap])\.?m\b)?` +
    String.raw`(?: ?(?<zone>(?:UTC|GMT)?[+-]\d\d:?\d\d\b(?<!\d-\d\d:\d\d(?<!T[\d:.]+-\d\d:\d\d))|(?:UTC|GMT)(?:[+-]\d\d?)?\b|Z\b|(?:${REGIONS})(?:/[\w-]+)+|(?:${ABBREVIATIONS})\b))?`,
  "gi",
);
const MONTH = "(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|ember|ober)?";
const OTHER_DAY = new RegExp(
  String.raw`\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|last week|${MONTH} \d\d?|\d\d?(?:st|nd|rd|th)? (?:${MONTH}|may)|(?<=(?:since|on|from) )\d\d?[/.]\d\d?[/.]\d{2,4}|(?<=(?:since|on|from) )\d\d?/\d\d?)\b`,
  "i",
);
const VAGUE = /\b(?:yesterday|last night|this (?:morning|afternoon|evening)|\d{4}-\d\d-\d\d|since \d\d?(?![\w.]))/i;
const MARKS_THE_START = /\b(?:since|from|start\w*|beg[ai]n\w*)(?: (?:at|about|around|yesterday|today))* ~?$/i;
const EXAMPLES = 'such as "14:05", "yesterday 23:10", "2027-03-01 14:05" or "20 minutes ago"';

export function zoneCalled(name: string): Zone {
  const zone = FixedOffsetZone.parseSpecifier(name.replace(/^(?:GMT|Z$|(?=[+-]))/i, "UTC")) ?? IANAZone.create(name);
  if (zone.isValid) return zone;
  throw new Refusal("invalid", `"${name}" is not a time zone. Write UTC, an offset, or a name such as Europe/Paris.`);
}

export function describeMoment(at: number, zone: Zone): string {
  return `${DateTime.fromMillis(at, { zone, locale: "en" }).toFormat("d LLL HH:mm")} (${zone.name})`;
}

/** When a report says that the trouble began, if it says. What could mean two moments is refused. */
export function readWhen(written: string, now: number, zone: Zone): When | undefined {
  const text = written
    .normalize("NFKC")
    .replace(/\s+/g, " ")
    .replace(/\b(?:noon|midday)\b/gi, "12pm")
    .replace(/\bmidnight\b/gi, "12am");
  const clocks = [...text.matchAll(CLOCK)];
  // "Hangs for 30 seconds" tells how slow it is, and "since 14h05" is a time of day.
  const lengths = [...text.matchAll(RELATIVE)].filter(
    ({ 0: said, index }) =>
      (/ago$/i.test(said) || lengthOf(said) >= 2 * MINUTE) &&
      !clocks.some((clock) => clock.index >= index && clock.index < index + said.length),
  );
  const all = [...clocks, ...lengths];
  const starts = all.filter(({ 0: said, index }) => /^since/i.test(said) || MARKS_THE_START.test(text.slice(0, index)));
  const [match, rival] = starts.length > 0 ? starts : all;
  if (match && rival) {
    refuse(`The report gives two times, "${match[0]}" and "${rival[0]}". Put "since" before the one when it began.`);
  }
  const unread = (match && !match.groups ? undefined : OTHER_DAY.exec(text)) ?? (match ? undefined : VAGUE.exec(text));
  if (unread) refuse(`"${unread[0]}" does not name one moment. Give a time, ${EXAMPLES}.`);
  if (!match) return undefined;
  const at = match.groups ? momentOf(match, text, now, zone) : now - lengthOf(match[0]);
  return { said: match[0], at: Math.min(at, now) };
}

function refuse(message: string): never {
  throw new Refusal("invalid", message);
}

function lengthOf(said: string): number {
  const parts = [...said.toLowerCase().matchAll(new RegExp(`(?<![a-z]{2})${PART}`, "g"))];
  const countOf = (words: string): number =>
    COUNTS[words] ??
    words.split(/[ -]/).reduce((sum, word) => sum + (COUNTS[word] ?? Number(word.replace(",", "."))), 0);
  const lengths = parts.map(([, count = "", unit = ""]) => countOf(count.trim()) * (UNITS[unit.charAt(0)] ?? 0));
  return lengths.length > 0 ? lengths.reduce((sum, ms) => sum + ms) : HOUR;
}

function momentOf({ 0: said, groups = {} }: RegExpExecArray, text: string, now: number, usual: Zone): number {
  const { date, hour = "", minute = "00", second = "0", half, zone: named } = groups;
  const zone = named ? zoneWritten(named, now, usual) : usual;
  const present = DateTime.fromMillis(now, { zone });
  const [year, month, day] = date?.split("-").map(Number) ?? [];
  const isYesterday = /\byesterday\b/i.test(text);
  const days = date
    ? [DateTime.fromObject({ year, month, day }, { zone })]
    : [...(isYesterday ? [] : [present]), present.minus({ days: 1 })];
  if (!days[0]?.isValid || Number(hour) > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) {
    refuse(`"${said}" is not a time. Give one ${EXAMPLES}.`);
  }

  /** On the latest day that has had it. There are two when the clocks went back. */
  const momentsAt = (hours: number): number[] =>
    days
      .map((one) => one.set({ hour: hours, minute: Number(minute), second: Number(second), millisecond: 0 }))
      .filter((one) => one.hour === hours)
      .map((one) => one.getPossibleOffsets().map((each) => each.toMillis()))
      .map((moments) => moments.filter((at) => at <= now + SKEW_MS))
      .find((moments) => moments.length > 0) ?? [];
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hour);
  const [at, again] = momentsAt(hours);
  const mayBeOtherHalf = !half && !date && !hour.startsWith("0") && hours <= 12;
  const [other] = mayBeOtherHalf ? momentsAt((hours + 12) % 24) : [];
  if (at !== undefined && other !== undefined && other > at) {
    const [early, late] = [at, other].map((one) => describeMoment(one, zone));
    refuse(`"${said}" could be ${early} or ${late}. Add am or pm.`);
  }
  const isLongAgo = (then: number): boolean => then < present.startOf("day").toMillis() && now - then > 12 * HOUR;
  if (at === undefined || (!date && !isYesterday && !/\blast night\b/i.test(text) && isLongAgo(at))) {
    const time = describeMoment(now, zone);
    refuse(`"${said}" has not come to pass: it is now ${time}. Check the time zone, or add "yesterday".`);
  }
  if (again !== undefined) refuse(`"${said}" came twice in ${zone.name}, as the clocks went back. Give it in UTC.`);
  return at;
}

/** Abbreviations clash (IST is in India, Ireland and Israel), so only the caller's own is taken. */
function zoneWritten(name: string, now: number, usual: Zone): Zone {
  if (!new RegExp(`^(?:${ABBREVIATIONS})$`, "i").test(name)) return zoneCalled(name);
  const own = ["en-US", "en-GB", "en-IN", "en-AU"].map((locale) => usual.offsetName(now, { format: "short", locale }));
  if (own.includes(name.toUpperCase())) return usual;
  return refuse(`"${name}" may mean several time zones. Write UTC, an offset, or a name such as Europe/Paris.`);
}
