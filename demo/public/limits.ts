import { Refusal } from "../../src/core/errors.ts";
import type { Clock } from "../../src/core/time.ts";
import { Rate, type RateLimit } from "../../src/server/limits/rate.ts";
import type { Cost } from "./routes.ts";

export const MAX_BODY_BYTES = 4096;
export const MAX_TEXT = 200;

/** The limit on everyone together holds when addresses are many, or a proxy does not pass them on. */
export const RATES = {
  read: { each: { perSecond: 30, burst: 300 }, all: { perSecond: 300, burst: 1500 } },
  export: { each: { perSecond: 1 / 30, burst: 3 }, all: { perSecond: 1 / 10, burst: 6 } },
  change: { each: { perSecond: 1 / 5, burst: 20 }, all: { perSecond: 1, burst: 60 } },
} as const satisfies Record<Cost, Record<"each" | "all", RateLimit>>;

/** Gives a function that counts a request from an address, and throws for one too many. */
export function pacer(cost: Cost, clock: Clock): (address: string) => void {
  const [each, all] = [new Rate(RATES[cost].each, clock), new Rate(RATES[cost].all, clock)];
  return (address) => {
    if (!each.take(address)) throw new Refusal("too-fast", "That is too fast for the public demo. Wait a moment.");
    if (!all.take("")) throw new Refusal("too-fast", "The public demo is busy. Try again in a moment.");
  };
}

/** Other visitors will read it. */
export function boundedJson(body: unknown): string | undefined {
  return JSON.stringify(body, (_key, value: unknown) => {
    if (typeof value !== "string" || value.length <= MAX_TEXT) return value;
    throw new Refusal("too-large", `The public demo takes at most ${MAX_TEXT} characters.`);
  });
}
