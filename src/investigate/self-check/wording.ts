import type { SubjectRef } from "../../core/subject.ts";
import { DAY, MINUTE, SECOND, toMs } from "../../core/time.ts";
import type { Shift } from "../diagnosis.ts";
import type { Facts } from "./facts.ts";
import { agrees, inDigits, type Quantity, quantitiesIn } from "./quantities.ts";

export type Direction = "rose" | "fell" | "held steady";

/** What a sentence asserts in its own words, leaving out the names and lines that it takes from its evidence. */
export interface Wording {
  readonly quantities: readonly Quantity[];
  readonly directions: readonly Direction[];
  /** Quotations, times, versions and ids that the evidence does not hold. */
  readonly invented: readonly string[];
  readonly own: string;
}

const MOVES = {
  rose: "rose|rises?|risen|rising|increas\\w+|grew|grow[ns]?|growing|climb\\w*|jump\\w*|spik\\w+|surg\\w+|soar\\w*|doubled|tripled|quadrupled|higher|elevated|slower|up (?:from|to|by)|(?:is|went|are) up",
  fell: "fell|falls?|fallen|falling|decreas\\w+|drop(?:ped|s|ping)?|declin\\w+|shr[aiu]nk\\w*|plung\\w+|halved|lower|faster|down (?:from|to|by)",
  "held steady": "steady|stable|flat|unchanged|unaffected|normal|healthy|fine|stayed|remain(?:s|ed)",
};
const DIRECTION = new RegExp(
  String.raw`(\b(?:not|never|no|without)\s+(?:\w+\s+)?|n['’]t\s+)?\b(?:(${MOVES.rose})|(${MOVES.fell})|(${MOVES["held steady"]}))\b`,
  "gi",
);
/** Letters, a path or an address. A bare number stays in the sentence, to be checked. */
const NAME = /:|[a-z]{2}|[/_]|\d\.\d+\.\d/i;
const QUOTATION = /"([^"]+)"|“([^”]+)”|`([^`]+)`/g;
/** Where a quotation was cut or redacted. */
const OMISSION = /…|\.\.\.|\[[a-z ]+\]/;
const TIME = /(?<![\w.:])(\d{4}-\d\d-\d\d[T ])?(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?(?:Z\b)?(?!\d)/g;
/** A level that moved by less than this share held steady. */
const STEADY = 0.2;

function plain(text: string): string {
  return text.toLowerCase().replace(/\s+/g, " ");
}

export function wholeName(name: string): RegExp {
  return new RegExp(`(?<![\\w-])${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?![\\w-])`, "gi");
}

export function subjectsNamed(text: string, subjects: readonly SubjectRef[]): SubjectRef[] {
  let rest = text;
  return subjects
    .toSorted((a, b) => b.subject.length - a.subject.length)
    .filter(({ subject }) => {
      const named = rest;
      rest = rest.replace(wholeName(subject), " ");
      return rest !== named;
    });
}

export function readWording(text: string, facts: readonly Facts[]): Wording {
  const held = [...new Set(facts.flatMap((one) => one.texts))].map(plain);
  const isHeld = (piece: string): boolean => held.some((one) => one.includes(plain(piece).trim()));
  const invented: string[] = [];

  const isQuoted = (line: string): boolean => line.split(OMISSION).every(isHeld);
  const unquoted = withoutLines(text, isQuoted).replace(QUOTATION, (whole) => {
    if (!isQuoted(whole.slice(1, -1))) invented.push("a quotation");
    return /[a-z]/i.test(whole) ? " " : whole.slice(1, -1);
  });
  const names = [...new Set(facts.flatMap((one) => one.names))]
    .filter((name) => plain(unquoted).includes(plain(name)) && NAME.test(name) && !isUnit(name))
    .sort((a, b) => b.length - a.length);
  const own = names.reduce((rest, name) => rest.replace(wholeName(name), " "), unquoted);

  const times = facts.flatMap((one) => one.times);
  const timeless = own.replace(TIME, (whole, date, hours, minutes, seconds) => {
    const ofDay = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds ?? 0)) * SECOND;
    const isThen = (time: number): boolean =>
      Math.abs((date ? time - toMs(date.slice(0, 10)) : time % DAY) - ofDay) < (seconds ? SECOND : MINUTE);
    if (!times.some(isThen)) invented.push(whole);
    return " ";
  });
  const { quantities, rest } = quantitiesIn(inDigits(timeless));
  for (const token of rest.match(/[\w.-]*\d[\w.-]*\w|[\w.-]*\d/g) ?? []) {
    const found =
      token.startsWith("ev-") || held.some((one) => wholeName(token).test(one) || one === `${plain(token)}ms`);
    if (!found) invented.push(token);
  }
  return { quantities, directions: directionsIn(own), invented, own };
}

/** A quoted line may itself hold quotation marks, so each ends at the furthest mark that the evidence bears out. */
function withoutLines(text: string, isQuoted: (line: string) => boolean): string {
  const [opening = "", ...pieces] = text.split('"');
  const lineTo = (end: number): string => pieces.slice(0, end).join('"');
  const end = pieces.findLastIndex((_, index) => /[a-z]/i.test(lineTo(index)) && isQuoted(lineTo(index)));
  return end < 0 ? text : `${opening} ${withoutLines(pieces.slice(end).join('"'), isQuoted)}`;
}

/** A unit's name must stay in the sentence, or its number would lose its meaning. */
function isUnit(text: string): boolean {
  return quantitiesIn(`1 ${text}`).quantities[0]?.unit !== undefined && !text.includes(" ");
}

function directionsIn(text: string): Direction[] {
  return [...text.matchAll(DIRECTION)].flatMap(([, denial, rose, fell]): Direction | [] => {
    if (rose || fell) return denial ? "held steady" : rose ? "rose" : "fell";
    return denial ? [] : "held steady";
  });
}

export function goes({ before, after }: Shift, direction: Direction): boolean {
  if (direction === "held steady")
    return Math.abs(after - before) <= STEADY * Math.max(Math.abs(before), Math.abs(after));
  return direction === "rose" ? after > before : after < before;
}

/** In "from 12 ms to 340 ms", each number must be its own end of the move. */
export function supports({ amounts, shift }: Facts, said: Quantity): boolean {
  return amounts.some((fact) => (!said.role || !shift || said.role === fact.role) && agrees(said, fact));
}
