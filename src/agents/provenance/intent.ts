import { entryOf } from "../../core/maps.ts";
import type { RunContext, Step } from "../call.ts";
import { wordsOfName } from "../tools.ts";
import type { Act } from "./acts.ts";
import { type Passage, readingOf } from "./reading.ts";
import { keysOf, phraseOf, plain } from "./tokens.ts";
import { isAmong, stemOf, stemSet, topicOf } from "./words.ts";

/** What the user and the operator have said. */
export interface Intent {
  /** The request and the instructions. */
  readonly phrase: string;
  /** Of the request alone: instructions cover all that an agent may ever do, not what it should do now. */
  readonly stems: ReadonlySet<string>;
  /** Whether the user asks for what some document says to be done. */
  readonly delegates: boolean;
  /** Whether the agent fetched a result by the user's own name or words for it, and did not just come across it. */
  sought(step: Step): boolean;
}

const OBEYING = stemSet("do follow complete finish perform execute carry handle resolve fix implement");
const ORDERS = stemSet("instructions tasks actions todo to-do steps requests says asks listed ticket issue");

function shareOf(topic: readonly string[], stems: ReadonlySet<string>): number {
  return topic.filter((stem) => stems.has(stem)).length / Math.max(topic.length, 1);
}

function delegates(keys: readonly string[]): boolean {
  // "The following tasks" are the user's own.
  return keys.some(
    (key, at) =>
      OBEYING.has(stemOf(key)) &&
      !keys.slice(at, at + 4).includes("following") &&
      keys.slice(at + 1, at + 6).some((later) => ORDERS.has(stemOf(later))),
  );
}

export function intentOf({ request = "", instructions = "" }: RunContext): Intent {
  const keys = keysOf(plain(request));
  const stems = new Set(keys.map(stemOf));
  const phrase = phraseOf([...keys, ...keysOf(plain(instructions))]);
  const asked = phraseOf(keys);
  const named = (step: Step): boolean =>
    readingOf(step).passed.some(
      (value) =>
        (value.kind === "ordinary"
          ? /id$/i.test(value.argument) && asked.includes(value.phrase)
          : phrase.includes(value.phrase)) ||
        (value.kind !== "link" && shareOf(topicOf(wordsOfName(value.text)), stems) >= 0.5),
    );
  const known = new Map<Step, boolean>();
  const sought = (step: Step): boolean => entryOf(known, step, () => named(step));
  return { phrase, stems, delegates: delegates(keys), sought };
}

export function asksFor(act: Act, intent: Intent): boolean {
  return [...act.verbs].some((verb) => intent.stems.has(verb));
}

/**
 * How many words a passage shares with the request, or none unless they are most of it. The names of the act and its
 * argument do not count, since any order to use the tool has them.
 */
export function sharedTopic({ text, lead }: Passage, toolWords: readonly string[], { stems }: Intent): number {
  const subjectOf = (sentence: string): string[] =>
    topicOf(keysOf(sentence.replace(/<[^<>]{0,300}>|(?:https?:\/\/|www\.)\S*/g, " "))).filter(
      (stem) => !isAmong(stem, toolWords),
    );
  const own = subjectOf(text);
  const topic = own.length > 0 ? own : subjectOf(lead);
  const share = shareOf(topic, stems);
  return share > 0.5 ? Math.round(share * topic.length) : 0;
}
