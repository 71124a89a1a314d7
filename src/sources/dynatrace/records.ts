import type { Json, JsonObject } from "../../core/json.ts";
import type { SubjectRef } from "../../core/subject.ts";
import { textOf } from "../../telemetry/otlp/values.ts";

/** Reading Grail's records, in which whole numbers and durations are strings. */

export function numberOf(value: Json | undefined): number | null {
  const number = typeof value === "number" || (typeof value === "string" && value) ? Number(value) : Number.NaN;
  return Number.isFinite(number) ? number : null;
}

/** Epoch milliseconds, with the fraction that nine digits give. NaN when it is no time. */
export function timeOf(value: Json | undefined): number {
  const text = textOf(value);
  return Date.parse(text) + Number(`0.${/\.\d{3}(\d{1,3})/.exec(text)?.[1] ?? 0}`);
}

export function listOf(value: Json | undefined): readonly Json[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? value : [value];
}

export function textsOf(value: Json | undefined): string[] {
  return listOf(value).map(textOf).filter(Boolean);
}

export function subjectOf({ subject, environment, namespace }: JsonObject): SubjectRef {
  return { subject: textOf(subject), environment: textOf(environment), namespace: textOf(namespace) };
}
