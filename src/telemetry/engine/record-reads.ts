import { sameSubject } from "../../core/subject.ts";
import type { Change, ChangeQuery, LogLine, LogQuery, Span, SpanQuery } from "../../sources/source.ts";
import type { Catalog } from "./catalog.ts";
import type { Found } from "./series-reads.ts";
import type { SpanRow, Tables } from "./tables.ts";

const MAX_RECORDS = 100_000;

export const SPAN_ORDER = { oldest: "start", newest: "start DESC", slowest: "duration DESC" } as const;

/** Spans that ended in the window. */
export async function readSpans(tables: Tables, query: SpanQuery): Promise<Found<Span>> {
  const { catalog } = tables;
  const { traceId } = query;
  if (traceId !== undefined && !/^[0-9a-f]{32}$/i.test(traceId)) return { items: [], truncated: false };
  const operations = operationsOf(catalog, query);
  const limit = limitOf(query);
  // Repeated spans are rare, so asking again for more is cheaper than making the whole window distinct.
  for (let asked = limit + 1; ; asked *= 4) {
    const rows = await tables.spans({ ...query, operations, limit: asked });
    const distinct = [...new Map(rows.map((row) => [row[0] + row[1], row])).values()];
    if (distinct.length > limit || rows.length < asked)
      return cut(
        distinct.map((row) => spanOf(catalog, row)),
        limit,
      );
  }
}

/** Undefined for all. Those of a dependency are its callers' client spans. */
function operationsOf(catalog: Catalog, { subject, name }: SpanQuery): number[] | undefined {
  if (!subject && name === undefined) return undefined;
  const id = subject && catalog.subjectId(subject);
  const isDependency = catalog.presence.bySubject.get(id ?? 0)?.some(({ kind }) => kind === "dependency");
  return catalog.operations.idsWhere((operation) => {
    if ((name ?? operation.name) !== operation.name) return false;
    if (!subject || operation.subject === id) return true;
    return (
      isDependency === true &&
      operation.peer === subject.subject &&
      catalog.subjects.get(operation.subject).environment === subject.environment
    );
  });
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

export async function readLogs(tables: Tables, query: LogQuery): Promise<Found<LogLine>> {
  const { catalog } = tables;
  const { from, to, template, contains = "", minSeverity = 0 } = query;
  const subject = query.subject && catalog.subjectId(query.subject);
  const ids = catalog.series.idsWhere(
    (entry) =>
      entry.family === "logs" &&
      (subject ?? entry.subject) === entry.subject &&
      (template ?? entry.name) === entry.name,
  );
  const limit = limitOf(query);
  const rows = await tables.logs({ from, to, ids, minSeverity, contains, limit: limit + 1 });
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
export async function readChanges(tables: Tables, { from, to, subjects }: ChangeQuery): Promise<Change[]> {
  const { catalog } = tables;
  const posted = await tables.changes({ from, to });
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
  return [...posted.map((text): Change => JSON.parse(text)), ...seen]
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
