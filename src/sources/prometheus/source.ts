import { messageOf } from "../../core/errors.ts";
import { entryOf } from "../../core/maps.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import { type Clock, ceilTo, DAY, floorTo, SECOND, type Window } from "../../core/time.ts";
import { type Naming, subjectLabelOf, subjectNamed } from "../naming.ts";
import {
  type Change,
  type ChangeQuery,
  FailedQuery,
  type Reading,
  type Series,
  type SeriesQuery,
  type Source,
  type SubjectInfo,
} from "../source.ts";
import type { PrometheusClient, Row, Table } from "./client.ts";
import { metricsOf, storedName } from "./metrics.ts";
import { oneOf, queriesFor, selector } from "./promql.ts";
import { seriesOf } from "./series.ts";
import type { Metric, PrometheusSettings } from "./settings.ts";
import { changesIn, VERSION_LABELS, VERSION_METRICS } from "./versions.ts";

export interface PrometheusOptions {
  readonly client: PrometheusClient;
  readonly settings: PrometheusSettings;
  readonly naming: Naming;
  readonly bucketMs: number;
  readonly clock: Clock;
}

type Answer = Table & { readonly query: string };
type Placed = Row & { readonly about: SubjectRef };

/** At most so many looks at a window tell when a subject was first and last seen, and when its version changed. */
const LOOKS = { subjects: 60, versions: 1000 };
/** Beyond this many subjects, a filter saves little and makes a URL too long. */
const MOST_FILTERED = 20;

export class PrometheusSource implements Pick<Source, "series" | "subjects" | "changes"> {
  readonly #options: PrometheusOptions;
  readonly #labels: readonly string[];
  /** For each metric and subject, the label that was seen to name it, with its values. */
  readonly #namedBy = new Map<string, Map<string, Set<string>>>();

  constructor(options: PrometheusOptions) {
    this.#options = options;
    // No PromQL label is spelled with a dot, as some other vendors' are.
    this.#labels = Object.values(options.naming.labels).flatMap((names) => names.filter((name) => /^\w+$/.test(name)));
  }

  async series(query: SeriesQuery): Promise<Reading<Series>> {
    const { settings, bucketMs } = this.#options;
    const stepMs = query.stepMs ?? bucketMs;
    const through = floorTo(this.#through(query), stepMs);
    const first = ceilTo(query.from, stepMs) + stepMs;
    const metrics = first <= through ? await this.metricsIn(query, query.name) : [];
    const answers: Answer[] = [];
    const items = await Promise.all(
      metrics.map(async (metric) => {
        const matchers = [settings.where, this.#filterFor(metric, query.subjects)];
        const queries = queriesFor(metric, {
          naming: this.#labels,
          matchers,
          stepMs,
          scrapeMs: settings.scrapeInterval,
        });
        const measured = await Promise.all(
          queries.map(async ([measure, text]) => {
            const answer = await this.#ask(text, first, through, stepMs).catch((error) => {
              throw Object.assign(new FailedQuery(`for ${metric.name}, ${messageOf(error)}`), { query: text });
            });
            const rows = this.#place(answer.rows, metric, query.subjects);
            answers.push({ ...answer, rows });
            return rows.map((row) => ({ measure, row, about: row.about }));
          }),
        );
        return seriesOf(metric, measured.flat(), {
          naming: new Set(this.#labels),
          stepMs,
          query: queries[0]?.[1] ?? "",
        });
      }),
    );
    const wanted = items.flat().filter(({ detail }) => query.detail === undefined || detail === query.detail);
    return this.#reading(wanted, answers, query, stepMs);
  }

  /** Of a long window only the last day is searched, since Prometheus would have to open all that it keeps. */
  async subjects({ from, to }: Window): Promise<Reading<SubjectInfo>> {
    const { settings } = this.#options;
    const window = { from: Math.max(from, this.#through({ from, to }) - DAY), to: this.#through({ from, to }) };
    const metrics = await this.metricsIn(window);
    const [first, last, stepMs] = this.#looksAt(window, LOOKS.subjects);
    const scope = { naming: this.#labels, matchers: [], stepMs, scrapeMs: settings.scrapeInterval };
    const seen = new Map<string, SubjectInfo>();
    const answers = await Promise.all(
      metrics.map(async (metric) => {
        const stored = selector(storedName(metric), [metric.where, settings.where]);
        const text = (metric.query && queriesFor(metric, scope)[0]?.[1]) || this.#presenceOf(stored);
        const answer = await this.#ask(text, first, last, stepMs);
        for (const { about, points } of this.#place(answer.rows, metric)) {
          const known = seen.get(subjectKey(about));
          const times = [...points.map(([time]) => time), ...(known ? [known.firstSeen, known.lastSeen] : [])];
          const [firstSeen, lastSeen] = [Math.min(...times), Math.max(...times)];
          seen.set(subjectKey(about), { ...about, kind: "service", version: "", firstSeen, lastSeen });
        }
        return answer;
      }),
    );
    return this.#reading([...seen.values()], answers, window, 0);
  }

  async changes(query: ChangeQuery): Promise<Reading<Change>> {
    const [first, last, stepMs] = this.#looksAt(query, LOOKS.versions);
    const versions = selector("", [VERSION_METRICS, this.#options.settings.where]);
    const answer = await this.#ask(
      this.#presenceOf(versions, ["__name__", ...VERSION_LABELS]),
      first - stepMs,
      last,
      stepMs,
    );
    const changes = changesIn(this.#place(answer.rows, undefined, query.subjects), stepMs);
    const items = changes.map((change) => ({
      ...change,
      time: Math.max(change.time, query.from),
      query: answer.query,
    }));
    return this.#reading(items, [answer], query, 0);
  }

  /** The configured metrics that are there to be read, so that the others cost no query. */
  async metricsIn(window: Window, name?: string): Promise<Metric[]> {
    const { client, settings } = this.#options;
    const all = metricsOf(settings).filter((metric) => name === undefined || metric.name === name);
    const stored = all.filter(({ query }) => !query).map(storedName);
    const matchers = [oneOf("__name__", stored), settings.where];
    const present = stored.length > 0 ? await client.names(selector("", matchers), window) : [];
    return all.filter((metric) => metric.query || present.includes(storedName(metric)));
  }

  #presenceOf(series: string, more: readonly string[] = []): string {
    return `count by (${[...this.#labels, ...more].join(", ")}) (${series})`;
  }

  #looksAt(window: Window, most: number): [first: number, last: number, stepMs: number] {
    const last = floorTo(this.#through(window), SECOND);
    const stepMs = ceilTo(Math.max(1, (last - window.from) / most), this.#options.bucketMs);
    const end = stepMs === this.#options.bucketMs && floorTo(last, stepMs) > window.from ? floorTo(last, stepMs) : last;
    return [end - Math.max(0, Math.ceil((end - window.from) / stepMs) - 1) * stepMs, end, stepMs];
  }

  #through({ to }: Window): number {
    return Math.min(to, this.#options.clock() - this.#options.settings.lag);
  }

  async #ask(query: string, first: number, last: number, stepMs: number): Promise<Answer> {
    return { ...(await this.#options.client.range(query, first, last, stepMs)), query };
  }

  /** Finds each row's subject, and keeps the rows of those that were asked for. */
  #place(rows: readonly Row[], metric?: Metric, subjects?: readonly SubjectRef[]): Placed[] {
    const { naming } = this.#options;
    const wanted = subjects && new Set(subjects.map(subjectKey));
    return rows.flatMap((row) => {
      const about = subjectNamed(naming, row.labels, metric?.subject);
      if (!about || row.points.length === 0) return [];
      const label = subjectLabelOf(naming, row.labels);
      if (metric && label && !metric.subject) {
        const labels = entryOf(this.#namedBy, metric.name + subjectKey(about), () => new Map<string, Set<string>>());
        entryOf(labels, label, () => new Set<string>()).add(row.labels[label] ?? "");
      }
      return !wanted || wanted.has(subjectKey(about)) ? { ...row, about } : [];
    });
  }

  /** Any of many labels may name a subject, so Prometheus can filter only once it is known which one does. */
  #filterFor({ name }: Metric, subjects: readonly SubjectRef[] = []): string | undefined {
    const known = subjects.map((subject) => this.#namedBy.get(name + subjectKey(subject)));
    if (known.length > MOST_FILTERED || known.includes(undefined)) return undefined;
    const pairs = known.flatMap((labels) => [...(labels ?? [])]);
    const [label, ...others] = new Set(pairs.map(([one]) => one));
    return label && others.length === 0
      ? oneOf(label, [...new Set(pairs.flatMap(([, values]) => [...values]))])
      : undefined;
  }

  #reading<Item>(
    items: readonly Item[],
    answers: readonly Answer[],
    window: Window,
    resolutionMs: number,
  ): Reading<Item> {
    const warnings = [...new Set(answers.flatMap((answer) => answer.warnings))];
    const telling = answers.filter(({ rows }) => rows.length > 0);
    return {
      items,
      resolutionMs,
      completeThrough: this.#through(window),
      truncated: warnings.length > 0,
      queries: (telling.length > 0 ? telling : answers).map(({ query }) => query).sort(),
      ...(warnings.length > 0 && { failures: warnings.map((warning) => `Prometheus answered in part: ${warning}`) }),
    };
  }
}
