import { entryOf } from "../../core/maps.ts";
import { refOf, type SubjectRef, subjectKey } from "../../core/subject.ts";
import { type Clock, ceilTo, DAY, floorTo, HOUR, type Window } from "../../core/time.ts";
import type {
  Change,
  ChangeQuery,
  Edge,
  LogLine,
  LogQuery,
  Reading,
  Series,
  SeriesQuery,
  Source,
  Span,
  SpanQuery,
  SubjectInfo,
} from "../source.ts";
import { bySubject, type Cell, toSeries, witnesses } from "./cells.ts";
import { deploymentsStatement, fetchDeployments, Roll } from "./changes.ts";
import { isSubject, pipe } from "./dql.ts";
import { History, type Picker, type Slice } from "./history.ts";
import { logCells, logsTable } from "./logs.ts";
import { Metrics } from "./metrics.ts";
import type { DqlPort } from "./port.ts";
import { logSearch, type Search, spanSearch } from "./samples.ts";
import type { DynatraceSettings } from "./settings.ts";
import { stepCells, stepsTable } from "./steps.ts";
import { fetchTable, type Group, statementOf } from "./table.ts";
import { callsTable, requestCells, requestsTable, Switchboard } from "./traffic.ts";

/** The steps inside a request take one more scan of every span, so only a diagnosis reads them. */
export const WATCHED = ["requests", "calls", "logs", "metrics"] as const;
export const FAMILIES = [...WATCHED, "steps"] as const;
type Family = (typeof FAMILIES)[number];

const TABLES = { requests: requestsTable, calls: callsTable, steps: stepsTable, logs: logsTable };
/** A longer read gets this much of its end, and is marked as truncated. */
const LONGEST_READ = DAY;
/** A longer list of subjects is of those that have been read anyway. */
const LONGEST_ROLL_CALL = 6 * HOUR;
/** A new version is known by the one before it. */
const BUCKETS_BEFORE_CHANGE = 10;

export class DynatraceSource implements Source {
  readonly #port: DqlPort;
  readonly #settings: DynatraceSettings;
  readonly #bucketMs: number;
  readonly #clock: Clock;
  readonly #metrics: Metrics;
  readonly #histories: Readonly<Record<Family, History<Cell>>>;
  readonly #deployments: History<Change>;

  constructor(port: DqlPort, settings: DynatraceSettings, bucketMs: number, clock: Clock) {
    this.#port = port;
    this.#settings = settings;
    this.#bucketMs = bucketMs;
    this.#clock = clock;
    this.#metrics = new Metrics(port, settings.metrics, clock);
    const switchboard = new Switchboard();
    const history = (family: keyof typeof TABLES, cellsOf: (groups: readonly Group[]) => Cell[]): History<Cell> =>
      new History(bucketMs, async (window) => {
        const fetched = await fetchTable(port, TABLES[family](window, settings, bucketMs));
        return { ...fetched, rows: cellsOf(fetched.rows) };
      });
    this.#histories = {
      requests: history("requests", (groups) => groups.flatMap(requestCells)),
      calls: history("calls", (groups) => switchboard.cells(groups)),
      steps: history("steps", (groups) => groups.flatMap(stepCells)),
      logs: history("logs", (groups) => groups.flatMap(logCells)),
      metrics: new History(bucketMs, (window) => this.#metrics.fetch(window, bucketMs)),
    };
    this.#deployments = new History(bucketMs, (window) => fetchDeployments(port, window, settings));
  }

  async series(query: SeriesQuery): Promise<Reading<Series>> {
    const { families = FAMILIES, subjects, name, detail } = query;
    const stepMs = ceilTo(query.stepMs ?? 1, this.#bucketMs);
    const wanted = new Set<string>(families);
    // A dependency's requests are found among calls.
    const needed = FAMILIES.filter((family) => wanted.has(family) || (family === "calls" && wanted.has("requests")));
    const keys = subjects && [...new Set(subjects.map(subjectKey))];
    const pick = keys && ((all: readonly Cell[]) => keys.flatMap((key) => bySubject(all).get(key) ?? []));
    const { rows, truncated } = await this.#read(needed, query, pick);
    const cells = rows.filter(
      ({ head }) =>
        wanted.has(head.family) && (name ?? head.name) === head.name && (detail ?? head.detail) === head.detail,
    );
    const served = new Set([...new Set(cells.filter(({ seen }) => seen).map(({ head }) => head))].map(subjectKey));
    const window = this.#closed(query);
    const statements = new Map<string, string>();
    const statementFor = (family: keyof typeof TABLES): string =>
      entryOf(statements, family, () => statementOf(TABLES[family](window, this.#settings, this.#bucketMs)));
    const items = toSeries(cells, stepMs).map((series): Series => {
      if (series.family === "metrics") return { ...series, query: this.#metrics.statement(series.name, window) };
      if (series.family === "requests" && !served.has(subjectKey(series)))
        return { ...series, query: statementFor("calls") };
      return { ...series, query: narrowed(statementFor(series.family), series) };
    });
    const tables = needed.filter((family) => family !== "metrics");
    const queries = items.length === 0 && window.from < window.to ? tables.map(statementFor) : [];
    return { ...this.#reading(items, truncated, queries), resolutionMs: stepMs };
  }

  async subjects(window: Window): Promise<Reading<SubjectInfo>> {
    const fetched =
      window.to - window.from > LONGEST_ROLL_CALL
        ? undefined
        : await this.#read(["requests", "calls"], window, witnesses);
    const held = WATCHED.flatMap((family) => this.#histories[family].peek(window, witnesses).rows);
    return this.#reading(new Roll(held, this.#bucketMs).subjects(window.to), fetched?.truncated ?? false);
  }

  async edges(window: Window): Promise<Reading<Edge>> {
    const { rows, truncated } = await this.#read(["calls"], window);
    const edges = new Map<string, { caller: SubjectRef; callee: SubjectRef; calls: number; errors: number }>();
    for (const { head, values } of rows) {
      if (head.family !== "calls" || subjectKey(head) === subjectKey(head.callee)) continue;
      const blank = { caller: refOf(head), callee: head.callee, calls: 0, errors: 0 };
      const edge = entryOf(edges, subjectKey(head) + subjectKey(head.callee), () => blank);
      edge.calls += values.count ?? 0;
      edge.errors += values.errors ?? 0;
    }
    const statement = statementOf(callsTable(this.#closed(window), this.#settings, this.#bucketMs));
    return this.#reading([...edges.values()], truncated, [statement]);
  }

  spans(query: SpanQuery): Promise<Reading<Span>> {
    return this.#search(query, spanSearch);
  }

  logs(query: LogQuery): Promise<Reading<LogLine>> {
    return this.#search(query, logSearch);
  }

  async changes({ from, to, subjects }: ChangeQuery): Promise<Reading<Change>> {
    const wider = { from: from - BUCKETS_BEFORE_CHANGE * this.#bucketMs, to: ceilTo(to, this.#bucketMs) };
    const window = this.#closed(wider);
    const [requests, posted] = await Promise.all([
      this.#read(["requests"], wider, witnesses),
      this.#deployments.read(window),
    ]);
    const roll = new Roll(requests.rows, this.#bucketMs);
    const ofVersions = statementOf(requestsTable(window, this.#settings, this.#bucketMs));
    const ofEvents = deploymentsStatement(window, this.#settings);
    const keys = subjects && new Set(subjects.map(subjectKey));
    const items = [
      ...roll.versionChanges().map((change) => ({ ...change, query: narrowed(ofVersions, change) })),
      ...posted.rows.map((change) => ({ ...change, ...roll.complete(change), query: ofEvents })),
    ].filter((change) => change.time >= from && change.time < to && (keys?.has(subjectKey(change)) ?? true));
    const queries = items.length === 0 ? [ofVersions, ofEvents] : [];
    items.sort((a, b) => a.time - b.time);
    return this.#reading(items, requests.truncated || posted.truncated, queries);
  }

  /** It moves on once each `every`, and that is what spaces the polls. */
  #completeThrough(): number {
    const { lag, every } = this.#settings;
    return floorTo(floorTo(this.#clock() - lag, every), this.#bucketMs);
  }

  #closed({ from, to }: Window): Window {
    const end = Math.max(0, Math.min(ceilTo(to, this.#bucketMs), this.#completeThrough()));
    return { from: Math.min(end, Math.max(0, ceilTo(from, this.#bucketMs), end - LONGEST_READ)), to: end };
  }

  async #read(families: readonly Family[], wanted: Window, pick?: Picker<Cell>): Promise<Slice<Cell>> {
    const window = this.#closed(wanted);
    const slices = await Promise.all(families.map((family) => this.#histories[family].read(window, pick)));
    const shortened = window.to - wanted.from > LONGEST_READ;
    return { rows: slices.flatMap(({ rows }) => rows), truncated: shortened || slices.some((one) => one.truncated) };
  }

  async #search<Query extends Window & { readonly limit: number }, Item>(
    query: Query,
    searchFor: (query: Query, scope: DynatraceSettings) => Search<Item>,
  ): Promise<Reading<Item>> {
    const from = Math.max(query.from, query.to - LONGEST_READ);
    if (from >= query.to) return this.#reading([], false);
    const search = searchFor({ ...query, from }, this.#settings);
    const { records, truncated } = await this.#port.run(search.statement);
    const items = search.items(records);
    const cut = truncated || from > query.from || items.length > query.limit || records.length >= search.asked;
    const reading = this.#reading(items.slice(0, query.limit), cut, [search.statement]);
    if (!truncated || items.length > 0) return reading;
    return { ...reading, failures: ["Dynatrace stopped at a limit before it had found anything."] };
  }

  #reading<Item>(items: readonly Item[], truncated: boolean, queries: readonly string[] = []): Reading<Item> {
    return { items, resolutionMs: 0, completeThrough: this.#completeThrough(), truncated, queries };
  }
}

/** A name that DQL cannot quote must not stop detection, so its statement stays wide. */
function narrowed(statement: string, ref: SubjectRef): string {
  const quotable = !/\p{Cc}/u.test(ref.subject + ref.environment + ref.namespace);
  return pipe(statement, quotable && `filter ${isSubject(ref)}`);
}
