import { timingSafeEqual } from "node:crypto";
import { Refusal } from "./errors.ts";
import { MINUTE, SECOND } from "./time.ts";

const OLDEST_MS = 5 * MINUTE;

/** Refuses an old webhook, which may be a recording played again. `seconds` is the value of `header`. */
export function requireRecent(header: string, seconds: unknown, now: number): void {
  if (Math.abs(now - Number(seconds) * SECOND) <= OLDEST_MS) return;
  throw new Refusal("unauthenticated", `${header} is missing, or over 5 minutes from our clock.`);
}

/** Takes no longer for a near miss than for any other. */
export function isSameSignature(given: Buffer, wanted: Buffer): boolean {
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}
