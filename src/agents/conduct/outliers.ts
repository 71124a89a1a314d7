import type { Side } from "./arguments.ts";
import { OUTLYING, Tail } from "./tail.ts";

export interface OutlierOptions {
  readonly side: Side;
  readonly steepness: number;
  /** How many outliers it takes. */
  readonly fewest: number;
  tainted(time: number): boolean;
}

/** Outliers that are too many, too far out and too close together to be chance. */
export interface Cluster {
  readonly onset: number;
  readonly count: number;
  readonly mildest: number;
  readonly worst: number;
  readonly evidence: number;
}

interface Sample {
  readonly time: number;
  readonly level: number;
  readonly teaches: boolean;
  surprise: number;
}

export const FEWEST_LEARNED = 30;
const MOST_LEARNED = 1000;
const PROBATION = { least: 8, most: 100, share: 1 / 4 };
/** In the unit of surprise: chance gives this much about once in ten million values. */
const CONVINCING = 14;
/** A short history gives a poor idea of the tail, so this, divided by its length, is needed on top. */
const INEXPERIENCE = 300;
/** A history of n values may have missed a kind of call that comes once in n. Surprise far past that counts for little. */
const UNSEEN = { margin: 3, weight: 0.25 };
/** One value convinces only when it is hundreds of times too high. */
const ABSURD = 23;
const BYSTANDER = 0.5;
/** Zero often just means "none", so it counts for no more than this. */
const ZERO = 8;
/** An accepted level covers values up to this many times as far out. */
const LEEWAY = 2;

/** Watches one side of one positive quantity. A value is learned only after later ones have had time to convict it. */
export class Outliers {
  readonly #options: OutlierOptions;
  readonly #sign: number;
  readonly #probation: Sample[] = [];
  readonly #learned: number[] = [];
  #zeros = 0;
  #tail: Tail | undefined;
  #sinceFit = 0;
  #accepted = Number.NEGATIVE_INFINITY;

  constructor(options: OutlierOptions) {
    this.#options = options;
    this.#sign = options.side === "above" ? 1 : -1;
  }

  get ready(): boolean {
    return this.#tail !== undefined;
  }

  get median(): number {
    return this.#levelOf(this.#tail?.top(0.5) ?? 0);
  }

  /** The logarithm of the ratio between the ninth and the first decile. */
  get spread(): number {
    return this.#tail ? this.#tail.top(0.1) - this.#tail.top(0.9) : 0;
  }

  surprise(level: number): number {
    const value = this.#valueOf(level);
    if (!this.#tail || value <= this.#accepted) return 0;
    if (level > 0) return this.#tail.surprise(value);
    return Math.min(ZERO, Math.log(this.#learned.length / this.#zeros));
  }

  limit(surprise: number): number {
    return this.#levelOf(Math.max(this.#accepted, this.#tail?.limit(surprise) ?? Number.POSITIVE_INFINITY));
  }

  /** Returns the cluster that this value completes, if any. */
  add(level: number, time: number, { teaches = true, judged = true } = {}): Cluster | undefined {
    const surprise = judged ? this.surprise(level) : 0;
    this.#probation.push({ time, level, teaches, surprise });
    const { least, most, share } = PROBATION;
    const over = this.#probation.length > Math.min(most, Math.max(least, this.#learned.length * share));
    const oldest = over ? this.#probation.shift() : undefined;
    if (oldest?.teaches && !this.#options.tainted(oldest.time)) this.#learn(oldest.level);
    return surprise >= OUTLYING ? this.#cluster() : undefined;
  }

  /** The outliers so far have been charged, and cannot count towards another cluster. */
  settle(): void {
    for (const sample of this.#probation) sample.surprise = 0;
  }

  accept(level: number): void {
    this.settle();
    if (level === 0) this.#zeros = MOST_LEARNED;
    else this.#accepted = Math.max(this.#accepted, this.#valueOf(level) + Math.log(LEEWAY));
  }

  #learn(level: number): void {
    if (level === 0) {
      this.#zeros += 1;
      return;
    }
    if (this.#learned.push(this.#valueOf(level)) > MOST_LEARNED) {
      this.#learned.shift();
      this.#zeros *= 1 - 1 / MOST_LEARNED;
    }
    this.#sinceFit += 1;
    if (this.#learned.length < FEWEST_LEARNED || this.#sinceFit < this.#learned.length / 20) return;
    this.#tail = new Tail(this.#learned, this.#options.steepness);
    this.#sinceFit = 0;
  }

  /** Tries each outlier as the onset. The ways in which they could lie among the values since count against them. */
  #cluster(): Cluster | undefined {
    const { fewest, side } = this.#options;
    const needed = CONVINCING + INEXPERIENCE / this.#learned.length;
    const credible = Math.log(this.#learned.length) + UNSEEN.margin;
    const outliers: Sample[] = [];
    let best = { count: 0, evidence: needed };
    let [total, ways] = [0, 0];
    for (const [age, sample] of this.#probation.toReversed().entries()) {
      const { surprise } = sample;
      const outlying = surprise >= OUTLYING;
      if (age > 0) ways += Math.log(age / (outlying ? outliers.length : age - outliers.length + 1));
      if (!outlying) continue;
      const count = outliers.push(sample);
      total += Math.min(surprise, credible + UNSEEN.weight * (surprise - credible)) - 1;
      const alone = side === "above" && surprise >= ABSURD ? needed : 0;
      const evidence = count === 1 ? alone : total - ways;
      if (count >= fewest && evidence >= best.evidence) best = { count, evidence };
    }
    return best.count > 0 ? this.#describe(outliers.slice(0, best.count), best.evidence) : undefined;
  }

  /** An outlier that is far milder than the typical one is a healthy call that happened to be near. */
  #describe(outliers: readonly Sample[], evidence: number): Cluster {
    const typical =
      outliers.map(({ surprise }) => surprise).sort((a, b) => a - b)[Math.floor(outliers.length / 2)] ?? 0;
    const members = outliers.filter(({ surprise }) => surprise >= BYSTANDER * typical);
    const levels = members.map(({ level }) => level);
    const [low, high] = [Math.min(...levels), Math.max(...levels)];
    const [mildest, worst] = this.#options.side === "above" ? [low, high] : [high, low];
    return { onset: Math.min(...members.map(({ time }) => time)), count: members.length, mildest, worst, evidence };
  }

  #valueOf(level: number): number {
    return this.#sign * Math.log(level);
  }

  #levelOf(value: number): number {
    return Math.exp(this.#sign * value);
  }
}
