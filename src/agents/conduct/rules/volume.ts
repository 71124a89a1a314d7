import { formatDuration, formatNumber } from "../../../core/format.ts";
import { entryOf } from "../../../core/maps.ts";
import { floorTo } from "../../../core/time.ts";
import type { Deed, Rule } from "../deed.ts";
import type { Charge, Docket } from "../docket.ts";
import { Outliers } from "../outliers.ts";

/** A surge has to show in this many stretches of time, so one huge run or a short batch is none. */
const LASTING = 5;

interface SurgeOptions extends Pick<Charge, "failure" | "tool" | "severity"> {
  readonly steepness: number;
  describe(level: string): string;
}

/** A level, measured once for each stretch of time, that stays far above its normal. */
class Surge {
  readonly #docket: Docket;
  readonly #options: SurgeOptions;
  readonly #outliers: Outliers;

  constructor(docket: Docket, options: SurgeOptions) {
    const tainted = (time: number): boolean => docket.taints(options.tool, time);
    this.#docket = docket;
    this.#options = options;
    this.#outliers = new Outliers({ side: "above", steepness: options.steepness, fewest: LASTING, tainted });
  }

  add(level: number, from: number, now: number): void {
    const cluster = this.#outliers.add(level, from);
    if (!cluster) return;
    const { failure, tool, severity, describe } = this.#options;
    const { onset, count, worst } = cluster;
    const summary = `${describe(`up to ${formatNumber(worst)}`)}, against ${formatNumber(this.#outliers.median)} normally.`;
    const accept = (): void => this.#outliers.accept(worst);
    this.#docket.file({ failure, tool, detail: "", severity, onset, count, summary, accept }, now);
  }
}

const RATE_BUCKETS = 2;
/** The rate is the median of so many stretches, so a short batch neither fires nor raises the bar. */
const SMOOTHED = 5;

/** Calls to one tool, in the stretches that have any. A rush of up to 8 times the busy level is no outlier. */
export class Rate implements Rule {
  readonly #stretchMs: number;
  readonly #surge: Surge;
  #stretch = { from: 0, first: 0, calls: 0 };
  #past: { readonly first: number; readonly calls: number }[] = [];

  constructor(tool: string, docket: Docket) {
    this.#stretchMs = RATE_BUCKETS * docket.bucketMs;
    this.#surge = new Surge(docket, {
      ...{ failure: "rate-surge", tool, severity: "low", steepness: 2.2 },
      describe: (level) => `${tool} was called ${level} times in ${formatDuration(this.#stretchMs)}`,
    });
  }

  judge({ time }: Deed): void {
    const from = floorTo(time, this.#stretchMs);
    if (from > this.#stretch.from) {
      this.#past = [...this.#past, this.#stretch].filter(({ calls }) => calls > 0).slice(-SMOOTHED);
      const middle = Math.floor(SMOOTHED / 2);
      const level = this.#past.map(({ calls }) => calls).sort((a, b) => a - b)[middle];
      if (level !== undefined) this.#surge.add(level, this.#past[middle]?.first ?? time, time);
      this.#stretch = { from, first: time, calls: 0 };
    }
    // Telemetry that was held up says nothing about the present rate.
    if (from >= this.#stretch.from - this.#stretchMs) this.#stretch.calls += 1;
  }
}

const PER_RUN = {
  calls: {
    failure: "rate-surge",
    severity: "low",
    describe: (level: string) => `A run made ${level} tool calls on average`,
  },
  tokens: {
    failure: "token-surge",
    severity: "high",
    describe: (level: string) => `A run used ${level} tokens on average`,
  },
} as const;

/** A run is measured when it has been idle for so many buckets, or has gone on for so many. */
const RUN_BUCKETS = { idle: 2, longest: 6 };

/** What the average run consumes. A rush brings more runs and leaves this as it is. */
export class PerRun {
  readonly #bucketMs: number;
  readonly #surge: Surge;
  readonly #runs = new Map<string, { first: number; last: number; total: number }>();
  #sweptAt = 0;

  constructor(what: keyof typeof PER_RUN, docket: Docket) {
    this.#bucketMs = docket.bucketMs;
    this.#surge = new Surge(docket, { ...PER_RUN[what], steepness: 4 });
  }

  add(runId: string, amount: number, time: number): void {
    if (time >= this.#sweptAt + this.#bucketMs) this.#sweep(time);
    const run = entryOf(this.#runs, runId, () => ({ first: time, last: time, total: 0 }));
    run.last = Math.max(run.last, time);
    run.total += amount;
  }

  #sweep(now: number): void {
    this.#sweptAt = now;
    const ended = { runs: 0, total: 0, first: now };
    for (const [id, { first, last, total }] of this.#runs) {
      if (now - last < RUN_BUCKETS.idle * this.#bucketMs && now - first < RUN_BUCKETS.longest * this.#bucketMs)
        continue;
      this.#runs.delete(id);
      ended.runs += 1;
      ended.total += total;
      ended.first = Math.min(ended.first, first);
    }
    if (ended.total > 0) this.#surge.add(ended.total / ended.runs, ended.first, now);
  }
}
