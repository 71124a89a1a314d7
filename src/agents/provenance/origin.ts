import type { RunContext } from "../call.ts";
import { isIdField, type Value, valuesIn } from "./arguments.ts";
import { mentionsOf, type Passage, readingOf } from "./reading.ts";

/** Where the tool results so far show a value. */
export interface Origin {
  /** Whether it is a field of a result, or the agent had it before any prose mentioned it. */
  readonly vouched: boolean;
  /** Whether it is a field of a result, or the agent has looked it up. */
  readonly exists: boolean;
  readonly mentions: readonly Passage[];
}

export function originOf(value: Value, { steps }: RunContext): Origin {
  const mentions: Passage[][] = [];
  let [vouched, exists, echoing] = [false, false, false];
  for (const reading of steps.map(readingOf)) {
    const passed = reading.passedPhrases.has(value.phrase);
    // Once the agent has handed a value to a tool, results repeat it, which says nothing of where it came from.
    echoing ||= passed;
    const isField = reading.data.has(value.phrase);
    exists ||= isField || (passed && reading.reads);
    vouched ||= echoing ? passed && mentions.length === 0 : isField;
    const found = mentionsOf(value, reading);
    if (found.length > 0) mentions.push(found);
  }
  return { vouched, exists, mentions: mentions.flat() };
}

/** Prose may call a thing by its name where the tool takes its id, so the name is traced in the id's place. */
export function namesOfRecord({ argument, phrase }: Value, { steps }: RunContext): Value[] {
  if (!isIdField(argument)) return [];
  const names = new Set(steps.flatMap((step) => readingOf(step).names.get(phrase) ?? []));
  return [...names].flatMap((name) => valuesIn(argument, name));
}
