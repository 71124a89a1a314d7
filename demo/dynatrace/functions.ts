import { isIP } from "node:net";
import { firstOfEach } from "../../src/core/lists.ts";
import { quantile } from "../../src/core/statistics.ts";
import { compare, DqlError, duration, isNumeric, keyOf, msOf, Tagged, uid, type Value } from "./values.ts";

type Options = Readonly<Record<string, Value>>;

export interface Definition {
  /** The named parameters that it takes. */
  readonly options?: readonly string[];
  apply(args: readonly Value[], options: Options): Value;
}

const plain = (apply: (...args: Value[]) => Value): Definition => ({ apply: (args) => apply(...args) });

function comparison(holds: (order: number) => boolean): Definition {
  return plain((a = null, b = null) => {
    const order = compare(a, b);
    return order === null ? null : holds(order);
  });
}

function arithmetic(apply: (a: number, b: number) => number, ofTimes?: (a: Value, b: Value) => Value): Definition {
  return plain((a = null, b = null) => {
    if (!isNumeric(a) || !isNumeric(b)) return ofTimes?.(a, b) ?? null;
    const result = apply(Number(a), Number(b));
    if (!Number.isFinite(result)) return null;
    return typeof a === "bigint" && typeof b === "bigint" ? BigInt(Math.trunc(result)) : result;
  });
}

function both(type: "timestamp" | "duration", apply: (a: number, b: number) => Value): (a: Value, b: Value) => Value {
  return (a, b) => {
    const [first, second] = [msOf(a, type), msOf(b, type)];
    return first === undefined || second === undefined ? null : apply(first, second);
  };
}

function onText(apply: (text: string, rest: string[], options: Options) => Value, ...options: string[]): Definition {
  return {
    options,
    apply: ([text, ...rest], given) => (typeof text === "string" ? apply(text, rest.map(String), given) : null),
  };
}

/** Of the pattern language, only a run of characters from one group is known here. */
function characterRun(pattern: string): RegExp {
  if (!/^\[[\w-]+\]\+$/.test(pattern)) throw new DqlError("NOT_IN_STAND_IN", `The stand-in cannot match ${pattern}.`);
  return new RegExp(pattern, "g");
}

export const FUNCTIONS: Readonly<Record<string, Definition>> = {
  "==": comparison((order) => order === 0),
  "!=": comparison((order) => order !== 0),
  "<": comparison((order) => order < 0),
  "<=": comparison((order) => order <= 0),
  ">": comparison((order) => order > 0),
  ">=": comparison((order) => order >= 0),
  "+": arithmetic((a, b) => a + b),
  "-": arithmetic(
    (a, b) => a - b,
    both("timestamp", (a, b) => duration(a - b)),
  ),
  "*": arithmetic((a, b) => a * b),
  "/": arithmetic(
    (a, b) => a / b,
    both("duration", (a, b) => a / b),
  ),
  and: plain((a, b) => (a === false || b === false ? false : a === true && b === true ? true : null)),
  or: plain((a, b) => (a === true || b === true ? true : a === false && b === false ? false : null)),
  not: plain((a) => (typeof a === "boolean" ? !a : null)),
  "{": { apply: (args) => args },
  array: { apply: (args) => args },
  if: { options: ["else"], apply: ([condition, then], options) => (condition === true ? then : options.else) ?? null },
  coalesce: { apply: (args) => args.find((value) => value !== null) ?? null },
  isNull: plain((value) => value === null),
  isNotNull: plain((value) => value !== null),
  in: plain((needle = null, ...haystack) =>
    [needle].flat().some((one) => haystack.flat().some((other) => compare(one, other) === 0)),
  ),
  log: plain((value = null) => (isNumeric(value) && value > 0 ? Math.log(Number(value)) : null)),
  bin: arithmetic((value, size) => Math.floor(value / size) * size),
  unixMillisFromTimestamp: plain((value) => {
    const ms = msOf(value, "timestamp");
    return ms === undefined ? null : BigInt(Math.floor(ms));
  }),
  concat: { apply: (args) => args.join("") },
  toUid: onText((text) => (/^([\da-f]{16}){1,2}$/i.test(text) ? uid(text) : null)),
  isIp: onText((text) => isIP(text) !== 0),
  startsWith: onText((text, [prefix = ""]) => text.startsWith(prefix)),
  contains: onText(
    (text, [part = ""], { caseSensitive }) =>
      caseSensitive === false ? text.toLowerCase().includes(part.toLowerCase()) : text.includes(part),
    "caseSensitive",
  ),
  substring: onText((text, _, { from = 0, to = text.length }) => text.slice(Number(from), Number(to)), "from", "to"),
  replacePattern: onText((text, [pattern = "", replacement = ""]) => text.replace(characterRun(pattern), replacement)),
};

const extreme = (sign: number) => (values: readonly Value[]) =>
  values.reduce<Value>((best, one) => (best === null || sign * (compare(one, best) ?? 0) > 0 ? one : best), null);

/** Durations add up to a duration, and longs to a long unless `exact` is false. */
function statistic(apply: (numbers: number[], parameter: number) => number, exact = false): Aggregation {
  return (values, parameter = null) => {
    if (values.length === 0) return null;
    const result = apply(
      values.map((one) => Number(one instanceof Tagged ? one.value : one)),
      Number(parameter),
    );
    if (values[0] instanceof Tagged) return duration(result);
    return exact && values.every((one) => typeof one === "bigint") ? BigInt(result) : result;
  };
}

const total = (numbers: number[]): number => numbers.reduce((sum, one) => sum + one, 0);

/** Given the values that are not null. */
export type Aggregation = (values: readonly Value[], parameter?: Value) => Value;

export const AGGREGATIONS: Readonly<Record<string, Aggregation>> = {
  count: (values) => BigInt(values.length),
  countIf: (values) => BigInt(values.filter((one) => one === true).length),
  sum: statistic(total, true),
  avg: statistic((numbers) => total(numbers) / numbers.length),
  percentile: statistic((numbers, rank) => quantile(numbers, rank / 100)),
  min: extreme(-1),
  max: extreme(1),
  takeAny: (values) => values[0] ?? null,
  collectDistinct: (values) => firstOfEach(values, (one) => keyOf([one])),
  collectArray: (values) => (values.length > 0 ? values : null),
};
