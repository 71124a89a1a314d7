import { groupBy, maxBy } from "../core/lists.ts";
import { median } from "../core/statistics.ts";
import { type SubjectRef, subjectKey } from "../core/subject.ts";
import type { Window } from "../core/time.ts";
import { metricRole } from "../sources/metric-role.ts";
import type { Series, SeriesFamily } from "../sources/source.ts";
import type { Periods } from "./compare.ts";
import type { Survey } from "./survey.ts";
import { type Metric, Usual } from "./usual.ts";

type SeriesIn<Family extends SeriesFamily> = Extract<Series, { family: Family }>;

/** A survey, indexed, and split at an onset into what is usual and what is in question. */
export class Scene {
  readonly survey: Survey;
  readonly onset: number;
  readonly periods: Periods;
  readonly stepMs: number;
  /** The usual time between data points, which for sparse metrics is several steps. */
  readonly sampleMs: number;
  readonly metrics: readonly Metric[];
  readonly usual: Usual;
  readonly #byFamily: ReadonlyMap<string, readonly Series[]>;
  readonly #bySubject: ReadonlyMap<string, readonly Series[]>;
  readonly #extents = new Map<SeriesFamily, Window>();
  readonly #dependencies: ReadonlySet<string>;

  constructor(survey: Survey, onset: number, periods: Periods) {
    this.survey = survey;
    this.onset = onset;
    this.periods = periods;
    this.stepMs = survey.stepMs;
    this.sampleMs = sampleInterval(survey);
    this.#byFamily = groupBy(survey.series, ({ family }) => family);
    this.#bySubject = groupBy(survey.series, (series) => series.family + subjectKey(series));
    this.#dependencies = new Set(survey.subjects.filter(({ kind }) => kind === "dependency").map(subjectKey));
    for (const { family, times } of survey.series) {
      const { from = Number.POSITIVE_INFINITY, to = 0 } = this.#extents.get(family) ?? {};
      const end = (times.at(-1) ?? 0) + survey.stepMs;
      this.#extents.set(family, { from: Math.min(from, times[0] ?? from), to: Math.max(to, end) });
    }
    this.metrics = this.all("metrics").map((series) => ({ series, role: metricRole(series) }));
    this.usual = new Usual(survey, this.metrics, periods.baseline);
  }

  all<Family extends SeriesFamily>(family: Family): readonly SeriesIn<Family>[] {
    return (this.#byFamily.get(family) ?? []) as readonly SeriesIn<Family>[];
  }

  of<Family extends SeriesFamily>(subject: SubjectRef, family: Family): readonly SeriesIn<Family>[] {
    return (this.#bySubject.get(family + subjectKey(subject)) ?? []) as readonly SeriesIn<Family>[];
  }

  /** The periods, cut to when any subject sent this family, so that a feed's start or end is not read as a change. */
  reported(family: SeriesFamily): Periods {
    const { from, to } = this.#extents.get(family) ?? { from: 0, to: 0 };
    const { baseline, during } = this.periods;
    return {
      baseline: { from: Math.max(baseline.from, from), to: baseline.to },
      during: { from: during.from, to: Math.min(during.to, to) },
    };
  }

  hasBaseline(): boolean {
    return this.survey.series.some(({ times }) => (times[2] ?? Number.POSITIVE_INFINITY) < this.periods.baseline.to);
  }

  /** Whether spans show where the subject's time goes, before the onset and after it. */
  isTraced(subject: SubjectRef): boolean {
    const { from } = this.periods.during;
    return this.of(subject, "requests").some(({ times }) => (times[0] ?? from) < from && (times.at(-1) ?? 0) >= from);
  }

  /** Whether the subject is seen only in its callers' spans. */
  isDependency(subject: SubjectRef): boolean {
    return this.#dependencies.has(subjectKey(subject));
  }
}

export function sampleInterval({ series, stepMs }: Survey): number {
  const times = maxBy(series, (one) => one.times.length)?.times ?? [];
  return median(times.slice(1).map((time, index) => time - (times[index] ?? time))) || stepMs;
}
