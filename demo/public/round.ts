import { Client } from "../../src/cli/client.ts";
import { entryOf } from "../../src/core/maps.ts";
import { type Clock, HOUR, MINUTE } from "../../src/core/time.ts";
import { signInAs } from "../demo.ts";

/** Long enough to read a diagnosis before deciding. */
const AFTER_LAST_CHANGE_MS = 5 * MINUTE;
const AFTER_FIRST_CHANGE_MS = 30 * MINUTE;
/** The data only grows, and on some hosts the disk is memory. */
const UNTOUCHED_MS = HOUR;

/** One life of the public shop. Its end takes away all that visitors broke or wrote. */
export class Round {
  /** Signed in as a viewer. */
  readonly reader: Client;
  readonly #api: Client;
  readonly #clock: Clock;
  readonly #visitors = new Map<string, Promise<Client>>();
  #endsAt: number;
  #latest?: number;

  static async open(api: Client, clock: Clock): Promise<Round> {
    const { secret } = await api.post<{ secret: string }>("/tokens", { name: "visitors", role: "viewer" });
    return new Round(api, new Client(api.url, secret), clock);
  }

  private constructor(api: Client, reader: Client, clock: Clock) {
    this.#api = api;
    this.reader = reader;
    this.#clock = clock;
    this.#endsAt = clock() + UNTOUCHED_MS;
  }

  get isOver(): boolean {
    return this.#clock() >= this.#endsAt;
  }

  /** For a visitor who is about to change something, which the timeline then puts down to them. */
  changeBy(visitor: string): Promise<Client> {
    const now = this.#clock();
    this.#latest ??= now + AFTER_FIRST_CHANGE_MS;
    this.#endsAt = Math.min(now + AFTER_LAST_CHANGE_MS, this.#latest);
    return entryOf(this.#visitors, visitor, () =>
      signInAs(this.#api, visitor).catch((error: unknown) => {
        this.#visitors.delete(visitor);
        throw error;
      }),
    );
  }
}
