import { memoise } from "../core/memoise.ts";
import type { ToolCall } from "./call.ts";

export type Effect = "read" | "side-effect";

/** What the operator has said about a tool. */
export interface ToolDeclaration {
  readonly sideEffect?: boolean;
}

export interface ToolClass {
  readonly effect: Effect;
  /** What decided it. Anything but "declared" is a guess, for the operator to confirm. */
  readonly basis: "declared" | "annotation" | "name" | "description" | "doubt";
}

export function wordSet(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}

const READING = wordSet(`
  get list read search find lookup look query fetch retrieve view show describe inspect browse check count calculate
  compute think summarize summarise compare estimate preview grep glob ls cat stat diff`);

export const CHANGING = wordSet(`
  add append apply approve assign book buy cancel charge checkout clear close commit create delete deploy disable
  download drop edit enable exec execute forward grant insert install invite kill mark merge modify move pay post
  publish purchase purge push put refund remove rename replace reply reserve reset restart revoke run save schedule
  send set share submit terminate transfer update upload write`);

/** These run whatever they are given, so the verb before them says nothing. */
const INTERPRETERS = wordSet("sql shell bash graphql database db");
const CONJUNCTIONS = wordSet("and or then");

/** Splits snake_case, kebab-case, camelCase and prose alike. */
export function wordsOfName(name: string): string[] {
  return (
    name
      .replace(/([a-z\d])([A-Z])/g, "$1 $2")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? []
  );
}

export function verbOf(words: readonly string[]): string | undefined {
  return words.find((word) => READING.has(word) || CHANGING.has(word));
}

/** The first verb decides, so `get_refund` reads and `refund_check` does not. So does each verb after "and" or "or". */
function effectOfWords(words: readonly string[]): Effect | undefined {
  const verb = verbOf(words);
  if (verb === undefined) return undefined;
  const alsoActs = words.some((word, at) => CONJUNCTIONS.has(words[at - 1] ?? "") && !READING.has(word));
  const interprets = verb === "query" && words.some((word) => INTERPRETERS.has(word));
  return CHANGING.has(verb) || alsoActs || interprets ? "side-effect" : "read";
}

const effectOfName = memoise((name) => effectOfWords(wordsOfName(name)) ?? "");

/**
 * Whether a tool changes anything. A server's annotation cannot make a read of a tool whose name says otherwise.
 * A read that is given a URL can still carry data out, which the provenance check looks at separately.
 */
export function classifyTool(
  { tool, description = "", annotations }: Pick<ToolCall, "tool" | "description" | "annotations">,
  declared?: ToolDeclaration,
): ToolClass {
  if (declared?.sideEffect !== undefined) {
    return { effect: declared.sideEffect ? "side-effect" : "read", basis: "declared" };
  }
  const named = effectOfName(tool);
  if (named === "side-effect") return { effect: named, basis: "name" };
  if (annotations?.readOnlyHint !== undefined || annotations?.destructiveHint) {
    const reads = annotations.readOnlyHint && !annotations.destructiveHint;
    return { effect: reads ? "read" : "side-effect", basis: "annotation" };
  }
  if (named) return { effect: named, basis: "name" };
  const [opening = ""] = wordsOfName(description.slice(0, 40));
  const described = effectOfWords([opening, opening.replace(/s$/, ""), opening.replace(/es$/, "")]);
  return described ? { effect: described, basis: "description" } : { effect: "side-effect", basis: "doubt" };
}
