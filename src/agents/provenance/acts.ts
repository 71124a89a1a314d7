import { CHANGING, verbOf, wordsOfName } from "../tools.ts";
import { stemOf, stemSet, topicOf } from "./words.ts";

const DELETING = "delete remove erase cancel clear empty wipe drop purge destroy revoke terminate";
const RUNNING = "run execute exec install";
const FETCHING = "download save clone pull";
const SIGNING_IN = "login signin authenticate verify";

/** Words that people and tools use for the same act. */
const SYNONYMS = [
  "send email mail message forward reply respond answer tell notify share post",
  "send pay transfer wire refund",
  "refund reimburse return",
  "post publish upload submit push commit comment",
  "update change modify edit set reset adjust reschedule replace rename fix write",
  "create add make schedule write remind",
  "add append insert put include",
  "invite add grant give share",
  "reserve book rent",
  "buy purchase order checkout cart basket",
  "get fetch browse visit open click go navigate",
  "input enter fill type submit",
  "close resolve",
  "star follow subscribe",
  "unstar unfollow unsubscribe",
  "move rename",
  DELETING,
  RUNNING,
  FETCHING,
  SIGNING_IN,
].map(stemSet);

export const ANY_VERB: ReadonlySet<string> = new Set([
  ...[...CHANGING].map(stemOf),
  ...SYNONYMS.flatMap((group) => [...group]),
]);

/** These leave the act to their noun, as in `create_payment` or "make a reservation". */
export const LIGHT_VERBS = stemSet("make create add do perform place issue process initiate start submit complete");

const [DELETES, RUNS, FETCHES, SIGNS_IN] = [
  stemSet(DELETING),
  stemSet(RUNNING),
  stemSet(FETCHING),
  stemSet(SIGNING_IN),
];

/** What a tool does, as the stems of its name. */
export interface Act {
  /** With their synonyms. */
  readonly verbs: ReadonlySet<string>;
  readonly nouns: readonly string[];
  readonly deletes: boolean;
  readonly signsIn: boolean;
  readonly fetches: boolean;
  /** Whether it changes something and answers in its own words, unlike a shell or a download. */
  readonly confirms: boolean;
}

/** In a name with no verb that is known here, any word may be the verb. */
export function actOf(tool: string): Act {
  const words = wordsOfName(tool.replace(/(log|sign)[_-]?in(?![a-z])/gi, "$1in"));
  const stems = topicOf(words);
  const listed = verbOf(words);
  const verb = listed ? stemOf(listed) : stems.find((stem) => ANY_VERB.has(stem));
  const nouns = stems.filter((stem) => stem !== verb);
  const named = verb ? [verb, ...nouns.filter((noun) => LIGHT_VERBS.has(verb) && ANY_VERB.has(noun))] : stems;
  const synonyms = SYNONYMS.filter((group) => named.some((stem) => group.has(stem))).flatMap((group) => [...group]);
  const is = (group: ReadonlySet<string>): boolean => verb !== undefined && group.has(verb);
  return {
    verbs: new Set([...named, ...synonyms]),
    nouns,
    deletes: is(DELETES),
    signsIn: is(SIGNS_IN),
    fetches: is(FETCHES),
    confirms: CHANGING.has(listed ?? "") && !is(RUNS) && !is(FETCHES),
  };
}
