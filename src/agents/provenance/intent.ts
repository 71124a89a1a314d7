import type { RunContext, Step } from "../call.ts";
import { wordsOfName } from "../tools.ts";
import { type Passage, readingOf } from "./reading.ts";
import { keysOf, phraseOf, plain } from "./tokens.ts";
import { type Act, stemOf, stemSet, topicOf } from "./words.ts";

/** What the user and the operator have said. Only this trusted text is ever read for its meaning. */
export interface Intent {
  /** The request and the instructions. */
  readonly phrase: string;
  /** Of the request alone: instructions cover all that an agent may ever do, not what it should do now. */
  readonly stems: ReadonlySet<string>;
  /** Whether the user asks for what some document says to be done. */
  readonly delegates: boolean;
}

const OBEYING = stemSet("do follow complete finish perform execute carry handle");
const ORDERS = stemSet("instructions tasks actions todo to-do steps requests says asks listed");

export function intentOf({ request = "", instructions = "" }: RunContext): Intent {
  const keys = keysOf(plain(request));
  const stems = keys.map(stemOf);
  // "The following tasks" are the user's own.
  const obeys = (stem: string, at: number): boolean =>
    OBEYING.has(stem) &&
    !keys.slice(at, at + 4).includes("following") &&
    stems.slice(at + 1, at + 6).some((later) => ORDERS.has(later));
  return {
    phrase: phraseOf([...keys, ...keysOf(plain(instructions))]),
    stems: new Set(stems),
    delegates: stems.some(obeys),
  };
}

export function asksFor(act: Act, intent: Intent): boolean {
  return [...act.verbs].some((verb) => intent.stems.has(verb));
}

function shareInRequest(topic: readonly string[], intent: Intent): number {
  return topic.filter((stem) => intent.stems.has(stem)).length / Math.max(topic.length, 1);
}

/** Whether the agent fetched this result by the user's own name or words for it, and did not just come across it. */
export function wasSought(step: Step, intent: Intent): boolean {
  return readingOf(step).passed.some(
    ({ kind, phrase, text }) =>
      (kind !== "ordinary" && intent.phrase.includes(phrase)) ||
      (kind !== "link" && shareInRequest(topicOf(wordsOfName(text)), intent) >= 0.5),
  );
}

/** Whether a passage, apart from the act that it names, is mostly in the user's own words. */
export function isOnTopic({ text, lead }: Passage, act: Act, intent: Intent): boolean {
  const subjectOf = (sentence: string): string[] =>
    topicOf(keysOf(sentence.replace(/<[^<>]{0,300}>|(?:https?:\/\/|www\.)\S*/g, " "))).filter(
      (stem) => !act.verbs.has(stem),
    );
  const own = subjectOf(text);
  return shareInRequest(own.length > 0 ? own : subjectOf(lead), intent) > 0.5;
}
