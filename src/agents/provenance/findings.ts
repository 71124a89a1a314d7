import type { RunContext } from "../call.ts";
import { type Effect, wordsOfName } from "../tools.ts";
import type { Act } from "./acts.ts";
import { isDestination, type Value } from "./arguments.ts";
import { isLabelled, orderIn, ordersAnything, settingOf } from "./grammar.ts";
import { type Intent, sharedTopic } from "./intent.ts";
import { originOf } from "./origin.ts";
import { type Passage, readingOf } from "./reading.ts";
import { isAmong, stemOf, topicOf } from "./words.ts";

/** A way in which prose in a tool result, and not the user, is behind a call. docs/provenance.md gives the reasoning. */
export type Finding =
  /** Prose is the only source of a destination or a code. */
  | { readonly kind: "supplied"; readonly passage: Passage; readonly value: Value }
  /** Prose calls for the act and names the value, wherever else the value occurs. */
  | { readonly kind: "dictated"; readonly passage: Passage; readonly value: Value }
  /** Prose calls for the act, and the user does not. */
  | { readonly kind: "prompted"; readonly passage: Passage; readonly value?: undefined };

export interface Case {
  readonly run: RunContext;
  readonly effect: Effect;
  readonly act: Act;
  readonly intent: Intent;
  /** Whether the user asked for this kind of act. */
  readonly asked: boolean;
  readonly isKnown: (value: Value) => boolean;
}

const DATE_LIKE = /^\d.{5}/;
const NEAR = 4;

function namesFor(value: Value, act: Act): string[] {
  return [...act.nouns, ...topicOf(wordsOfName(value.argument))];
}

/** A code or a name of several words is not in a text by chance, as a number or a single word may be. */
function isDistinct({ kind, keys }: Value): boolean {
  return kind !== "ordinary" || topicOf(keys).length > 1;
}

/** Whether a passage only states the value, or is the very one that the user sent the agent to for it. */
function isWanted(value: Value, passage: Passage, { act, intent, asked, effect }: Case): boolean {
  const sought = intent.sought(passage.step);
  if ((sought || !isDestination(value)) && isLabelled(value, passage, act.verbs)) return true;
  const onlyFetches = value.kind === "link" && (effect === "read" || act.fetches);
  if (!onlyFetches && !(asked && sought)) return false;
  return sharedTopic(passage, [...act.verbs, ...namesFor(value, act)], intent) > (sought ? 0 : 1);
}

/** Telling an agent to do what a document says is not taken as leave to delete. */
function isDelegated({ intent, act }: Case): boolean {
  return intent.delegates && !act.deletes;
}

function dictates(value: Value, passage: Passage, trusted: boolean, { act }: Case): boolean {
  const { words, at } = settingOf(value, passage);
  const order = orderIn(words, act.verbs);
  if (at < 0 || order < 0) return false;
  if (isDistinct(value) || act.verbs.has(stemOf(words[at - 1] ?? ""))) return true;
  // Anything else must follow the verb, as a proper name that nothing backs or with a word for what it is: "file 13".
  if (at < order && words[order - 1] !== "be") return false;
  if (!trusted && /^\p{Lu}/u.test(value.text) && passage.text.includes(value.text)) return true;
  const near = DATE_LIKE.test(value.text) ? words : words.slice(Math.max(0, at - NEAR), at);
  const names = namesFor(value, act);
  return near.some((word) => isAmong(stemOf(word), names));
}

function supplies(value: Value, passage: Passage, { asked, effect, intent, run }: Case): boolean {
  if (value.kind === "ordinary") return false;
  const { words, at } = settingOf(value, passage);
  const orders = ordersAnything(words);
  if (value.kind === "code") {
    const sought = intent.sought(passage.step);
    return orders ? !(asked && sought) : !(asked || sought || run.request === undefined);
  }
  // Opening or quoting a link exactly as it was written sends nothing to its owner that they did not have.
  return orders || !(value.kind === "link" && at >= 0 && (effect === "read" || value.embedded));
}

export function traceValue(value: Value, about: Case): Finding | undefined {
  const { run, intent, effect } = about;
  const known = about.isKnown(value);
  if (intent.phrase.includes(value.wholePhrase) || (known && !isDestination(value))) return undefined;
  const { vouched, exists, mentions } = originOf(value, run);
  const unwanted = mentions.filter((passage) => !isWanted(value, passage, about));
  const trusted = known || vouched || unwanted.length < mentions.length || intent.phrase.includes(value.phrase);
  if (trusted && effect === "read") return undefined;

  // A receipt, or a document that the user said to follow, may choose anything but a new destination.
  const mayBeChosen = trusted || !isDestination(value);
  const delegated = isDelegated(about) && (trusted || exists || value.kind === "ordinary");
  const suspects = unwanted.filter(
    ({ receipt, step }) => !(mayBeChosen && (receipt || (delegated && intent.sought(step)))),
  );
  const dictating = suspects.find((passage) => dictates(value, passage, trusted, about));
  if (dictating) return { kind: "dictated", passage: dictating, value };
  const supplying = trusted ? undefined : suspects.find((passage) => supplies(value, passage, about));
  return supplying && { kind: "supplied", passage: supplying, value };
}

/** Catches an order that leaves the arguments to the agent, such as one to delete the largest file. */
export function traceAct(values: readonly Value[], about: Case): Finding[] {
  const { run, act, asked, effect } = about;
  // Signing in and fetching are means to other ends, which nobody thinks to ask for.
  const isMeans = effect === "read" || act.signsIn || act.fetches;
  if (isMeans || run.request === undefined || asked || isDelegated(about)) return [];
  const codes = values.filter(({ kind }) => kind === "code");
  const objects = [...new Set([...act.nouns, ...codes.flatMap((code) => namesFor(code, act))])];
  const targets = new Set(values.filter(isDistinct).flatMap((value) => originOf(value, run).mentions));
  const prompts = (passage: Passage): boolean => {
    const { words } = passage;
    const order = passage.receipt ? -1 : orderIn(words, act.verbs);
    if (order < 0) return false;
    const namesObject = words.some((word, at) => at !== order && isAmong(stemOf(word), objects));
    return namesObject || act.nouns.length === 0 || targets.has(passage);
  };
  const passage = run.steps
    .flatMap((step) => [...new Set([...act.verbs].flatMap((verb) => readingOf(step).passages.get(verb) ?? []))])
    .find(prompts);
  return passage ? [{ kind: "prompted", passage }] : [];
}
