import { refOf, subjectKey } from "../core/subject.ts";
import { DAY, floorTo, HOUR, toInstant, toMs } from "../core/time.ts";
import { breachesIn, CLEAR_BUCKETS, conditionOf, excessOf } from "./rules/rule.ts";
import { History, latest, meanOf, type Sample, spanOf } from "./samples.ts";
import type { DetectionSettings } from "./settings.ts";
import {
  type Baseline,
  type Breach,
  type Expectation,
  type PastSignal,
  SEVERITIES,
  type Signal,
  type Target,
} from "./signal.ts";
import type { Watch } from "./watches/watch.ts";

/** A baseline rests on this many samples at most, and none older than this. That is what bounds a rebuild. */
const KEPT_SAMPLES = 120;
export const MEMORY_MS = 2 * HOUR;
/** A settled baseline is renewed only this often. That saves work, and keeps it from following a slow rise. */
export const RENEWAL_BUCKETS = 20;
const SETTLED_SAMPLES = 40;

/** A run that its rule finds convincing. */
export interface Suspicion {
  readonly run: readonly Sample[];
  readonly baseline: Baseline;
  readonly history: readonly Sample[];
}

export interface TrackerSettings extends Pick<DetectionSettings, "bucket" | "learning"> {
  readonly learnUntil: number;
}

type Fired = Signal & { readonly breach: Breach };

/** Follows one target from learning, through suspicion and firing, back to health. */
export class Tracker {
  readonly key: string;
  readonly subject: string;
  /** When its series first appeared. An absence before that is not one. */
  readonly since: number;
  readonly target: Target;
  readonly watch: Watch;
  signal: Fired | undefined;
  /** Whether its last signal ended for lack of data. */
  lapsed = false;
  readonly #settings: TrackerSettings;
  readonly #phase: number;
  /** Healthy samples only, so that an outage never becomes normal. */
  #history: History;
  /** Samples since the first one beyond the limit. They are learned only if they come to nothing. */
  #run: Sample[] = [];
  #baseline: Baseline | undefined;
  /** The baseline of the last signal. It stands in when an outage has outlasted the history. */
  #carried: Baseline | undefined;
  #renewAt = 0;
  #lastSeen: number;
  #trustUntil = 0;
  #clearAt = Number.POSITIVE_INFINITY;
  #past: PastSignal[] = [];
  #expectations: Expectation[] = [];

  constructor(key: string, target: Target, watch: Watch, settings: TrackerSettings, since: number) {
    this.key = key;
    this.subject = subjectKey(target.series);
    this.since = since;
    this.target = target;
    this.watch = watch;
    this.#settings = settings;
    this.#history = this.#newHistory();
    this.#lastSeen = since;
    // Spreads the renewals of many trackers over the buckets, in a way that a restart does not change.
    this.#phase = (key.length % RENEWAL_BUCKETS) * settings.bucket;
  }

  get ready(): boolean {
    return this.#baseline !== undefined;
  }

  /** Returns a suspicion when there is one. The caller then either fires or dismisses it. */
  add(sample: Sample, muted: boolean): Suspicion | undefined {
    const { rule } = this.watch;
    if (sample.time < this.since) return undefined;
    this.catchUp(sample.time);
    if (!rule.absence || sample.value > 0) this.#lastSeen = sample.time;
    if (this.signal) return this.#follow(this.signal, sample);
    if (muted) return this.#forgetRun();
    const baseline = this.#run.length > 0 ? this.#baseline : this.#baselineAt(sample.time);
    const beyond = baseline !== undefined && sample.time >= this.#trustUntil && excessOf(sample.value, baseline) > 1;
    if (!baseline || (!beyond && this.#run.length === 0)) {
      this.#learn(sample);
      return undefined;
    }
    this.#run.push(sample);
    if (beyond) {
      const history = this.#recall(this.#run[0]?.time ?? sample.time);
      if (rule.convinced(this.#run, baseline, history)) return { run: this.#run, baseline, history };
    }
    if (this.#hasFaded(baseline)) this.dismiss();
    return undefined;
  }

  fire({ run, baseline }: Suspicion): void {
    const firedAt = toInstant((run.at(-1)?.time ?? 0) + this.#settings.bucket);
    const breach = { ...this.target, ...baseline, level: this.#levelOf(baseline), firedAt };
    this.lapsed = false;
    this.signal = this.#describe(breach, toInstant(run[0]?.time ?? 0));
  }

  dismiss(): void {
    for (const sample of this.#run) this.#learn(sample);
    this.#forgetRun();
  }

  /** Gives back a signal from before a restart. It takes effect when the fold reaches the time at which it fired. */
  remember(signal: PastSignal): void {
    this.#past = [...this.#past, signal].sort((a, b) => toMs(a.onsetAt) - toMs(b.onsetAt));
  }

  expect(expectation: Expectation): void {
    this.#expectations = [...this.#expectations, expectation].sort((a, b) => toMs(a.at) - toMs(b.at));
  }

  /** Applies the past signals and expectations that are due by the bucket that starts at `time`. */
  catchUp(time: number): void {
    for (let past = this.#past[0]; past?.breach && toMs(past.breach.firedAt) <= time; past = this.#past[0]) {
      this.#past.shift();
      this.#resume(past, past.breach);
    }
    if (this.#clearAt <= time) this.#clear();
    for (let next = this.#expectations[0]; next && toMs(next.onsetAt) <= time; next = this.#expectations[0]) {
      this.#expectations.shift();
      this.#adopt(next);
    }
  }

  /** Gives up on a series that is gone. Returns whether nothing is left of it to keep. */
  expire(now: number): boolean {
    const patience = this.signal && this.watch.rule.absence ? DAY : MEMORY_MS;
    if (now - this.#lastSeen <= patience) return false;
    if (this.signal) {
      this.lapsed = true;
      this.signal = undefined;
      this.#forgetRun();
    }
    return !this.target.objective && now - this.#lastSeen > (this.lapsed ? 2 * DAY : MEMORY_MS);
  }

  #resume({ onsetAt, clearedAt }: PastSignal, breach: Breach): void {
    if (toMs(onsetAt) < this.#trustUntil && !this.watch.rule.fixedWindowMs) return;
    this.signal = this.#describe(breach, onsetAt);
    this.#clearAt = clearedAt ? toMs(clearedAt) : Number.POSITIVE_INFINITY;
  }

  #adopt({ onsetAt, at }: Expectation): void {
    if (this.watch.rule.fixedWindowMs) return;
    const kept = [...this.#history.since(toMs(onsetAt)), ...this.#run];
    this.#history = this.#newHistory();
    for (const sample of kept) this.#history.add(sample);
    this.#clear();
    this.#carried = undefined;
    this.#trustUntil = toMs(at);
  }

  #follow(signal: Fired, sample: Sample): undefined {
    const { breach, severity, onsetAt } = signal;
    if (this.#run.push(sample) > 2 * this.#capacity) this.#run.splice(0, this.#capacity);
    const timing = { buckets: CLEAR_BUCKETS, bucketMs: this.#settings.bucket };
    if (conditionOf(this.#run, breach, this.watch.rule, timing) === "healthy") return this.#clear();
    const level = this.#levelOf(breach);
    if (
      excessOf(level, breach) > 1 &&
      SEVERITIES.indexOf(this.watch.severity(level, breach)) > SEVERITIES.indexOf(severity)
    ) {
      this.signal = this.#describe({ ...breach, level }, onsetAt);
    }
    return undefined;
  }

  #clear(): undefined {
    this.#carried = this.signal && { normal: this.signal.breach.normal, limit: this.signal.breach.limit };
    this.signal = undefined;
    this.#clearAt = Number.POSITIVE_INFINITY;
    this.#renewAt = 0;
    return this.#forgetRun();
  }

  #learn(sample: Sample): void {
    if (sample.time < this.#settings.learnUntil || this.watch.rule.fixedWindowMs) this.#history.add(sample);
  }

  #forgetRun(): undefined {
    if (this.#run.length > 0) this.#run = [];
    return undefined;
  }

  #hasFaded(baseline: Baseline): boolean {
    const timing = { buckets: 2, bucketMs: this.#settings.bucket };
    if (conditionOf(this.#run, baseline, this.watch.rule, timing) === "healthy") return true;
    if (this.#run.length >= this.#capacity) return true;
    // A run of scattered samples, each just beyond the limit, is the series' own noise.
    const scattered = breachesIn(this.#run, baseline).length < this.#run.length / 2;
    return scattered && !this.watch.rule.calmMs && excessOf(meanOf(this.#run), baseline) <= 1;
  }

  /** The present level, from the last two samples and as many more as make up enough requests. */
  #levelOf(baseline: Baseline): number {
    const pooled = latest(this.#run, this.watch.rule.minWeight);
    const level = meanOf(pooled.length > 1 ? pooled : this.#run.slice(-2));
    return excessOf(level, baseline) > 1 ? level : (this.#run.at(-1)?.value ?? level);
  }

  #baselineAt(time: number): Baseline | undefined {
    if (time < this.#renewAt) return this.#baseline;
    const { rule } = this.watch;
    const { bucket, learning } = this.#settings;
    const history = rule.fixedWindowMs ? [] : this.#recall(time);
    const learned = rule.fixedWindowMs || spanOf(history) + bucket >= learning || history.length === this.#capacity;
    const fresh = learned ? rule.learn(history) : undefined;
    if (fresh || history.length >= KEPT_SAMPLES / 2) this.#carried = undefined;
    this.#baseline = fresh ?? this.#carried;
    if (history.length >= SETTLED_SAMPLES) {
      const period = RENEWAL_BUCKETS * bucket;
      this.#renewAt = floorTo(time - this.#phase, period) + period + this.#phase;
    }
    return this.#baseline;
  }

  #recall(time: number): Sample[] {
    const { fixedWindowMs } = this.watch.rule;
    const { learning, learnUntil } = this.#settings;
    const from = fixedWindowMs ? time - fixedWindowMs : Math.min(time, learnUntil) - Math.max(MEMORY_MS, learning);
    return this.#history.since(from);
  }

  get #capacity(): number {
    const { bucket, learning } = this.#settings;
    return Math.max(KEPT_SAMPLES, Math.ceil((this.watch.rule.fixedWindowMs ?? learning) / bucket));
  }

  #newHistory(): History {
    return new History(this.#capacity);
  }

  #describe(breach: Breach, onsetAt: string): Fired {
    const { watch, key, target } = this;
    return {
      ...refOf(target.series),
      key,
      origin: "detector",
      kind: watch.kind,
      severity: watch.severity(breach.level, breach),
      onsetAt,
      summary: watch.summary(breach.level, breach),
      series: target.series,
      breach,
    };
  }
}
