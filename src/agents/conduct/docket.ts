import { boundedKey } from "../../core/digest.ts";
import { DAY, HOUR } from "../../core/time.ts";
import type { Severity } from "../../detect/signal.ts";
import type { Selector } from "./conduct.ts";
import type { Failure } from "./failures.ts";

/** What a rule holds against an agent. */
export interface Charge {
  readonly failure: Failure;
  readonly tool?: string;
  /** Tells it from other charges of the same failure and tool. */
  readonly detail: string;
  readonly severity: Severity;
  readonly onset: number;
  /** How many calls, or stretches of time, it rests on. */
  readonly count: number;
  readonly summary: string;
  readonly selector?: Selector;
  /** Makes what the rule saw normal from now on. */
  accept(): void;
}

/** A signal's incident was closed or, if a person called the behaviour normal, expected. */
export interface Ending {
  readonly key: string;
  readonly at: number;
  readonly as: "closed" | "expected";
}

export interface Case {
  readonly key: string;
  charge: Charge;
  firedAt: number;
  /** The latest sign of it, and when that was learned of, which is later for telemetry that was held up. */
  lastAt: number;
  heardAt: number;
  count: number;
  /** Set when its incident has ended. A repeat is then a new case. */
  ended?: Ending["as"];
}

const QUIET_BUCKETS = 10;
/** Slow trouble is over only after this many of its own gaps. */
const QUIET_GAPS = 5;
const MOST_OPEN_ALIKE = 10;
const KEPT = { ms: 7 * DAY, cases: 500 };

/** The charges against one agent, present and past. */
export class Docket {
  readonly bucketMs: number;
  readonly #prefix: readonly unknown[];
  readonly #clock: () => number;
  #cases: Case[] = [];

  constructor(prefix: readonly unknown[], bucketMs: number, clock: () => number) {
    this.#prefix = prefix;
    this.bucketMs = bucketMs;
    this.#clock = clock;
  }

  /** Opens a case, or keeps an open one going. Its onset and selector stay as they were first filed. */
  file(charge: Charge, time: number): void {
    const { failure, tool, detail, count } = charge;
    const key = boundedKey(`conduct${JSON.stringify([...this.#prefix, failure, tool ?? "", detail])}`);
    const alike = this.open(time).filter((one) => one.charge.failure === failure && one.charge.tool === tool);
    const same = alike.find((one) => one.key === key);
    if (same) {
      if (charge.severity === "critical" && same.charge.severity !== "critical")
        this.escalate(same, charge.summary, time);
      same.charge = { ...same.charge, accept: charge.accept };
    }
    const standing = same ?? alike[MOST_OPEN_ALIKE - 1];
    if (standing) {
      this.renew(standing, time);
      return;
    }
    this.#cases = this.#cases.filter(({ lastAt }) => lastAt > time - KEPT.ms).slice(-KEPT.cases);
    const heardAt = Math.max(time, this.#clock());
    this.#cases.push({ key, charge, firedAt: time, lastAt: time, heardAt, count });
  }

  renew(open: Case, time: number): void {
    open.lastAt = Math.max(open.lastAt, time);
    open.heardAt = Math.max(open.lastAt, this.#clock());
    open.count += 1;
  }

  escalate(open: Case, summary: string, time: number): void {
    open.charge = { ...open.charge, severity: "critical", summary };
    open.firedAt = time;
  }

  all(): readonly Case[] {
    return this.#cases;
  }

  open(now: number): Case[] {
    return this.#cases.filter(({ ended, charge, lastAt, heardAt, count }) => {
      const gaps = Math.min(HOUR, (QUIET_GAPS * (lastAt - charge.onset)) / count);
      return !ended && now < heardAt + Math.max(QUIET_BUCKETS * this.bucketMs, gaps);
    });
  }

  /** Whether a tool, or with none the agent, was in trouble at a time. Nothing is learned from such a time. */
  taints(tool: string | undefined, time: number): boolean {
    return this.#cases.some(
      ({ ended, charge, lastAt }) =>
        ended !== "expected" && (tool ?? charge.tool) === charge.tool && charge.onset <= time && time <= lastAt,
    );
  }

  end({ key, at, as }: Ending): void {
    const found = this.#cases.findLast((one) => one.key === key && one.firedAt <= at);
    if (!found || found.ended === "expected") return;
    found.ended = as;
    if (as === "expected") found.charge.accept();
  }
}
