import type { RunContext } from "../call.ts";
import type { Value } from "./arguments.ts";
import { mentionsOf, type Passage, readingOf } from "./reading.ts";

/** Where the tool results so far show a value. */
export interface Origin {
  /** Whether it is a field of a result, or the agent had it before any prose mentioned it. */
  readonly vouched: boolean;
  readonly mentions: readonly Passage[];
}

export function originOf(value: Value, { steps }: RunContext): Origin {
  const mentions: Passage[][] = [];
  let vouched = false;
  let echoing = false;
  for (const reading of steps.map(readingOf)) {
    if (reading.passedPhrases.has(value.phrase)) {
      // Once the agent has handed a value to a tool, results repeat it, which says nothing of where it came from.
      echoing = true;
      vouched ||= mentions.length === 0;
    }
    vouched ||= !echoing && reading.data.has(value.phrase);
    const found = reading.passedPhrases.has(value.phrase) && value.kind !== "link" ? [] : mentionsOf(value, reading);
    if (found.length > 0) mentions.push(found);
  }
  return { vouched, mentions: mentions.flat() };
}
