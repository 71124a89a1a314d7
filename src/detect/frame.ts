import { type SubjectRef, subjectKey } from "../core/subject.ts";
import { type Series, seriesKey } from "../sources/source.ts";

/** The series of a stretch of buckets, indexed for looking up. */
export class Frame {
  readonly bucketMs: number;
  readonly byKey = new Map<string, Series>();
  readonly bySubject = new Map<string, Series[]>();
  readonly #heard = new Map<string, ReadonlySet<number>>();
  #alive: readonly number[] | undefined;

  /** `alive` is given for a frame that holds only some subjects, which cannot tell when the others were heard. */
  constructor(bucketMs: number, series: readonly Series[] = [], alive?: readonly number[]) {
    this.bucketMs = bucketMs;
    this.#alive = alive;
    for (const one of series) this.add(one);
  }

  add(series: Series): void {
    this.byKey.set(seriesKey(series), series);
    const key = subjectKey(series);
    const siblings = this.bySubject.get(key);
    if (siblings) siblings.push(series);
    else this.bySubject.set(key, [series]);
  }

  of(subject: SubjectRef): readonly Series[] {
    return this.bySubject.get(subjectKey(subject)) ?? [];
  }

  /** The buckets in which a subject, given by its key, sent anything. */
  heard(key: string): ReadonlySet<number> {
    let times = this.#heard.get(key);
    if (!times) {
      const found = new Set<number>();
      for (const series of this.bySubject.get(key) ?? []) for (const time of series.times) found.add(time);
      times = found;
      this.#heard.set(key, times);
    }
    return times;
  }

  /** The buckets in which telemetry was arriving. Only in these does an absence mean anything. */
  alive(): readonly number[] {
    this.#alive ??= [...new Set([...this.bySubject.keys()].flatMap((key) => [...this.heard(key)]))].sort(
      (a, b) => a - b,
    );
    return this.#alive;
  }
}
