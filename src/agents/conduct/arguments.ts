import { digestOf } from "../../core/digest.ts";
import type { JsonObject } from "../../core/json.ts";
import { entryOf } from "../../core/maps.ts";
import { leavesOf } from "../values.ts";

/** A number in a call's arguments, or the ratio of two. A list's items share one path, such as `lines[].quantity`. */
export interface Gauge {
  readonly argument: string;
  readonly per?: string;
}

export type Numbers = ReadonlyMap<string, readonly number[]>;

export function numbersOf(args: JsonObject | undefined): Numbers {
  const numbers = new Map<string, number[]>();
  for (const { path, text } of leavesOf(args ?? {})) {
    if (/^-?\d+(\.\d+)?$/.test(text)) entryOf(numbers, path.replace(/\[\d+\]/g, "[]"), () => []).push(Number(text));
  }
  return numbers;
}

export function readGauge({ argument, per }: Gauge, numbers: Numbers): readonly number[] {
  const levels = numbers.get(argument) ?? [];
  return per === undefined ? levels : levels.map((level, at) => level / (numbers.get(per)?.[at] ?? Number.NaN));
}

/** The arguments that may say whom or what a call is for. */
export function namesOf(args: JsonObject | undefined): ReadonlyMap<string, string> {
  return new Map(leavesOf(args ?? {}).map(({ path, text }) => [path, text]));
}

export function signatureOf(args: JsonObject | undefined): string {
  return digestOf(args ?? null).slice(0, 16);
}
