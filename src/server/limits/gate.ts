import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { MIB } from "../../core/bytes.ts";
import { Refusal } from "../../core/errors.ts";
import { formatNumber } from "../../core/format.ts";
import type { Clock } from "../../core/time.ts";
import { Allowance } from "./allowance.ts";
import { Rate, type RateLimit, SENDERS_KEPT } from "./rate.ts";

/** Each kind of request is counted apart, so that an agent's telemetry cannot use up its calls to the guard. */
export const RATES = {
  guard: { perSecond: 100_000, burst: 500_000 },
  telemetry: { perSecond: 20_000, burst: 100_000 },
  API: { perSecond: 1000, burst: 5000 },
} as const satisfies Record<string, RateLimit>;

export type Lane = keyof typeof RATES;

export const WRONG_CREDENTIALS: RateLimit = { perSecond: 1, burst: 30 };
const GUESS_DELAY_MS = 250;

/** One credential at one address. */
export function senderOf(address: string, credential = ""): string {
  return `${address} ${credential}`;
}

/** What one server lets each sender ask of it, over all its ports. */
export class Gate {
  /** Telemetry, from its first byte until it is stored. Half of it holds the largest request. */
  readonly telemetry = new Allowance(160 * MIB, "telemetry");
  /** Large bodies of other requests, until they are answered. */
  readonly bodies = new Allowance(128 * MIB, "data");
  readonly #rates: Readonly<Record<Lane, Rate>>;
  readonly #guesses: Rate;
  readonly #wasRight = new LRUCache<string, boolean>(SENDERS_KEPT);

  /** The clock must never jump. */
  constructor(clock: Clock = () => performance.now()) {
    const rateOf = (lane: Lane): Rate => new Rate(RATES[lane], clock);
    this.#rates = { guard: rateOf("guard"), telemetry: rateOf("telemetry"), API: rateOf("API") };
    this.#guesses = new Rate(WRONG_CREDENTIALS, clock);
  }

  /** Counts a request, and gives the refusal of one that is past its sender's rate. */
  pace(lane: Lane, sender: string): Refusal | undefined {
    if (this.#rates[lane].take(sender)) return undefined;
    const rate = formatNumber(RATES[lane].perSecond);
    return new Refusal("too-fast", `This sender is past its limit of ${rate} ${lane} requests a second.`);
  }

  /**
   * Runs the check of a credential, slowly for an address that keeps trying new wrong ones. A right one always passes,
   * or whoever shares a proxy with the people on call could lock them out. A revoked token that an agent keeps sending
   * is no guess, and must keep its 401: clients take a 429 for an outage.
   */
  async attempt<Result>(address: string, credential: string, check: () => Promise<Result>): Promise<Result> {
    const sender = senderOf(address, credential);
    const guessing = this.#guesses.isSpent(address);
    if (guessing && !this.#wasRight.has(sender)) await sleep(GUESS_DELAY_MS);
    try {
      const result = await check();
      if (guessing) this.#wasRight.set(sender, true);
      return result;
    } catch (error) {
      if (!(error instanceof Refusal && error.kind === "unauthenticated") || this.#wasRight.has(sender)) throw error;
      this.#wasRight.set(sender, false);
      if (this.#guesses.take(address)) throw error;
      throw new Refusal("too-fast", `Too many wrong credentials have come from this address. ${error.message}`);
    }
  }
}
