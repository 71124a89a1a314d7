import { withoutAgentWork } from "../agents/conduct/own-work.ts";
import { subjectKey } from "../core/subject.ts";
import { withoutOwnTelemetry } from "../observe/unseen.ts";
import { asSource, type OutsideSource } from "../sources/outside.ts";
import { createDetection, type DetectionOptions } from "./detection.ts";
import {
  type Detection,
  type Expectation,
  type Health,
  SEVERITIES,
  type Signal,
  type SubjectHealth,
} from "./signal.ts";

/** Of two sources' opinions of a subject, the later in this list stands. */
const TELLING: readonly Health[] = ["stale", "learning", "healthy", "degraded", "failing"];
/** A source that is this many buckets behind where it should be no longer vouches for anything. */
const STALLED_BUCKETS = 5;

/** Detection on one outside source, which moves at that source's own pace. */
export class OutsideWatch {
  readonly name: string;
  readonly fold: Detection;
  readonly #lagMs: number;
  readonly #stalledMs: number;
  /** What fired before a restart. It stands until the source has been read up to the present. */
  #inherited: readonly Signal[] | undefined;

  constructor(outside: OutsideSource, { past = [], ...options }: DetectionOptions) {
    const { bucket } = options.settings;
    const own = past.filter(({ source }) => source === outside.name);
    const source = asSource({ ...outside, families: outside.watched ?? outside.families }, bucket);
    this.name = outside.name;
    this.fold = createDetection({ ...options, past: own, source: withoutAgentWork(withoutOwnTelemetry(source)) });
    this.#lagMs = outside.lagMs;
    this.#stalledMs = outside.lagMs + STALLED_BUCKETS * bucket;
    this.#inherited = own.filter(({ clearedAt }) => !clearedAt).map((signal) => ({ ...signal, unconfirmed: true }));
  }

  async advance(now: number): Promise<void> {
    await this.fold.advance(now - this.#lagMs);
    this.#inherited = undefined;
  }

  firing(): readonly Signal[] {
    return this.#inherited ?? this.fold.firing().map((signal) => ({ ...signal, source: this.name }));
  }

  health(present: number): readonly SubjectHealth[] {
    const isStalled = present - this.fold.through() > this.#stalledMs;
    return this.fold
      .health()
      .map((one) => (isStalled && /healthy|learning/.test(one.health) ? { ...one, health: "stale" } : one));
  }
}

/**
 * One fold for each source, so that a source that lags or is down holds up no other. `advance` and `through` are of
 * our own store; each of `outside` is advanced by a loop of its own.
 */
export class DetectionAcross implements Detection {
  readonly outside: readonly OutsideWatch[];
  readonly #own: Detection;

  constructor(options: DetectionOptions, sources: readonly OutsideSource[]) {
    this.#own = createDetection({ ...options, past: options.past?.filter(({ source }) => source === undefined) });
    this.outside = sources
      .filter(({ watched, families }) => (watched ?? families).length > 0)
      .map((source) => new OutsideWatch(source, options));
  }

  advance(now: number): Promise<void> {
    return this.#own.advance(now);
  }

  through(): number {
    return this.#own.through();
  }

  firing(): readonly Signal[] {
    const rank = ({ severity }: Signal): number => SEVERITIES.indexOf(severity);
    const all = [this.#own, ...this.outside].flatMap((one) => one.firing()).sort((a, b) => rank(b) - rank(a));
    const keys = new Set<string>();
    return all.filter(({ key }) => !keys.has(key) && keys.add(key));
  }

  lapsed(): ReadonlySet<string> {
    return new Set(this.#folds().flatMap((fold) => [...fold.lapsed()]));
  }

  health(): readonly SubjectHealth[] {
    const all = [...this.#own.health(), ...this.outside.flatMap((one) => one.health(this.through()))];
    all.sort((a, b) => TELLING.indexOf(a.health) - TELLING.indexOf(b.health));
    const bySubject = new Map(all.map((one) => [subjectKey(one), one]));
    return [...bySubject].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, one]) => one);
  }

  expect(expectation: Expectation): void {
    for (const fold of this.#folds()) fold.expect(expectation);
  }

  #folds(): Detection[] {
    return [this.#own, ...this.outside.map(({ fold }) => fold)];
  }
}
