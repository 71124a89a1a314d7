import type { Json } from "../../core/json.ts";
import { BadRecord } from "./bad-record.ts";

/** Rules for single values, which both wire formats share. */

export function textOf(value: Json | undefined): string {
  if (typeof value === "string") return value;
  if (typeof value === "number") return `${value}`;
  return value === undefined || value === null ? "" : JSON.stringify(value);
}

/** Stays text where a number would lose digits, since such integers are usually ids. */
export function integerValue(digits: string): Json {
  const value = Number(digits);
  return Number.isSafeInteger(value) ? value : digits;
}

/** JSON has no NaN or infinity. */
export function doubleValue(value: number): Json {
  return Number.isFinite(value) ? value : String(value);
}

/** A double holds an epoch time in nanoseconds to within 128, so whole microseconds come out exact. */
export function nanosToMs(nanos: number): number {
  return Math.round(nanos / 1000) / 1000;
}

export function isTime(nanos: number): boolean {
  return nanos > 0 && nanos <= 2 ** 64;
}

export function requireTime(nanos: number, what: string): number {
  if (!isTime(nanos)) throw new BadRecord(`${what} is missing or is not a time in nanoseconds`);
  return nanosToMs(nanos);
}

export const TRACE_ID_DIGITS = 32;
export const SPAN_ID_DIGITS = 16;

export function isZeros(hex: string): boolean {
  for (let index = 0; index < hex.length; index++) if (hex.charCodeAt(index) !== 0x30) return false;
  return true;
}

export function isId(hex: string, digits: number): boolean {
  return hex.length === digits && !isZeros(hex);
}
