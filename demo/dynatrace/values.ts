import type { Json } from "../../src/core/json.ts";

/** DQL's values. A long is a bigint and a double a number, since Grail treats the two differently. */
export type Value = null | boolean | number | bigint | string | Tagged | readonly Value[] | Row;

export interface Row {
  readonly [field: string]: Value | undefined;
}

/** A timestamp or a duration in milliseconds, or a uid in hex. */
export class Tagged {
  readonly type: "timestamp" | "duration" | "uid";
  readonly value: number | string;

  constructor(type: Tagged["type"], value: number | string) {
    this.type = type;
    this.value = value;
  }
}

export const timestamp = (ms: number): Tagged => new Tagged("timestamp", ms);
export const duration = (ms: number): Tagged => new Tagged("duration", ms);
export const uid = (hex: string): Tagged => new Tagged("uid", hex.toLowerCase());

/** What Grail answers with 400. */
export class DqlError extends Error {
  readonly type: string;

  constructor(type: string, message: string) {
    super(message);
    this.type = type;
  }
}

export function isNumeric(value: Value): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

export function msOf(value: Value | undefined, type: "timestamp" | "duration"): number | undefined {
  return value instanceof Tagged && value.type === type ? Number(value.value) : undefined;
}

/** Null for values of different types, which DQL does not convert. */
export function compare(a: Value, b: Value): number | null {
  if (a instanceof Tagged && b instanceof Tagged) return a.type === b.type ? compare(a.value, b.value) : null;
  if (a === null || b === null || typeof a === "object" || typeof b === "object") return null;
  if (typeof a !== typeof b && !(isNumeric(a) && isNumeric(b))) return null;
  return a < b ? -1 : a > b ? 1 : 0;
}

/** As the query API writes it: longs and durations are strings, and times have nine digits. */
export function toJson(value: Value | undefined): Json {
  if (typeof value === "bigint") return String(value);
  if (value === undefined || value === null || typeof value !== "object") return value ?? null;
  if (Array.isArray(value)) return value.map(toJson);
  if (!(value instanceof Tagged))
    return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, toJson(one)]));
  if (typeof value.value === "string") return value.value;
  if (value.type === "duration") return String(Math.round(value.value * 1e6));
  const micros = String(Math.min(999, Math.round((value.value % 1) * 1000))).padStart(3, "0");
  return new Date(Math.floor(value.value)).toISOString().replace("Z", `${micros}000Z`);
}

export function keyOf(values: readonly Value[]): string {
  return JSON.stringify(toJson(values));
}
