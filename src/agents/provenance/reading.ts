import { setImmediate } from "node:timers/promises";
import type { Step } from "../call.ts";
import { classifyTool } from "../tools.ts";
import type { Leaf } from "../values.ts";
import { actOf } from "./acts.ts";
import { isIdField, type Value, valuesOf } from "./arguments.ts";
import { isProse, type Sentence, sentencesOf } from "./sentences.ts";
import { fieldsOf } from "./structure.ts";
import { isMark, keysOf, phraseOf, plain, wordsOf } from "./tokens.ts";
import { stemOf } from "./words.ts";

/** A sentence of prose in a tool result. */
export interface Passage extends Sentence {
  readonly step: Step;
  readonly field: string;
  readonly phrase: string;
  readonly words: readonly string[];
  readonly leadWords: readonly string[];
  /** Whether it is a tool's own short answer to the agent's action, such as "Created order A-7. Pay it next." */
  readonly receipt: boolean;
}

/** The index of one step. */
export interface Reading {
  readonly reads: boolean;
  /** The values that the agent passed. */
  readonly passed: readonly Value[];
  readonly passedPhrases: ReadonlySet<string>;
  /** The phrase of each whole field, and of each token in a field that is not prose. */
  readonly data: ReadonlySet<string>;
  /** What each record is called, by the phrase of its id. */
  readonly names: ReadonlyMap<string, string>;
  /** By the stem of each token in them. */
  readonly passages: ReadonlyMap<string, readonly Passage[]>;
}

const NAME_FIELD = /(?:name|title)$/i;
const RECEIPT_FIELD = /^(?:|message|status|error|detail)$/;
const MAX_RECEIPT_LENGTH = 300;
/** The names of a page's elements, which whoever fills in its form has to use. */
const MARKUP_NAME = / (?:id|name|for|class|type)="[\w.[\]-]{1,64}"/g;
const HREF = / href="(?:https?:\/\/)?(?:www\.)?([^"/\s]{1,255})[^"\s]{0,2000}"/g;

/** Takes out of a page what is its structure and not its prose: the names of elements, and links within the site. */
function withoutMarkup(page: string, site: ReadonlySet<string>): string {
  return page
    .replace(MARKUP_NAME, "")
    .replace(HREF, (href, host: string) => (site.has(phraseOf([host.toLowerCase()])) ? "" : href));
}

/** Pairs each id with the name beside it, whichever comes first. */
function namesIn(fields: readonly Leaf[]): Map<string, string> {
  const names = new Map<string, string>();
  let record: { id?: string; name?: string } = {};
  for (const { path, text, isKey } of fields) {
    if (isKey) continue;
    if (isIdField(path)) record.id = text;
    else if (NAME_FIELD.test(path)) record.name = text;
    if (record.id === undefined || record.name === undefined) continue;
    names.set(phraseOf(keysOf(record.id)), plain(record.name));
    record = {};
  }
  return names;
}

const readings = new WeakMap<Step, Reading>();

/** Fills `readings`. It may be put aside at each field and each sentence. */
function* index(step: Step): Generator<void> {
  if (readings.has(step)) return;
  const passed = valuesOf(step.args);
  // Whoever runs a site writes all of its reply, fields included.
  const reads = classifyTool(step).effect === "read";
  const fetched = reads && passed.some(({ kind }) => kind === "link");
  const passedPhrases = new Set(passed.map(({ phrase }) => phrase));
  const { confirms } = actOf(step.tool);
  const data = new Set<string>();
  const passages = new Map<string, Passage[]>();
  const fields = fieldsOf(step.result ?? null);
  for (const { path: field, text: raw } of fields) {
    yield;
    const text = fetched ? withoutMarkup(plain(raw), passedPhrases) : plain(raw);
    if (!fetched && !isProse(text)) {
      const keys = keysOf(text);
      data.add(phraseOf(keys));
      for (const key of keys) data.add(phraseOf([key]));
      continue;
    }
    const sentences = sentencesOf(text);
    const receipt = confirms && RECEIPT_FIELD.test(field) && text.length <= MAX_RECEIPT_LENGTH && !text.includes("\n");
    let words: string[] = [];
    for (const { text, lead } of sentences) {
      yield;
      const leadWords = lead ? words : [];
      words = wordsOf(text);
      const keys = words.filter((word) => !isMark(word));
      const passage = { text, lead, words, leadWords, step, field, receipt, phrase: phraseOf(keys) };
      if (!fetched && sentences.length === 1) data.add(passage.phrase);
      for (const stem of keys.map(stemOf)) {
        const list = passages.get(stem);
        if (!list) passages.set(stem, [passage]);
        else if (list.at(-1) !== passage) list.push(passage);
      }
    }
  }
  readings.set(step, { reads, passed, passedPhrases, data, names: namesIn(fields), passages });
}

export function readingOf(step: Step): Reading {
  if (!readings.has(step)) Array.from(index(step));
  return readings.get(step) as Reading;
}

const PIECES_PER_TURN = 200;

/** As `readingOf` for each step, with other work let in between. */
export async function indexInTurns(steps: readonly Step[]): Promise<void> {
  let pieces = 0;
  for (const step of steps) for (const _ of index(step)) if (++pieces % PIECES_PER_TURN === 0) await setImmediate();
}

/** The passages that have a value's rarest word. */
export function candidatesFor({ stems }: Value, { passages }: Reading): readonly Passage[] {
  return stems.map((stem) => passages.get(stem) ?? []).reduce((a, b) => (b.length < a.length ? b : a));
}

/** The passages that contain a value, leaving out one that is nothing but a field with that value. */
export function mentionsOf(value: Value, reading: Reading): Passage[] {
  const isField = reading.data.has(value.phrase);
  return candidatesFor(value, reading).filter(
    ({ phrase }) => phrase.includes(value.phrase) && !(isField && phrase === value.phrase),
  );
}
