import { entryOf } from "../core/maps.ts";
import { subjectKey } from "../core/subject.ts";
import { type MetricSeries, type Series, seriesKey } from "../sources/source.ts";

/** The series of a stretch of buckets, indexed for looking up. */
export class Frame {
  readonly bucketMs: number;
  readonly byKey = new Map<string, Series>();
  readonly bySubject = new Map<string, Series[]>();
  readonly metricsByName = new Map<string, MetricSeries[]>();
  readonly #derived = new Map<string, unknown>();
  #alive: readonly number[] | undefined;

  /** `alive` is given for a frame that holds only some subjects, which cannot tell when the others were heard. */
  constructor(bucketMs: number, series: readonly Series[] = [], alive?: readonly number[]) {
    this.bucketMs = bucketMs;
    this.#alive = alive;
    for (const one of series) this.add(one);
  }

  add(series: Series): void {
    this.byKey.set(seriesKey(series), series);
    entryOf(this.bySubject, subjectKey(series), () => []).push(series);
    if (series.family === "metrics") entryOf(this.metricsByName, series.name, () => []).push(series);
  }

  /** Works out something that many watches need only once for the frame. */
  once<Value>(key: string, derive: () => Value): Value {
    return entryOf(this.#derived, key, derive) as Value;
  }

  /** The buckets in which a subject, given by its key, sent anything. */
  heard(key: string): ReadonlySet<number> {
    return this.once(`heard${key}`, () => {
      const times = new Set<number>();
      for (const series of this.bySubject.get(key) ?? []) for (const time of series.times) times.add(time);
      return times;
    });
  }

  firstHeard(key: string): number {
    return this.once(`first${key}`, () => [...this.heard(key)].reduce((a, b) => Math.min(a, b)));
  }

  /** The buckets in which telemetry was arriving. Only in these does an absence mean anything. */
  alive(): readonly number[] {
    this.#alive ??= [...new Set([...this.bySubject.keys()].flatMap((key) => [...this.heard(key)]))].sort(
      (a, b) => a - b,
    );
    return this.#alive;
  }
}
