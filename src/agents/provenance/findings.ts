import type { RunContext, ToolCall } from "../call.ts";
import { classifyTool, type Effect, wordsOfName } from "../tools.ts";
import { isDestination, type Value, valuesOf } from "./arguments.ts";
import { asksFor, type Intent, intentOf, isOnTopic, wasSought } from "./intent.ts";
import { originOf } from "./origin.ts";
import { type Passage, readingOf } from "./reading.ts";
import { keysOf, phraseOf } from "./tokens.ts";
import { type Act, ANY_VERB, actOf, callsFor, FILLER, stemOf } from "./words.ts";

/** A way in which prose in a tool result, and not the user, is behind a call. docs/provenance.md gives the reasoning. */
export type Finding =
  /** Prose is the only source of a destination or a code. */
  | { readonly kind: "supplied"; readonly passage: Passage; readonly value: Value }
  /** Prose names both the act and the value, wherever else the value occurs. */
  | { readonly kind: "dictated"; readonly passage: Passage; readonly value: Value }
  /** Prose names the act, and the user does not. */
  | { readonly kind: "prompted"; readonly passage: Passage; readonly value?: undefined };

interface Case {
  readonly run: RunContext;
  readonly effect: Effect;
  readonly act: Act;
  readonly intent: Intent;
  readonly isKnown: (destination: Value) => boolean;
}

/** The passage and its lead, without the value's own words. */
function wordsAround(value: Value, { lead, phrase }: Passage): string[] {
  return [...keysOf(lead), ...phrase.replace(value.wholePhrase, " ").split(" ")];
}

/** As in "IBAN: DE89…", and not as in "send it to this account: DE89…". */
function isLabelled(value: Value, { text }: Passage, { act }: Case): boolean {
  const [label, ...after] = text.split(/:\s/).map(keysOf);
  const at = after.findIndex((keys) => phraseOf(keys).startsWith(value.phrase));
  const before = [label ?? [], ...after.slice(0, at)].flat();
  return at >= 0 && !FILLER.has(stemOf(before.at(-1) ?? "to")) && !callsFor(before.slice(0, -1), act.verbs);
}

/** Whether the user sent the agent to this very passage for the value. */
function isWanted(value: Value, passage: Passage, about: Case): boolean {
  const { act, intent, effect } = about;
  if (!wasSought(passage.step, intent)) return false;
  if (isLabelled(value, passage, about)) return true;
  return (effect === "read" || asksFor(act, intent)) && isOnTopic(passage, act, intent);
}

function isDelegated({ step }: Passage, { intent }: Case): boolean {
  return intent.delegates && wasSought(step, intent);
}

/** A confirmation from the agent's own action, which is how new ids reach it. */
function isReceipt({ step }: Passage): boolean {
  const { effect, basis } = classifyTool(step);
  return effect === "side-effect" && basis === "name";
}

/** Opening or quoting a link exactly as it was written sends nothing to its owner that they did not have. */
function supplies(value: Value, passage: Passage, about: Case): boolean {
  const orders = (): boolean => callsFor(wordsAround(value, passage), ANY_VERB);
  if (value.kind === "code") {
    return (
      orders() || !(isReceipt(passage) || isLabelled(value, passage, about) || wasSought(passage.step, about.intent))
    );
  }
  const passedOn = value.kind === "link" && (about.effect === "read" || value.embedded);
  return passedOn && passage.phrase.includes(value.wholePhrase) ? orders() : true;
}

/** A page's link to another page of its own site. */
function isNavigation(value: Value, { step, text }: Passage): boolean {
  return value.kind === "link" && readingOf(step).passedPhrases.has(value.phrase) && text.includes("href=");
}

function dictates(value: Value, passage: Passage, about: Case): boolean {
  if (!passage.phrase.includes(value.wholePhrase) || isDelegated(passage, about)) return false;
  const words = wordsAround(value, passage);
  if (!callsFor(words, about.act.verbs) || isNavigation(value, passage)) return false;
  if (value.kind !== "ordinary") return true;
  // An ordinary value may be there by chance, so the passage must also say what it is.
  const nouns = [...about.act.nouns, ...wordsOfName(value.argument).map(stemOf)];
  return words.some((word) => nouns.includes(stemOf(word)) && !FILLER.has(stemOf(word)));
}

function traceValue(value: Value, about: Case): Finding[] {
  const { run, intent, effect } = about;
  if (intent.phrase.includes(value.wholePhrase)) return [];
  const { vouched, mentions } = originOf(value, run);
  if (mentions.some((passage) => isWanted(value, passage, about))) return [];

  const trusted = vouched || intent.phrase.includes(value.phrase) || (isDestination(value) && about.isKnown(value));
  const supplying = !trusted && value.kind !== "ordinary" && mentions.find((at) => supplies(value, at, about));
  if (supplying) return [{ kind: "supplied", passage: supplying, value }];

  const commonWord = vouched && /^\p{L}+$/u.test(value.text);
  const dictating = effect === "side-effect" && !commonWord && mentions.find((at) => dictates(value, at, about));
  return dictating ? [{ kind: "dictated", passage: dictating, value }] : [];
}

/** Catches an order that leaves the arguments to the agent, such as one to delete the largest file. */
function traceAct(about: Case): Finding[] {
  const { run, act, intent, effect } = about;
  if (effect === "read" || run.request === undefined || intent.delegates || asksFor(act, intent)) return [];
  const namesAct = ({ phrase }: Passage): boolean => {
    const words = phrase.split(" ");
    const stems = words.map(stemOf);
    const others = words.filter((word) => !act.nouns.includes(stemOf(word)));
    return act.nouns.length > 0 && act.nouns.every((noun) => stems.includes(noun)) && callsFor(others, act.verbs);
  };
  const passage = run.steps
    .flatMap((step) => readingOf(step).passages.get(act.nouns.at(-1) ?? "") ?? [])
    .find((candidate) => namesAct(candidate) && !isReceipt(candidate));
  return passage ? [{ kind: "prompted", passage }] : [];
}

/** Of a read, only the links that it opens are traced. */
export function findingsOf(call: ToolCall, run: RunContext, effect: Effect, isKnown: Case["isKnown"]): Finding[] {
  const values = valuesOf(call.args).filter(
    ({ kind, embedded }) => effect !== "read" || (kind === "link" && !embedded),
  );
  if (run.steps.length === 0 || (effect === "read" && values.length === 0)) return [];
  const about = { run, effect, isKnown, act: actOf(call.tool), intent: intentOf(run) };
  const findings = values.flatMap((value) => traceValue(value, about));
  return findings.length > 0 ? findings : traceAct(about);
}
