import type { Window } from "../../core/time.ts";
import type { SeriesFamily, SpanQuery } from "../../sources/source.ts";
import type { RecordTable } from "../rollup/tables.ts";
import type { Catalog } from "./catalog.ts";

/** What each store answers in its own SQL. Names come and go as their numbers in the catalog. */
export interface Tables {
  readonly catalog: Catalog;
  /** Brings the rollups of the window's buckets up to date. */
  refresh(tables: readonly RecordTable[], window: Window): Promise<void>;
  /** By series and then step, with the measures of `FAMILIES`. */
  steps(filter: StepFilter, visit: (row: StepRow) => void): Promise<void>;
  /** The sums of each series of calls. Series of requests may be among them. */
  traffic(window: Window): Promise<[series: number, count: number, errors: number][]>;
  /** A span that was sent twice may come twice. */
  spans(filter: SpanFilter): Promise<SpanRow[]>;
  /** Newest first. */
  logs(filter: LogFilter): Promise<LogRow[]>;
  /** The changes that were posted, as JSON. */
  changes(window: Window): Promise<string[]>;
}

export interface StepFilter extends Window {
  readonly family: SeriesFamily;
  readonly stepMs: number;
  readonly ids: readonly number[];
  /** Whether `ids` are all the series of the family. */
  readonly whole: boolean;
}

export type StepRow = [series: number, step: number, ...measures: (number | null)[]];

export interface SpanFilter extends Pick<SpanQuery, "from" | "to" | "traceId" | "failedOnly" | "order" | "limit"> {
  readonly operations?: readonly number[];
}

export type SpanRow = [
  traceId: string,
  spanId: string,
  parentId: string,
  operation: number,
  version: number,
  start: number,
  durationMs: number,
  error: string | null,
];

export interface LogFilter extends Window {
  readonly ids: readonly number[];
  readonly minSeverity: number;
  readonly contains: string;
  readonly limit: number;
}

export type LogRow = [series: number, time: number, severity: number, body: string, traceId: string];
