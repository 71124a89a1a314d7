import { entryOf } from "../../core/maps.ts";

interface Sighting {
  readonly key: string;
  readonly time: number;
}

/** What has been learned from one stretch of calls. */
class Generation {
  readonly counts = new Map<string, number>();
  size = 0;
  habit = 0;
}

const RECENT = { least: 40, most: 3000, buckets: 60 };
const GENERATION = 3000;
/** A key may come this many times as often as its share suggests before any of it is excess. */
const SWING = 3;

/** Counts how often each key has come lately, against its usual share and against the longest streaks of the past. */
export class Tally {
  readonly #windowMs: number;
  readonly #tainted: (time: number) => boolean;
  readonly #recent: Sighting[] = [];
  readonly #streaks = new Map<string, { count: number; peak: number; tainted: boolean }>();
  readonly #shared: boolean;
  #young = new Generation();
  #old = new Generation();

  /** `shared` is false for keys that cannot have a usual share, because they never come back. */
  constructor(bucketMs: number, shared: boolean, tainted: (time: number) => boolean) {
    this.#windowMs = RECENT.buckets * bucketMs;
    this.#shared = shared;
    this.#tainted = tainted;
  }

  get learned(): number {
    return this.#young.size + this.#old.size;
  }

  get variety(): number {
    return Math.max(this.#young.counts.size, this.#old.counts.size);
  }

  /** The greatest excess of any streak that is over and was never charged. */
  get habit(): number {
    return Math.max(this.#young.habit, this.#old.habit);
  }

  /** Returns by how many sightings the key is now in excess. */
  add(key: string, time: number): number {
    this.#recent.push({ key, time });
    const most = Math.min(RECENT.most, this.learned);
    while (this.#recent.length > RECENT.least) {
      const [oldest] = this.#recent;
      if (!oldest || (this.#recent.length <= most && oldest.time >= time - this.#windowMs)) break;
      this.#recent.shift();
      this.#retire(oldest);
    }
    const streak = entryOf(this.#streaks, key, () => ({ count: 0, peak: 0, tainted: false }));
    streak.count += 1;
    const excess = streak.count - (this.#shared ? SWING * this.#recent.length * this.#shareOf(key) : 0);
    streak.peak = Math.max(streak.peak, excess);
    return excess;
  }

  /** The key's sightings since the point at which it most likely became more frequent, and all sightings since. */
  streakOf(key: string): { times: number[]; among: number } {
    const share = this.#shareOf(key);
    const times: number[] = [];
    let best = { count: 0, among: 0, likelihood: Number.NEGATIVE_INFINITY };
    for (const [age, sighting] of this.#recent.toReversed().entries()) {
      if (sighting.key !== key) continue;
      const [count, expected] = [times.push(sighting.time), (age + 1) * share];
      const likelihood = this.#shared ? count * Math.log(count / expected) - count + expected : count;
      if (likelihood >= best.likelihood) best = { count, among: age + 1, likelihood };
    }
    return { times: times.slice(0, best.count).sort((a, b) => a - b), among: best.among };
  }

  accept(excess: number): void {
    this.#young.habit = Math.max(this.#young.habit, excess);
  }

  #shareOf(key: string): number {
    return ((this.#young.counts.get(key) ?? 0) + (this.#old.counts.get(key) ?? 0) + 1) / (this.learned + 1);
  }

  #retire({ key, time }: Sighting): void {
    const streak = this.#streaks.get(key);
    if (!streak) return;
    const tainted = this.#tainted(time);
    streak.tainted ||= tainted;
    streak.count -= 1;
    if (streak.count === 0) {
      this.#streaks.delete(key);
      if (!streak.tainted) this.accept(streak.peak);
    }
    if (tainted) return;
    if (this.#young.size === GENERATION) [this.#old, this.#young] = [this.#young, new Generation()];
    this.#young.size += 1;
    if (this.#shared) this.#young.counts.set(key, (this.#young.counts.get(key) ?? 0) + 1);
  }
}
