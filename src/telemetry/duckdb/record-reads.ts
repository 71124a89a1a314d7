import { sameSubject } from "../../core/subject.ts";
import type { Change, ChangeQuery, LogLine, LogQuery, Span, SpanQuery } from "../../sources/source.ts";
import type { Catalog } from "./catalog.ts";
import type { Database, Parameters } from "./database.ts";
import { IN_WINDOW } from "./schema.ts";
import type { Found } from "./series-reads.ts";

const MAX_RECORDS = 100_000;

const SPAN_ORDER = { oldest: "start", newest: "start DESC", slowest: "duration DESC" } as const;

type SpanRow = [
  traceId: string,
  spanId: string,
  parentId: string,
  operation: number,
  version: number,
  start: number,
  durationMs: number,
  error: string | null,
];

/** Spans that ended in the window. Those of a dependency are its callers' client spans. */
export async function readSpans(database: Database, catalog: Catalog, query: SpanQuery): Promise<Found<Span>> {
  const { from, to, subject, name, traceId } = query;
  const conditions = [IN_WINDOW];
  let parameters: Parameters = { from, to };
  if (subject || name !== undefined) {
    const id = subject && catalog.subjectId(subject);
    const isDependency = catalog.presence.bySubject.get(id ?? 0)?.some(({ kind }) => kind === "dependency");
    const operations = catalog.operations.idsWhere((operation) => {
      if ((name ?? operation.name) !== operation.name) return false;
      if (!subject || operation.subject === id) return true;
      return (
        isDependency === true &&
        operation.peer === subject.subject &&
        catalog.subjects.get(operation.subject).environment === subject.environment
      );
    });
    conditions.push("operation IN (SELECT unnest($operations))");
    parameters = { ...parameters, operations };
  }
  if (traceId !== undefined) {
    if (!/^[0-9a-f]{32}$/i.test(traceId)) return { items: [], truncated: false };
    conditions.push("trace_high = $high::UBIGINT AND trace_low = $low::UBIGINT");
    parameters = { ...parameters, high: `0x${traceId.slice(0, 16)}`, low: `0x${traceId.slice(16)}` };
  }
  if (query.failedOnly) conditions.push("error IS NOT NULL");
  const sql = `
    SELECT printf('%016x%016x', trace_high, trace_low), printf('%016x', id),
      CASE WHEN parent = 0 THEN '' ELSE printf('%016x', parent) END, operation, version, start, duration, error
    FROM (
      SELECT *, (time * 1000 + micros - duration_micros) / 1000 AS start, duration_micros / 1000 AS duration
      FROM spans WHERE ${conditions.join(" AND ")}
      ORDER BY ${SPAN_ORDER[query.order]}, trace_low, id LIMIT $limit::BIGINT
    )`;
  const limit = limitOf(query);
  // Repeated spans are rare, so asking again for more is cheaper than making the whole window distinct.
  for (let asked = limit + 1; ; asked *= 4) {
    const rows = await database.rows<SpanRow>(sql, { ...parameters, limit: asked });
    const distinct = [...new Map(rows.map((row) => [row[0] + row[1], row])).values()];
    if (distinct.length > limit || rows.length < asked)
      return cut(
        distinct.map((row) => spanOf(catalog, row)),
        limit,
      );
  }
}

function spanOf(
  catalog: Catalog,
  [traceId, spanId, parentId, operation, version, start, durationMs, error]: SpanRow,
): Span {
  const { subject, name, kind, peer } = catalog.operations.get(operation);
  return {
    ...catalog.subjects.get(subject),
    traceId,
    spanId,
    parentId,
    name,
    kind,
    start,
    durationMs,
    failed: error !== null,
    error: error ?? "",
    peer,
    version: catalog.versions.get(version),
  };
}

export async function readLogs(database: Database, catalog: Catalog, query: LogQuery): Promise<Found<LogLine>> {
  const { from, to, template, contains = "", minSeverity = 0 } = query;
  const subject = query.subject && catalog.subjectId(query.subject);
  const ids = catalog.series.idsWhere(
    (entry) =>
      entry.family === "logs" &&
      (subject ?? entry.subject) === entry.subject &&
      (template ?? entry.name) === entry.name,
  );
  const limit = limitOf(query);
  const rows = await database.rows<[number, number, number, string, string]>(
    `SELECT series, time, severity, body, trace FROM logs
    WHERE ${IN_WINDOW} AND series IN (SELECT unnest($ids)) AND severity >= $minSeverity
      AND ($contains = '' OR contains(lower(body), lower($contains)))
    ORDER BY time DESC, body LIMIT $limit::BIGINT`,
    { from, to, ids, minSeverity, contains, limit: limit + 1 },
  );
  const lines = rows.map(([series, time, severity, body, traceId]) => ({
    ...catalog.subjects.get(catalog.series.get(series).subject),
    time,
    severity,
    body,
    traceId,
  }));
  return cut(lines, limit);
}

/** Oldest first. */
export async function readChanges(
  database: Database,
  catalog: Catalog,
  { from, to, subjects }: ChangeQuery,
): Promise<Change[]> {
  const posted = await database.rows<[string]>(`SELECT change FROM changes WHERE ${IN_WINDOW}`, { from, to });
  const seen = [...catalog.presence.bySubject.keys()].flatMap((subject) =>
    catalog.presence.changes(subject).map(
      (change): Change => ({
        ...catalog.subjects.get(subject),
        kind: "version",
        ...change,
        description: `Version changed from ${change.previousVersion} to ${change.version}`,
      }),
    ),
  );
  return [...posted.map(([text]): Change => JSON.parse(text)), ...seen]
    .filter(
      (change) =>
        change.time >= from && change.time < to && (subjects?.some((ref) => sameSubject(ref, change)) ?? true),
    )
    .sort((a, b) => a.time - b.time);
}

export function limitOf({ limit }: { readonly limit: number }): number {
  return Math.min(Math.max(0, Math.floor(limit) || 0), MAX_RECORDS);
}

function cut<Item>(items: readonly Item[], limit: number): Found<Item> {
  return { items: items.slice(0, limit), truncated: items.length > limit };
}
