import { entryOf } from "../../core/maps.ts";
import type { Window } from "../../core/time.ts";
import type { Edge, Series, SeriesFamily, SeriesQuery } from "../../sources/source.ts";
import type { RecordTable, RollupTable } from "../rollup/tables.ts";
import type { Catalog, SeriesEntry } from "./catalog.ts";
import type { Tables } from "./tables.ts";

/** Steps in one answer, over all its series. */
const MAX_STEPS = 5_000_000;

export interface Found<Item> {
  readonly items: readonly Item[];
  readonly truncated: boolean;
}

const mean = (value: string, weight: string): string => `sum((${value}) * ${weight}) / nullif(sum(${weight}), 0)`;

/** The merged variance is the mean of the variances plus the variance of the means. */
const logSd = (prefix: string): string => {
  const squares = mean(`${prefix}log_variance + pow(${prefix}log_mean, 2)`, `${prefix}count`);
  return `sqrt(abs(round(${squares} - pow(${mean(`${prefix}log_mean`, `${prefix}count`)}, 2), 12)))`;
};

const TIMING = {
  count: "sum(count)",
  errors: "sum(errors)",
  meanMs: mean("mean", "count"),
  p50Ms: mean("p50", "count"),
  p95Ms: mean("p95", "count"),
  logMean: mean("log_mean", "count"),
  logSd: logSd(""),
};

type Families = {
  readonly [Family in SeriesFamily]: {
    readonly source: RecordTable;
    readonly table: RollupTable;
    /** How each measure is merged over the buckets of a step, in SQL that every store takes. */
    readonly measures: Readonly<Record<keyof Extract<Series, { family: Family }>["values"], string>>;
  };
};

export const FAMILIES: Families = {
  requests: {
    source: "spans",
    table: "timings",
    measures: {
      ...TIMING,
      ownErrors: "sum(marked)",
      selfMeanMs: mean("part_mean", "part_count"),
      selfP50Ms: mean("part_p50", "part_count"),
      selfLogMean: mean("part_log_mean", "part_count"),
      selfLogSd: logSd("part_"),
    },
  },
  calls: {
    source: "spans",
    table: "timings",
    measures: {
      ...TIMING,
      unanswered: "sum(marked)",
      gapP50Ms: mean("part_p50", "part_count"),
      gapLogMean: mean("part_log_mean", "part_count"),
      gapLogSd: logSd("part_"),
    },
  },
  steps: { source: "spans", table: "step_counts", measures: { count: "sum(count)" } },
  logs: { source: "logs", table: "log_counts", measures: { count: "sum(count)" } },
  metrics: {
    source: "points",
    table: "readings",
    measures: {
      value: mean("value", "CASE WHEN value IS NOT NULL THEN coalesce(count, 1) END"),
      max: "max(max)",
      count: "sum(count)",
      p95: mean("p95", "CASE WHEN p95 IS NOT NULL THEN count END"),
    },
  },
};

/** `query` is aligned to its step, and its rollups are fresh. */
export async function readSeries(
  tables: Tables,
  query: SeriesQuery & { readonly stepMs: number; readonly families: readonly SeriesFamily[] },
): Promise<Found<Series>> {
  const { catalog } = tables;
  const { from, to, stepMs, name, detail } = query;
  const subjects = query.subjects && new Set(query.subjects.map((ref) => catalog.subjectId(ref)));
  const whole = !subjects && name === undefined && detail === undefined;
  const items: Series[] = [];
  let room = MAX_STEPS;
  for (const family of new Set(query.families)) {
    const ids = catalog.series.idsWhere(
      (entry) =>
        entry.family === family &&
        (subjects?.has(entry.subject) ?? true) &&
        (name ?? entry.name) === entry.name &&
        (detail ?? entry.detail) === entry.detail,
    );
    if (ids.length === 0) continue;
    const measures = Object.keys(FAMILIES[family].measures);
    let current = 0;
    let times: number[] = [];
    let columns: (number | null)[][] = [];
    await tables.steps({ family, from, to, stepMs, ids, whole }, (row) => {
      if (--room < 0) return;
      if (row[0] !== current) {
        current = row[0];
        times = [row[1]];
        columns = measures.map((_, index) => [row[index + 2] ?? null]);
        const values: Record<string, unknown> = {};
        for (const [index, measure] of measures.entries()) values[measure] = columns[index];
        items.push(seriesOf(catalog, catalog.series.get(current), times, values));
        return;
      }
      times.push(row[1]);
      for (let index = 0; index < columns.length; index++) columns[index]?.push(row[index + 2] ?? null);
    });
  }
  return { items, truncated: room < 0 };
}

/** Field by field: spreading takes far longer, and detection reads every series for each bucket. */
function seriesOf(catalog: Catalog, entry: SeriesEntry, times: readonly number[], values: object): Series {
  const { family, name, detail, callee, kind, unit } = entry;
  const { subject, environment, namespace } = catalog.subjects.get(entry.subject);
  const series: Record<string, unknown> = { subject, environment, namespace, family, name, detail, times, values };
  if (callee !== undefined) series.callee = catalog.subjects.get(callee);
  if (kind !== undefined) series.kind = kind;
  if (unit !== undefined) series.unit = unit;
  return series as unknown as Series;
}

export async function readEdges(tables: Tables, window: Window): Promise<Edge[]> {
  const { catalog } = tables;
  const edges = new Map<string, { -readonly [Key in keyof Edge]: Edge[Key] }>();
  for (const [series, calls, errors] of await tables.traffic(window)) {
    const { subject, callee } = catalog.series.get(series);
    if (callee === undefined) continue;
    const edge = entryOf(edges, `${subject} ${callee}`, () => ({
      caller: catalog.subjects.get(subject),
      callee: catalog.subjects.get(callee),
      calls: 0,
      errors: 0,
    }));
    edge.calls += calls;
    edge.errors += errors;
  }
  return [...edges.values()];
}
