import { z } from "zod";

/** The settings of a `scale`, on any platform. */
export const scalingFields = {
  do: z.literal("scale"),
  max: z.int({ error: "expected the most that it may be scaled to" }).min(1).describe("It is never scaled past this"),
  factor: z.number().gt(1).default(2).describe("What the present count is multiplied by"),
};

/** Throws when there is no room left. */
export function scaledUp(count: number, { max, factor }: { readonly max: number; readonly factor: number }): number {
  if (count >= max) throw new Error(`it is at ${count} already, and \`max\` is ${max}`);
  // 10 * 1.1 is a hair over 11 in floating point.
  return Math.min(max, Math.max(count + 1, Math.ceil(count * factor - 1e-9)));
}

/** What each operation suits, unless its entry says otherwise. */
export const SUITS = {
  rollback: ["bad-release"],
  restart: ["resource-leak"],
  scale: ["overload", "cpu-saturation"],
} as const;
