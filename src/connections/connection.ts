import { messageOf } from "../core/errors.ts";
import { type Clock, type Instant, toInstant } from "../core/time.ts";

/** Something outside that Nightdesk is configured to talk to. Making one contacts nothing. */
export interface Connection {
  /** As people know it, such as "Prometheus". */
  readonly name: string;
  readonly role: "source" | "target" | "notifier" | "model" | "lookup";
  /** Tries it for real and changes nothing, for `nightdesk doctor`. A throw counts as one failed check. */
  check(): Promise<readonly Check[]>;
  /** How its latest use went. It asks nobody. */
  state(): ConnectionState;
}

export interface Check {
  /** "warning" is for what works but is probably not what was meant. */
  readonly outcome: "ok" | "warning" | "failed";
  /** One sentence on what was tried and found. A failure names the scope or setting that would mend it. */
  readonly text: string;
}

export interface ConnectionState {
  readonly status: "untried" | "ok" | "failing";
  /** When it took on this status. */
  readonly since?: Instant;
  readonly problem?: string;
}

export type IntegrationView = Pick<Connection, "name" | "role"> & ConnectionState;

/** Keeps a connection's state from the calls that are made through it. */
export class Vitals {
  readonly #clock: Clock;
  #state: ConnectionState = { status: "untried" };

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  state(): ConnectionState {
    return this.#state;
  }

  async watch<Result>(call: Promise<Result>): Promise<Result> {
    try {
      const result = await call;
      this.note();
      return result;
    } catch (error) {
      this.note(messageOf(error));
      throw error;
    }
  }

  /** How a call went: well, unless there was a problem. */
  note(problem?: string): void {
    const status = problem === undefined ? "ok" : "failing";
    const since = status === this.#state.status ? this.#state.since : toInstant(this.#clock());
    this.#state = { status, since, problem };
  }
}
