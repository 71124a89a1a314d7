import { clip } from "../../../core/clip.ts";
import type { Json, JsonObject } from "../../../core/json.ts";
import { BadRecord } from "../bad-record.ts";
import type { BatchBuilder } from "../batch.ts";
import { LIMITS } from "../limits.ts";
import { doubleValue, integerValue } from "../values.ts";

/**
 * Typed reads of parsed OTLP/JSON, in which any field may be absent or null. A schema library would copy and check
 * every attribute, and most are never used.
 */
export type Fields = Readonly<Record<string, unknown>>;

function wrong(name: string, expected: string): BadRecord {
  return new BadRecord(`${name} must be ${expected}`);
}

export function isAbsent(value: unknown): value is null | undefined {
  return value === undefined || value === null;
}

export function object(value: unknown, name: string): Fields {
  if (isAbsent(value)) return {};
  if (typeof value !== "object" || Array.isArray(value)) throw wrong(name, "an object");
  return value as Fields;
}

export function list(value: unknown, name: string): readonly unknown[] {
  if (isAbsent(value)) return [];
  if (!Array.isArray(value)) throw wrong(name, "a list");
  return value;
}

export function text(value: unknown, name: string): string {
  if (isAbsent(value)) return "";
  if (typeof value !== "string") throw wrong(name, "a string");
  return value;
}

export function number(value: unknown, name: string): number {
  if (isAbsent(value)) return 0;
  if (typeof value === "number") return value;
  const parsed = typeof value === "string" && value !== "" ? Number(value) : Number.NaN;
  if (Number.isNaN(parsed) && value !== "NaN") throw wrong(name, "a number");
  return parsed;
}

/** OTLP asks for the integer, but general protobuf libraries write a name such as "SPAN_KIND_SERVER". */
export function enumeration(value: unknown, name: string, fromWord: (word: string) => number): number {
  if (typeof value !== "string" || !value.includes("_")) return number(value, name);
  return Math.max(0, fromWord(value.slice(value.lastIndexOf("_") + 1).toLowerCase()));
}

/** What is not hex gives an id of a length that no id has. */
export function hexId(value: unknown, name: string): string {
  const id = text(value, name);
  return /^[\da-f]*$/i.test(id) ? id.toLowerCase() : "?";
}

export function anyValue(raw: unknown, batch: BatchBuilder, depth = 0): Json {
  batch.countValue(depth);
  const value = object(raw, "a value");
  if (!isAbsent(value.stringValue)) return clip(text(value.stringValue, "stringValue"), LIMITS.attribute);
  if (!isAbsent(value.intValue)) {
    const integer = number(value.intValue, "intValue");
    return typeof value.intValue === "string" ? integerValue(value.intValue) : doubleValue(integer);
  }
  if (!isAbsent(value.doubleValue)) return doubleValue(number(value.doubleValue, "doubleValue"));
  if (!isAbsent(value.boolValue)) return isTrue(value.boolValue);
  if (!isAbsent(value.bytesValue)) return clip(text(value.bytesValue, "bytesValue"), LIMITS.attribute);
  if (!isAbsent(value.kvlistValue))
    return attributes(object(value.kvlistValue, "kvlistValue").values, batch, depth + 1);
  if (isAbsent(value.arrayValue)) return null;
  return list(object(value.arrayValue, "arrayValue").values, "values").map((item) => anyValue(item, batch, depth + 1));
}

export function isTrue(value: unknown): boolean {
  return value === true || value === "true";
}

export function attributes(pairs: unknown, batch: BatchBuilder, depth = 0): JsonObject {
  return Object.fromEntries(
    list(pairs, "attributes").map((pair) => {
      const { key, value } = object(pair, "an attribute");
      return [text(key, "an attribute's key"), anyValue(value, batch, depth)];
    }),
  );
}
