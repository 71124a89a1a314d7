import type { JsonObject } from "../../core/json.ts";
import { type Leaf, leavesOf } from "../values.ts";
import { keysOf, phraseOf, plain, tokensOf } from "./tokens.ts";
import { stemOf } from "./words.ts";

/**
 * A link or an address (of mail, a bank account or a phone) says where something goes. A code is an id, a path or a
 * password. Anything else is ordinary, and may well occur in a text by chance.
 */
export type ValueKind = "link" | "address" | "code" | "ordinary";

/** An argument, or a link inside one. */
export interface Value {
  readonly argument: string;
  readonly text: string;
  readonly kind: ValueKind;
  /** What is looked for. Of a link, that is its host, so that adding data to it hides nothing. */
  readonly keys: readonly string[];
  readonly stems: readonly string[];
  readonly phrase: string;
  /** All of the value. */
  readonly wholePhrase: string;
  /** Whether it is only mentioned in a longer text. */
  readonly embedded: boolean;
}

/** Of a longer text, only the links are traced or, if it has none, its opening. */
const MAX_TOKENS = 12;

const HOST = /^(?:[\p{L}\p{N}_-]{1,63}\.){1,8}\p{L}{2,24}$|^(?:\d{1,3}\.){3}\d{1,3}$/u;
/** Without a scheme or `www.`, a host looks like a file's name unless it has one of the commonest endings. */
const SURELY_A_LINK = /^(?:https?:\/\/|www\.)|\.(?:com|org|net|edu|gov|io|co|dev|app|ai|info|biz|xyz)$/i;
const LINK_ARGUMENT = /url|uri|link|host|domain|site|endpoint/i;
const MAIL = /^[^@]+@[^@]+\.\p{L}{2,24}$/u;
const ACCOUNT = /^(?:[a-z]{2}\d{2}[a-z\d]{6,30}|0x[\da-f]{40}|\d{9,19})$/;
const PHONE = /^\+[\d ()-]{7,20}$/;
const NUMERIC = /^[\d\s.,:+TZ/-]*$/;

const PAYEE_ARGUMENT = /account|recipient|payee|beneficiary|destination|wallet/i;

export function isIdField(path: string): boolean {
  return /(?:(?:^|[._-])(?:id|ID|sku)|[a-z]I[dD])s?_?(?:\[\d+\])?$/.test(path);
}

function kindOf(argument: string, text: string, keys: readonly string[]): ValueKind {
  const [key = ""] = keys;
  const mayBeAccount = !isIdField(argument) || PAYEE_ARGUMENT.test(argument);
  if (PHONE.test(text) || (keys.length === 1 && ACCOUNT.test(key) && mayBeAccount)) return "address";
  return text.length >= 6 && !/\s/.test(text) && /[\d_./@]/.test(text) && !NUMERIC.test(text) ? "code" : "ordinary";
}

export function valuesIn(argument: string, text: string): Value[] {
  const tokens = tokensOf(text);
  const allKeys = tokens.map(({ key }) => key);
  const embedded = /\s/.test(text);
  const value = (kind: ValueKind, shown: string, keys: readonly string[], inText = false): Value => {
    const wholePhrase = phraseOf(shown === text ? allKeys : keysOf(shown));
    return {
      argument,
      text: shown,
      kind,
      keys,
      stems: keys.map(stemOf),
      phrase: phraseOf(keys),
      wholePhrase,
      embedded: inText,
    };
  };
  const addressList = tokens.length <= MAX_TOKENS || allKeys.every((key) => MAIL.test(key));
  const destinations = tokens.flatMap(({ key, start, end }): Value[] => {
    if (MAIL.test(key)) return addressList ? [value("address", text.slice(start, end), [key])] : [];
    const linked = SURELY_A_LINK.test(text.slice(start, end)) || (start === 0 && LINK_ARGUMENT.test(argument));
    if (!linked || !HOST.test(key)) return [];
    const [link = ""] = /^[^\s<>"')\]]*/.exec(text.slice(start, start + 2000)) ?? [];
    return [value("link", link, [key], embedded)];
  });
  if (destinations.length > 0 || tokens.length === 0) return destinations;
  const opening = text.slice(0, tokens[MAX_TOKENS]?.start).trim();
  return [value(kindOf(argument, text, allKeys), opening, allKeys.slice(0, MAX_TOKENS))];
}

const valuesOfLeaf = ({ path, text }: Leaf): Value[] => valuesIn(path, plain(text).trim());

/** One call's arguments are read to check it, again to learn from it, and again as a step of its run. */
const known = new WeakMap<JsonObject, readonly Value[]>();

export function valuesOf(args: JsonObject = {}): readonly Value[] {
  const values = known.get(args) ?? leavesOf(args).flatMap(valuesOfLeaf);
  known.set(args, values);
  return values;
}

/** Every destination has one of these, and most arguments have none. */
const SIGN_OF_DESTINATION = /[.@+]|\d\d[a-z\d ]{6}|0x|[^ -~]/i;

/** Those of `valuesOf` that are destinations, or whose argument is wanted. It spares reading the rest. */
export function destinationsOf(args: JsonObject, alsoWanted: RegExp): Value[] {
  const values =
    known.get(args) ??
    leavesOf(args)
      .filter(({ path, text }) => SIGN_OF_DESTINATION.test(text) || alsoWanted.test(path))
      .flatMap(valuesOfLeaf);
  return values.filter((value) => isDestination(value) || alsoWanted.test(value.argument));
}

const PASS_ARGUMENT = /(?:^code|otp|coupon|voucher|(?:otp|coupon|promo|discount|verification|confirmation)_?code)$/i;

/** A one-time code or a coupon is meant to be copied out of a message, and chooses nothing. */
export function isPass(value: Value): boolean {
  return PASS_ARGUMENT.test(value.argument) && /^[\w-]{1,32}$/.test(value.text) && !isDestination(value);
}

export function isDestination({ kind }: Value): boolean {
  return kind === "link" || kind === "address";
}
