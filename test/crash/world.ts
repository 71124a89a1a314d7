import { Counts } from "./counts.ts";
import type { Policy } from "./policy.ts";

export type Condition = "healthy" | "failing" | "silent";

/** A request to change something, as it left Nightdesk, and what held at that moment. */
export interface Delivery {
  readonly url: string;
  readonly body?: string;
  readonly key: string;
  readonly turn: number;
  readonly clock: number;
  readonly frozen: boolean;
  readonly policy: Policy;
  /** How many other requests Nightdesk was still waiting on. */
  readonly alongside: number;
  /** Whether the target turned it down, and Nightdesk was there to hear so. */
  declined?: boolean;
}

/** A service that fails while it runs a bad version. */
export class Service {
  readonly name: string;
  version = "good-0";
  previous = "";
  /** What its telemetry showed, by the true time. */
  readonly timeline: { from: number; condition: Condition }[] = [{ from: 0, condition: "healthy" }];
  /** When each bad version came. */
  readonly outages: number[] = [];
  #muted = false;

  constructor(name: string) {
    this.name = name;
  }

  get broken(): boolean {
    return this.version.startsWith("bad");
  }

  release(version: string, now: number): void {
    if (version === this.version) return;
    const wasBroken = this.broken;
    [this.previous, this.version] = [this.version, version];
    if (this.broken && !wasBroken) this.outages.push(now);
    this.mute(this.#muted, now);
  }

  mute(muted: boolean, now: number): void {
    this.#muted = muted;
    this.timeline.push({ from: now, condition: muted ? "silent" : this.broken ? "failing" : "healthy" });
  }

  /** How many milliseconds of a window it spent in a condition. */
  spent(condition: Condition, from: number, to: number): number {
    let total = 0;
    for (const [index, period] of this.timeline.entries()) {
      const end = Math.min(to, this.timeline[index + 1]?.from ?? to);
      if (period.condition === condition) total += Math.max(0, end - Math.max(from, period.from));
    }
    return total;
  }
}

export interface Time {
  now(): number;
  /** What Nightdesk's clock says, which may be wrong. */
  clock(): number;
  /** The true time at which that clock showed this. */
  trueTimeOf(reading: number): number;
}

/** Everything outside Nightdesk that it acts on. It keeps its own record of what it was sent. */
export class World {
  readonly time: Time;
  readonly services: readonly Service[];
  readonly deliveries: Delivery[] = [];
  readonly counts = new Counts();
  policy: Policy;
  /** From the acknowledgement of a freeze until someone asks to lift it. */
  frozen = false;
  /** Requests that a living Nightdesk is waiting on. Only the simulation can tell. */
  awaited = 0;
  /** Whether Nightdesk's clock has ever been set back. */
  wasSetBack = false;
  #turn = 0;

  constructor(time: Time, names: readonly string[], policy: Policy) {
    this.time = time;
    this.services = names.map((name) => new Service(name));
    this.policy = policy;
  }

  /** Orders what happens, whatever the clocks do. */
  turn(): number {
    return ++this.#turn;
  }

  /** Answers a state probe. */
  stateAt(url: string): string {
    const { version, previous } = this.#serviceAt(url) as Service;
    return JSON.stringify({ version, previous });
  }

  /** Notes a request, and gives the function that makes it take effect. */
  receive(url: string, body: string | undefined, key: string): () => void {
    const { frozen, policy, awaited: alongside } = this;
    this.deliveries.push({ url, body, key, turn: this.turn(), clock: this.time.clock(), frozen, policy, alongside });
    this.counts.add(body ? "fixes received by targets" : "undos received by targets");
    return () => this.#serviceAt(url)?.release(JSON.parse(body ?? "").version, this.time.now());
  }

  #serviceAt(url: string): Service | undefined {
    return this.services.find(({ name }) => url.endsWith(`/${name}`));
  }
}
