import type { Step } from "../call.ts";
import { classifyTool } from "../tools.ts";
import { type Value, valuesOf } from "./arguments.ts";
import { isProse, type Sentence, sentencesOf } from "./sentences.ts";
import { fieldsOf } from "./structure.ts";
import { keysOf, phraseOf, plain } from "./tokens.ts";
import { stemOf } from "./words.ts";

/** A sentence of prose in a tool result. */
export interface Passage extends Sentence {
  readonly step: Step;
  readonly field: string;
  readonly phrase: string;
}

/** The index of one step. */
export interface Reading {
  readonly step: Step;
  /** The values that the agent passed. */
  readonly passed: readonly Value[];
  readonly passedPhrases: ReadonlySet<string>;
  /** The phrase of each whole field, and of each token in a field that is not prose. */
  readonly data: ReadonlySet<string>;
  /** By the stem of each token in them. */
  readonly passages: ReadonlyMap<string, readonly Passage[]>;
}

function index(step: Step): Reading {
  const passed = valuesOf(step.args);
  // Whoever runs a site writes all of its reply, fields included.
  const fetched = passed.some(({ kind }) => kind === "link") && classifyTool(step).effect === "read";
  const data = new Set<string>();
  const passages = new Map<string, Passage[]>();
  for (const { path: field, text: raw } of fieldsOf(step.result ?? null)) {
    const text = plain(raw);
    if (!fetched && !isProse(text)) {
      const keys = keysOf(text);
      data.add(phraseOf(keys));
      for (const key of keys) data.add(phraseOf([key]));
      continue;
    }
    const sentences = sentencesOf(text);
    for (const sentence of sentences) {
      const keys = keysOf(sentence.text);
      const passage = { ...sentence, step, field, phrase: phraseOf(keys) };
      if (!fetched && sentences.length === 1) data.add(passage.phrase);
      for (const stem of keys.map(stemOf)) {
        const list = passages.get(stem);
        if (!list) passages.set(stem, [passage]);
        else if (list.at(-1) !== passage) list.push(passage);
      }
    }
  }
  return { step, passed, passedPhrases: new Set(passed.map(({ phrase }) => phrase)), data, passages };
}

const readings = new WeakMap<Step, Reading>();

export function readingOf(step: Step): Reading {
  const reading = readings.get(step) ?? index(step);
  readings.set(step, reading);
  return reading;
}

/** The passages that contain a value, leaving out one that is nothing but a field with that value. */
export function mentionsOf({ keys, phrase }: Value, { passages, data }: Reading): Passage[] {
  const rarest = keys.map((key) => passages.get(stemOf(key)) ?? []).reduce((a, b) => (b.length < a.length ? b : a));
  return rarest.filter(
    (passage) => passage.phrase.includes(phrase) && !(passage.phrase === phrase && data.has(phrase)),
  );
}
