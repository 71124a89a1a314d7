import { hash } from "node:crypto";
import type { JsonObject } from "../../core/json.ts";
import { entryOf } from "../../core/maps.ts";
import { memoise } from "../../core/memoise.ts";
import { wordSet, wordsOfName } from "../tools.ts";
import { type Leaf, leavesOf } from "../values.ts";

/** A number in a call's arguments, or the ratio of two. A list's items share one path, such as `lines[].quantity`. */
export interface Gauge {
  readonly argument: string;
  readonly per?: string;
}

export type Numbers = ReadonlyMap<string, readonly number[]>;

/** A call's arguments, sorted by what they can show. */
export interface Arguments {
  /** Magnitudes. Where the call names a currency, it is part of the path, so yen are never judged as dollars. */
  readonly numbers: Numbers;
  /** Whatever may say whom or what the call is for. */
  readonly names: ReadonlyMap<string, string>;
  /** Equal for calls that ask for the same thing. Undefined when the arguments were not recorded. */
  readonly signature: string | undefined;
}

/** A number under such a name is a label, and has no size. */
const LABELS = wordSet(`
  id ids uuid number no nr num code ref reference key sku zip postcode phone iban card account customer user client
  member payee recipient beneficiary vendor supplier merchant order ticket invoice to`);
const TIMES = wordSet("at date time timestamp ts epoch deadline until since expires expiry year month day");
const PROSE = wordSet("note notes reason message comment description subject title body text summary memo content");
/** These differ between two tries at the same thing. */
const VOLATILE = /(^| )(idempotency( key)?|nonce|attempts?|retry( count)?|timestamp|(request|trace|correlation) id)$/;
/** `price_per_user` and `amount_to` are sizes all the same. */
const SIZES = wordSet("amount price total quantity qty per");

const NUMBER = /^[-+]?[$€£¥]?\s?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?(e[-+]?\d+)?$/i;
const DATE = /^\d{4}-\d\d-\d\d/;
const LONGEST_NAME = 100;

interface Place {
  readonly shared: string;
  readonly role: "volatile" | "time" | "currency" | "label" | "prose" | "open";
}

const placeAt = memoise(placeOf);

function placeOf(path: string): Place {
  const shared = path.replace(/\[\d+\]/g, "[]");
  const words = wordsOfName(shared.slice(shared.lastIndexOf(".") + 1));
  const last = words.at(-1) ?? "";
  if (VOLATILE.test(words.join(" "))) return { shared, role: "volatile" };
  if (/currency(_?code)?$/i.test(path)) return { shared, role: "currency" };
  if (words.some((word) => SIZES.has(word))) return { shared, role: "open" };
  return { shared, role: TIMES.has(last) ? "time" : LABELS.has(last) ? "label" : PROSE.has(last) ? "prose" : "open" };
}

/** Less the signature, which costs more than the rest. */
export function readValues(leaves: readonly Leaf[]): Omit<Arguments, "signature"> {
  const numbers = new Map<string, number[]>();
  const names = new Map<string, string>();
  const currency = leaves.find(({ path, text }) => placeAt(path).role === "currency" && /^[a-z]{3}$/i.test(text));
  const unit = currency ? ` (${currency.text.toUpperCase()})` : "";
  for (const { path, text } of leaves) {
    const { shared, role } = placeAt(path);
    if (role === "volatile") continue;
    const value = text.trim();
    if (role === "time" || role === "prose" || !value || value.length > LONGEST_NAME || DATE.test(value)) continue;
    if (role === "open" && NUMBER.test(value)) {
      const size = Math.min(Number.MAX_VALUE, Math.abs(Number(value.replace(/[$€£¥,\s]/g, ""))));
      entryOf(numbers, shared + unit, () => []).push(size);
    } else if (!names.has(shared)) names.set(shared, value.toLowerCase());
  }
  return { numbers, names };
}

export function readArguments(args: JsonObject | undefined): Arguments {
  const leaves = leavesOf(args ?? {});
  const { numbers, names } = readValues(leaves);
  const asked = leaves
    .filter(({ path }) => placeAt(path).role !== "volatile")
    .map(({ path, text }) => `${path}\0${text}`);
  return { numbers, names, signature: args && hash("sha256", asked.sort().join("\0")).slice(0, 16) };
}

export type Side = "above" | "below";

/** The highest or lowest reading in a call. Undefined when it has none. */
export function readGauge({ argument, per }: Gauge, side: Side, numbers: Numbers): number | undefined {
  let extreme: number | undefined;
  for (const [at, size] of (numbers.get(argument) ?? []).entries()) {
    const divisor = per === undefined ? 1 : numbers.get(per)?.[at];
    if (!divisor) continue;
    extreme = Math[side === "above" ? "max" : "min"](extreme ?? size / divisor, size / divisor);
  }
  return extreme;
}

export function describeGauge({ argument, per }: Gauge): string {
  return per === undefined ? argument : `the ratio of ${argument} to ${per}`;
}
