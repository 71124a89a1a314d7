import { formatNumber, formatPercent } from "../../../core/format.ts";
import type { Deed, Rule } from "../deed.ts";
import type { Docket } from "../docket.ts";
import { FEWEST_LEARNED } from "../outliers.ts";

/** Something that happens to a few calls when all is well. */
export interface Mishap {
  readonly failure: "error-surge" | "guard-trips";
  /** Undefined for a call that says nothing either way. */
  befell(deed: Deed): boolean | undefined;
  readonly verb: string;
  /** The normal share is taken to be at least this. */
  readonly floor: number;
  /** The logarithm of the likelihood ratio that convinces. */
  readonly convincing: number;
  /** How much of it one bucket can give. */
  readonly perBucket: number;
  readonly fewestLearned: number;
}

/** Errors come in short bursts whenever something restarts, so they have to last. */
export const ERRORS: Mishap = {
  failure: "error-surge",
  befell: ({ stopped, outcome }) => (stopped ? undefined : outcome === "failed"),
  verb: "failed",
  floor: 0.03,
  convincing: 18,
  perBucket: 3.5,
  fewestLearned: FEWEST_LEARNED,
};

export const TRIPS: Mishap = {
  failure: "guard-trips",
  befell: ({ stopped, guard }) => (guard?.enforced ? stopped : undefined),
  verb: "were stopped by the guard",
  floor: 0.005,
  convincing: 12,
  perBucket: Number.POSITIVE_INFINITY,
  fewestLearned: 0,
};

/** The share that counts as trouble is at least this, and at least this many times the odds of the normal one. */
const TROUBLE = { share: 0.3, odds: 6 };
/** Evidence is capped a little above what convinces, so that it fades soon after a burst. */
const HEADROOM = 1.4;
const MEMORY = 2000;

/** A cumulative sum of evidence that a mishap has become common. Calls are learned only once it is back at zero. */
export class Share implements Rule {
  readonly #tool: string;
  readonly #docket: Docket;
  readonly #mishap: Mishap;
  #learned = { calls: 0, hits: 0 };
  #bucket = { end: 0, ceiling: 0 };
  #streak = { onset: 0, calls: 0, hits: 0, evidence: 0, charged: false };

  constructor(tool: string, docket: Docket, mishap: Mishap) {
    this.#tool = tool;
    this.#docket = docket;
    this.#mishap = mishap;
  }

  judge(deed: Deed): void {
    const { failure, befell, verb, floor, convincing, perBucket, fewestLearned } = this.#mishap;
    const hit = deed.retry ? undefined : befell(deed);
    if (hit === undefined) return;
    const { calls, hits } = this.#learned;
    const normal = Math.min(0.9, Math.max(floor, (hits + (hits > 0 ? 1 : 0)) / (calls + 1)));
    const trouble = Math.max(TROUBLE.share, (TROUBLE.odds * normal) / (1 + (TROUBLE.odds - 1) * normal));
    const streak = this.#streak;
    if (streak.calls === 0) streak.onset = deed.time;
    streak.calls += 1;
    streak.hits += Number(hit);
    const weight = Math.log(hit ? trouble / normal : (1 - trouble) / (1 - normal));
    if (deed.time >= this.#bucket.end) {
      this.#bucket = { end: deed.time + this.#docket.bucketMs, ceiling: streak.evidence + perBucket };
    }
    streak.evidence = Math.min(HEADROOM * convincing, this.#bucket.ceiling, streak.evidence + weight);
    if (streak.evidence <= 0 || calls < fewestLearned) this.#endStreak();
    if (!hit || streak.evidence < convincing) return;
    streak.charged = true;
    this.#docket.file(
      {
        ...{ failure, tool: this.#tool, detail: "", severity: "high", onset: streak.onset, count: streak.hits },
        summary:
          `${formatNumber(streak.hits)} of ${formatNumber(streak.calls)} calls to ${this.#tool} ${verb}, ` +
          `against ${formatPercent(hits / (calls || 1))} normally.`,
        accept: () => {
          this.#endStreak();
          this.#learned = { calls: MEMORY, hits: (MEMORY * streak.hits) / streak.calls };
        },
      },
      deed.time,
    );
  }

  #endStreak(): void {
    const { calls, hits, charged } = this.#streak;
    this.#streak = { onset: 0, calls: 0, hits: 0, evidence: 0, charged: false };
    if (charged) return;
    const kept = Math.min(1, MEMORY / (this.#learned.calls + calls));
    this.#learned = { calls: kept * (this.#learned.calls + calls), hits: kept * (this.#learned.hits + hits) };
  }
}
