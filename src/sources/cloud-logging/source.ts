import { entryOf } from "../../core/maps.ts";
import { refOf, type SubjectRef, subjectKey } from "../../core/subject.ts";
import { type Clock, floorTo, MINUTE } from "../../core/time.ts";
import { logLevel, logTemplate } from "../../telemetry/log-template.ts";
import { type Naming, subjectNamed, vendorNames } from "../naming.ts";
import {
  type LogLine,
  type LogQuery,
  type LogSeries,
  type Reading,
  type SeriesQuery,
  type Source,
  seriesKey,
} from "../source.ts";
import type { VendorApi } from "../vendor-api.ts";
import { type Entry, filterOf, pageSchema, type Search } from "./entries.ts";
import type { CloudLoggingSettings } from "./settings.ts";

export interface CloudLoggingOptions {
  readonly api: VendorApi;
  readonly settings: CloudLoggingSettings;
  readonly naming: Naming;
  readonly clock: Clock;
  credential(): Promise<Record<string, string>>;
}

const PAGE_SIZE = 1000;
/** A project may make 60 calls a minute, and others need some. */
const MOST_PAGES = 5;
/** More names than this would overrun the length of a filter. */
const MOST_NAMES = 25;
const WARNING = 13;

export class CloudLoggingSource implements Pick<Source, "logs" | "series"> {
  readonly #options: CloudLoggingOptions;

  constructor(options: CloudLoggingOptions) {
    const { naming, settings } = options;
    this.#options = { ...options, naming: { ...naming, environment: settings.environment ?? naming.environment } };
  }

  logs(query: LogQuery): Promise<Reading<LogLine>> {
    const { subject, template, contains, minSeverity = 0, limit } = query;
    const fits = ({ body, severity }: LogLine): boolean =>
      severity >= minSeverity &&
      (!contains || body.toLowerCase().includes(contains.toLowerCase())) &&
      (template === undefined || logTemplate(body) === template);
    // Only warnings and errors are counted by template, so only there is one looked for.
    const search = template === undefined ? query : { ...query, minSeverity: Math.max(minSeverity, WARNING) };
    return this.#search(search, subject && [subject], fits, limit);
  }

  /** Counts warnings and errors. The API has no aggregation, and the other lines are far too many to fetch. */
  async series(query: SeriesQuery): Promise<Reading<LogSeries>> {
    const { stepMs = MINUTE } = query;
    const lines = await this.#search({ ...query, minSeverity: WARNING }, query.subjects, () => true, Infinity);
    const found = new Map<string, { ref: Omit<LogSeries, "times" | "values">; counts: Map<number, number> }>();
    for (const line of lines.items.toReversed()) {
      const [name, detail] = [logTemplate(line.body), logLevel(line.severity)];
      if ((query.name ?? name) !== name || (query.detail ?? detail) !== detail) continue;
      const ref = { ...refOf(line), family: "logs", name, detail, query: lines.queries?.[0] } as const;
      const { counts } = entryOf(found, seriesKey(ref), () => ({ ref, counts: new Map() }));
      const time = floorTo(line.time, stepMs);
      counts.set(time, (counts.get(time) ?? 0) + 1);
    }
    const items = [...found.values()].map(({ ref, counts }) => ({
      ...ref,
      times: [...counts.keys()],
      values: { count: [...counts.values()] },
    }));
    // Cut short, only the newest lines are there, and every template would seem to have just begun.
    if (!lines.truncated) return { ...lines, items, resolutionMs: stepMs };
    const failures = [`Cloud Logging has more warnings and errors than can be counted in ${MOST_PAGES} pages.`];
    return { ...lines, items: [], resolutionMs: stepMs, failures };
  }

  async #search(
    search: Search,
    subjects: readonly SubjectRef[] | undefined,
    fits: (line: LogLine) => boolean,
    limit: number,
  ): Promise<Reading<LogLine>> {
    const { api, settings, naming, clock, credential } = this.#options;
    const names = subjects && [...new Set(subjects.flatMap((subject) => vendorNames(naming, subject)))];
    const wanted = subjects && new Set(subjects.map(subjectKey));
    const filter = filterOf(
      { ...search, names: names && names.length <= MOST_NAMES ? names : undefined },
      settings.filter,
    );
    const asked = {
      resourceNames: [`projects/${settings.project}`],
      filter,
      orderBy: "timestamp desc",
      pageSize: PAGE_SIZE,
    };
    const url = `${settings.url.replace(/\/+$/, "")}/v2/entries:list`;
    const items: LogLine[] = [];
    // An empty page with a token means that the search goes on.
    let token: string | undefined = names?.length === 0 ? undefined : "";
    for (let pages = 0; token !== undefined && pages < MOST_PAGES && items.length <= limit; pages++) {
      const body: typeof asked & { pageToken?: string } = { ...asked, ...(token ? { pageToken: token } : {}) };
      const page = await api.ask(
        async () => ({ method: "POST", url, headers: await credential(), body, timeout: settings.timeout }),
        pageSchema,
      );
      items.push(...page.entries.flatMap((entry) => this.#linesOf(entry, wanted)).filter(fits));
      token = page.nextPageToken || undefined;
    }
    const isUnfinished = token !== undefined && items.length < limit;
    return {
      items: items.slice(0, limit),
      resolutionMs: 0,
      completeThrough: Math.min(search.to, clock()),
      truncated: token !== undefined || items.length > limit,
      queries: [filter],
      ...(isUnfinished && { failures: [`Cloud Logging had not finished its search after ${MOST_PAGES} pages.`] }),
    };
  }

  #linesOf({ name, namespace, ...line }: Entry, wanted?: ReadonlySet<string>): LogLine[] {
    const named = subjectNamed(this.#options.naming, {}, name);
    if (!named) return [];
    const about = { ...named, namespace: named.namespace || namespace };
    if (!wanted || wanted.has(subjectKey(about))) return [{ ...about, ...line }];
    // A service's own telemetry often leaves out the Kubernetes namespace that its logs carry.
    return wanted.has(subjectKey(named)) ? [{ ...named, ...line }] : [];
  }
}
