import type { Zone } from "luxon";
import { Refusal } from "../../core/errors.ts";
import { formatDuration } from "../../core/format.ts";
import { describeSubject, refOf, type SubjectRef, sameSubject } from "../../core/subject.ts";
import { DAY, HOUR, type Instant, MINUTE, toInstant, type Window } from "../../core/time.ts";
import type { Signal, SignalKind } from "../../detect/signal.ts";
import { analyse } from "../../investigate/analysis.ts";
import { isCredible } from "../../investigate/confidence.ts";
import { episodesOf } from "../../investigate/episodes.ts";
import { likelyTroubles } from "../../investigate/onset.ts";
import { takeSurvey } from "../../investigate/survey.ts";
import type { Source } from "../../sources/source.ts";
import type { Incident } from "../incident.ts";
import { describeMoment, readWhen, type When, zoneCalled } from "./when.ts";
import { listOf, readWho } from "./who.ts";

/** Trouble in a person's own words. */
export interface Complaint {
  readonly text: string;
  readonly timeZone: string;
  readonly environment?: string;
  readonly namespace?: string;
}

/** How a complaint was read. */
export interface Interpretation {
  readonly subjects: readonly [SubjectRef, ...SubjectRef[]];
  readonly onsetAt: Instant;
  /** The same in a sentence, with where the subjects and the time came from. */
  readonly text: string;
}

export interface Opened {
  readonly incident: Incident;
  readonly reading: Interpretation;
}

export interface Surroundings {
  readonly source: Source;
  readonly now: number;
  /** The end of the data that is complete. */
  readonly through: number;
  readonly bucketMs: number;
}

/** People notice late and round their times, so a move in the data this near is what they mean. */
const NEAR_MS = 15 * MINUTE;
const SEARCHED_MS = 3 * HOUR;
const LONGEST_AGO_MS = 90 * DAY;
const LONGEST_QUOTE = 300;

export async function interpret(complaint: Complaint, around: Surroundings): Promise<Interpretation> {
  const zone = zoneCalled(complaint.timeZone);
  const when = readWhen(complaint.text, around.now, zone);
  if (when && around.now - when.at > LONGEST_AGO_MS) {
    throw new Refusal("invalid", `"${when.said}" is more than ${formatDuration(LONGEST_AGO_MS)} ago.`);
  }
  const window = when
    ? { from: when.at - HOUR, to: Math.min(around.through, when.at + HOUR) }
    : { from: around.through - SEARCHED_MS, to: around.through };
  const known = await subjectsIn({ ...window, to: Math.min(around.now, window.to + HOUR) }, complaint, around, zone);
  const operations = async () =>
    (await around.source.series({ ...window, families: ["requests"], stepMs: HOUR })).items;
  const [first, ...others] = await readWho(complaint.text, known, operations);
  const subjects = [first ?? (await worstOf(known, window, when, around)), ...others] as const;
  const { onset, basis } = await onsetOf(subjects, window, when, around, zone);
  const who = subjects.map(describeSubject).join(", ") + (first ? "" : ", which stands out since it names nobody");
  return { subjects, onsetAt: toInstant(onset), text: `Read as ${who}, since ${describeMoment(onset, zone)}${basis}.` };
}

async function subjectsIn(
  window: Window,
  wanted: Complaint,
  { source }: Surroundings,
  zone: Zone,
): Promise<SubjectRef[]> {
  const { items } = await source.subjects(window);
  const known = items.filter(
    (one) =>
      one.environment === (wanted.environment ?? one.environment) &&
      one.namespace === (wanted.namespace ?? one.namespace),
  );
  if (known.length > 0) return known;
  const [from, to] = [window.from, window.to].map((at) => describeMoment(at, zone));
  throw new Refusal(
    "invalid",
    items.length > 0
      ? `Nothing runs in that environment and namespace. There is ${listOf(items)}.`
      : `There is no telemetry from ${from} to ${to}, so there is nothing to investigate.`,
  );
}

async function worstOf(
  known: readonly SubjectRef[],
  { from, to }: Window,
  when: When | undefined,
  { source }: Surroundings,
): Promise<SubjectRef> {
  const { candidates } = await analyse({ earliest: from, until: to, onset: when?.at }, source);
  const worst = candidates.find((one) => isCredible(one) && known.some((other) => sameSubject(one, other)));
  if (worst) return refOf(worst);
  throw new Refusal("invalid", `The report names no service, and none stands out. Name one of ${listOf(known)}.`);
}

async function onsetOf(
  subjects: readonly SubjectRef[],
  window: Window,
  when: When | undefined,
  { source, through, bucketMs }: Surroundings,
  zone: Zone,
): Promise<{ onset: number; basis: string }> {
  const survey = await takeSurvey(source, window, bucketMs, () => subjects);
  const troubles = likelyTroubles(survey, episodesOf(survey));
  const moved = when
    ? troubles.find(({ from }) => Math.abs(from - when.at) <= NEAR_MS)
    : (troubles.find(({ to }) => through - to <= NEAR_MS) ?? troubles[0]);
  if (!when) {
    if (moved) return { onset: moved.from, basis: ", when its data moved" };
    const onset = Math.max(
      through - NEAR_MS,
      ...survey.series.slice(0, 1).map(({ times }) => times[times.length >> 1] ?? 0),
    );
    return { onset, basis: ", by default: no time was given, and its data shows none" };
  }
  if (!moved || Math.abs(moved.from - when.at) < MINUTE) {
    return { onset: Math.min(moved?.from ?? when.at, through - bucketMs), basis: `, from "${when.said}"` };
  }
  return { onset: moved.from, basis: `, when its data moved; "${when.said}" is ${describeMoment(when.at, zone)}` };
}

function kindOf(text: string): SignalKind {
  if (/\b(?:slow|lag|latenc|hang|sluggish|time ?outs?|timing out)/i.test(text)) return "latency";
  return /\b(?:error|fail|broke|down\b|crash|5\d\d\b|5xx)/i.test(text) ? "errors" : "behaviour";
}

export function signalsOf(
  { text, actor, key }: { readonly text: string; readonly actor: string; readonly key: string },
  { subjects: [first, ...others], onsetAt, text: reading }: Interpretation,
): [Signal, ...Signal[]] {
  const line = text.replace(/\s+/g, " ");
  const quote = line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}…` : line;
  const common = { origin: "report", kind: kindOf(text), severity: "high", onsetAt } as const;
  return [
    { ...common, ...first, key, summary: `${actor} reported: "${quote}"`, report: { text, reading } },
    ...others.map((one, index) => ({
      ...common,
      ...one,
      key: `${key}/${index}`,
      summary: `The report also names ${one.subject}.`,
    })),
  ];
}
