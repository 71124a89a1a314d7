import { setImmediate } from "node:timers/promises";
import { subjectKey } from "../core/subject.ts";
import { floorTo, MINUTE, toMs, type Window } from "../core/time.ts";
import { eachInTurns } from "../core/turns.ts";
import type { Series, Source } from "../sources/source.ts";
import { Frame } from "./frame.ts";
import { Roster } from "./health.ts";
import { maintenanceOf } from "./maintenance.ts";
import { rewinding } from "./rewind.ts";
import { SecondLook } from "./second-look.ts";
import type { DetectionSettings } from "./settings.ts";
import {
  type Detection,
  type Expectation,
  type PastSignal,
  SEVERITIES,
  type Signal,
  type SubjectHealth,
  type Target,
} from "./signal.ts";
import { MEMORY_MS, RENEWAL_BUCKETS, Tracker, type TrackerSettings } from "./tracker.ts";
import { targetKey, targetsOf, watchFor } from "./watches/catalogue.ts";
import { objectiveTargets } from "./watches/objective.ts";

export interface DetectionOptions {
  readonly source: Source;
  readonly settings: DetectionSettings;
  readonly expectations: readonly Expectation[];
  /** Default: by the windows of `settings`. */
  readonly inMaintenance?: ReturnType<typeof maintenanceOf>;
  /**
   * The signals of incidents that are open or ended in the last day. Each carries its baseline, so an outage that is
   * older than the data that a rebuild reads is still known for one.
   */
  readonly past?: readonly PastSignal[];
  /** Nothing from this time on is learned. */
  readonly learnUntil?: number;
}

export function createDetection(options: DetectionOptions): Detection {
  return rewinding(options, (given) => new Fold(given));
}

/** Queries grow or shrink until they return about this many points. */
const CHUNK_POINTS = 400_000;
const FIRST_CHUNK_BUCKETS = 4;
/** How many of each are handled before other work gets a turn, which comes to a millisecond or two. */
const TURN = { samples: 400, newSeries: 100, subjects: 20 };
/** After a gap this long in all telemetry, series get as long again to come back before any is given up. */
const PIPELINE_GAP_MS = 15 * MINUTE;

class Fold implements Detection {
  readonly #source: Source;
  readonly #settings: DetectionSettings & TrackerSettings;
  readonly #past: readonly PastSignal[];
  readonly #expectations = new Map<string, Expectation[]>();
  readonly #inMaintenance: ReturnType<typeof maintenanceOf>;
  readonly #trackers = new Map<string, Tracker>();
  /** Those with a signal, or whose signal lapsed. They are asked for on every pulse. */
  readonly #troubled = new Set<Tracker>();
  /** Keys of the series whose trackers exist. */
  readonly #known = new Set<string>();
  readonly #roster: Roster;
  #through = 0;
  #chunkBuckets = FIRST_CHUNK_BUCKETS;
  #flowing = { since: 0, last: 0 };

  constructor({
    source,
    settings,
    expectations,
    inMaintenance,
    past = [],
    learnUntil = Number.POSITIVE_INFINITY,
  }: DetectionOptions) {
    this.#source = source;
    this.#settings = { ...settings, learnUntil };
    this.#past = past;
    this.#inMaintenance = inMaintenance ?? maintenanceOf(settings.maintenance);
    this.#roster = new Roster(settings.bucket);
    for (const expectation of expectations) this.expect(expectation);
  }

  firing(): readonly Signal[] {
    const signals: Signal[] = [];
    for (const { signal } of this.#troubled) {
      // An objective has no level to learn, so one that was marked as expected is only hidden until it clears.
      if (signal && !this.#expectations.get(signal.key)?.some(({ at }) => signal.onsetAt <= at)) signals.push(signal);
    }
    const rank = ({ severity }: Signal): number => SEVERITIES.indexOf(severity);
    return signals.sort((a, b) => rank(b) - rank(a) || (a.onsetAt + a.key < b.onsetAt + b.key ? -1 : 1));
  }

  lapsed(): ReadonlySet<string> {
    const keys = new Set<string>();
    for (const { key, lapsed } of this.#troubled) if (lapsed) keys.add(key);
    return keys;
  }

  health(): readonly SubjectHealth[] {
    return this.#roster.health(this.#trackers.values(), this.#through);
  }

  through(): number {
    return this.#through;
  }

  expect(expectation: Expectation): void {
    const { signalKey } = expectation;
    this.#expectations.set(signalKey, [...(this.#expectations.get(signalKey) ?? []), expectation]);
    const tracker = this.#trackers.get(signalKey);
    if (!tracker) return;
    tracker.expect(expectation);
    tracker.catchUp(this.#through);
    this.#noteTrouble(tracker);
  }

  async advance(now: number): Promise<void> {
    const { bucket, lateness } = this.#settings;
    const closed = floorTo(now - lateness, bucket);
    if (this.#through === 0) await this.#begin(closed);
    while (this.#through < closed) {
      const from = this.#through;
      const to = Math.min(closed, from + this.#chunkBuckets * bucket);
      const { items, truncated, completeThrough } = await this.#source.series({ from, to, stepMs: bucket });
      const buckets = (to - from) / bucket;
      if (truncated && buckets > 1) {
        this.#chunkBuckets = Math.floor(buckets / 2);
      } else if (completeThrough < to) {
        // The source is behind, so only what it has complete is closed.
        return this.advance(Math.min(completeThrough, to - bucket) + lateness);
      } else {
        await this.#fold(items, { from, to }, truncated);
        const points = items.reduce((sum, { times }) => sum + times.length, 1);
        this.#chunkBuckets = Math.max(1, Math.min(4 * buckets, Math.floor((buckets * CHUNK_POINTS) / points)));
      }
    }
  }

  /** Goes back just far enough for every tracker to reach the state that it would have had without a restart. */
  async #begin(closed: number): Promise<void> {
    const { bucket, learning, objectives } = this.#settings;
    const start = floorTo(closed - Math.max(MEMORY_MS, learning) - 2 * RENEWAL_BUCKETS * bucket, bucket);
    const targets = objectives.flatMap(objectiveTargets);
    const from = Math.min(start, ...targets.map(({ objective }) => closed - (objective?.windowMs ?? 0)));
    const earlier = from < start && {
      ...{ from, to: start, stepMs: bucket },
      subjects: targets.map(({ series }) => series),
    };
    const items = earlier ? (await this.#source.series({ ...earlier, families: ["requests"] })).items : [];
    for (const target of targets) this.#track(target, from);
    const objectiveKeys = new Set(this.#trackers.keys());
    for (const signal of this.#past) {
      const { breach, clearedAt, key, onsetAt } = signal;
      if (!breach || (clearedAt && toMs(clearedAt) <= from) || (breach.objective && !objectiveKeys.has(key))) continue;
      const { measure, series, callee, metric, objective } = breach;
      this.#track({ measure, series, callee, metric, objective }, toMs(onsetAt))?.remember(signal);
    }
    await this.#feed(new Frame(bucket, items), start, true);
    this.#through = start;
  }

  async #fold(items: readonly Series[], { from, to }: Window, truncated: boolean): Promise<void> {
    // What a truncated reading leaves out is not absent.
    const frame = new Frame(this.#settings.bucket, [], truncated ? [] : undefined);
    const unknown: [string, Series][] = [];
    await eachInTurns(items, (series) => frame.add(series));
    // Otherwise the first watch for silence would work out all of these at once.
    await eachInTurns(frame.bySubject.keys(), (key) => frame.heard(key), TURN.subjects);
    await eachInTurns(frame.byKey, (entry) => this.#known.has(entry[0]) || unknown.push(entry));
    const meet = ([key, series]: [string, Series]): void => {
      this.#known.add(key);
      for (const target of targetsOf(series, frame)) {
        const isOwn = target.series.name === series.name && target.series.detail === series.detail;
        this.#track(target, isOwn ? (series.times[0] ?? from) : frame.firstHeard(subjectKey(series)));
      }
    };
    await eachInTurns(unknown, meet, TURN.newSeries);
    await this.#feed(frame, to, false);
    this.#roster.note(frame);
    this.#through = to;
    await this.#expire(frame.alive());
  }

  async #feed(frame: Frame, to: number, objectivesOnly: boolean): Promise<void> {
    const secondLook = new SecondLook(this.#source, frame.bucketMs);
    let work = 0;
    for (const tracker of this.#trackers.values()) {
      if (objectivesOnly && !tracker.target.objective) continue;
      const samples = tracker.watch.samples(frame);
      for (const sample of samples) {
        const suspicion = tracker.add(sample, this.#inMaintenance(tracker.target.series, sample.time));
        if (!suspicion) continue;
        // When the second look fails, a page too many is better than an outage missed.
        if (await secondLook.excuses(tracker, suspicion).catch(() => false)) tracker.dismiss();
        else tracker.fire(suspicion);
      }
      tracker.catchUp(to);
      this.#noteTrouble(tracker);
      work += samples.length + 1;
      if (work < TURN.samples) continue;
      work = 0;
      await setImmediate();
    }
  }

  #noteTrouble(tracker: Tracker): void {
    if (tracker.signal || tracker.lapsed) this.#troubled.add(tracker);
    else this.#troubled.delete(tracker);
  }

  #track(target: Target, since: number): Tracker | undefined {
    const key = targetKey(target);
    const watch = this.#trackers.has(key) ? undefined : watchFor(target, this.#settings.bucket);
    if (watch) {
      const tracker = new Tracker(key, target, watch, this.#settings, since);
      for (const expectation of this.#expectations.get(key) ?? []) tracker.expect(expectation);
      this.#trackers.set(key, tracker);
    }
    return this.#trackers.get(key);
  }

  /** A series is gone only if others kept arriving without it. */
  async #expire(alive: readonly number[]): Promise<void> {
    const period = RENEWAL_BUCKETS * this.#settings.bucket;
    const before = this.#flowing.last;
    for (const time of alive) {
      const { since, last } = this.#flowing;
      this.#flowing = { since: time - last > PIPELINE_GAP_MS ? time : since, last: time };
    }
    const now = floorTo(this.#flowing.last, period);
    if (now <= before || now - this.#flowing.since < PIPELINE_GAP_MS) return;
    const size = this.#trackers.size;
    await eachInTurns(this.#trackers.values(), (tracker) => {
      if (!tracker.expire(now)) return;
      this.#trackers.delete(tracker.key);
      this.#troubled.delete(tracker);
    });
    // Series that are watched by no tracker of their own, such as log templates, come and go as well.
    if (this.#trackers.size < size || now % MEMORY_MS === 0) this.#known.clear();
    this.#roster.forget(now);
  }
}
