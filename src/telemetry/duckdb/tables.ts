import { SPAN_ORDER } from "../engine/record-reads.ts";
import { FAMILIES } from "../engine/series-reads.ts";
import type { SpanFilter, SpanRow, Tables } from "../engine/tables.ts";
import type { Database, Parameters } from "./database.ts";
import type { StoreParts } from "./retention.ts";
import { IN_WINDOW } from "./schema.ts";

export function tablesOf({ database, catalog, intake, rollups }: StoreParts): Tables {
  return {
    catalog,
    async refresh(tables, window) {
      await rollups.markStale(intake.batch);
      await rollups.refresh(tables, window);
    },
    steps({ family, from, to, stepMs, ids }, visit) {
      const { table, measures } = FAMILIES[family];
      const sql = `
        SELECT series, floor(time / $stepMs) * $stepMs AS step, ${Object.values(measures).join(", ")}
        FROM ${table} WHERE ${IN_WINDOW} AND series IN (SELECT unnest($ids)) GROUP BY series, step ORDER BY series, step`;
      return database.each(sql, { from, to, stepMs, ids }, visit);
    },
    traffic: (window) =>
      database.rows(
        `SELECT series, sum(count), sum(errors) FROM timings WHERE ${IN_WINDOW} GROUP BY series ORDER BY series`,
        { ...window },
      ),
    spans: (filter) => findSpans(database, filter),
    logs: (filter) =>
      database.rows(
        `SELECT series, time, severity, body, trace FROM logs
        WHERE ${IN_WINDOW} AND series IN (SELECT unnest($ids)) AND severity >= $minSeverity
          AND ($contains = '' OR contains(lower(body), lower($contains)))
        ORDER BY time DESC, body LIMIT $limit::BIGINT`,
        { ...filter },
      ),
    changes: async (window) =>
      (await database.rows<[string]>(`SELECT change FROM changes WHERE ${IN_WINDOW}`, { ...window })).flat(),
  };
}

function findSpans(database: Database, filter: SpanFilter): Promise<SpanRow[]> {
  const { from, to, operations, traceId, limit } = filter;
  const conditions = [IN_WINDOW];
  let parameters: Parameters = { from, to, limit };
  if (operations) {
    conditions.push("operation IN (SELECT unnest($operations))");
    parameters = { ...parameters, operations };
  }
  if (traceId !== undefined) {
    conditions.push("trace_high = $high::UBIGINT AND trace_low = $low::UBIGINT");
    parameters = { ...parameters, high: `0x${traceId.slice(0, 16)}`, low: `0x${traceId.slice(16)}` };
  }
  if (filter.failedOnly) conditions.push("error IS NOT NULL");
  const sql = `
    SELECT printf('%016x%016x', trace_high, trace_low), printf('%016x', id),
      CASE WHEN parent = 0 THEN '' ELSE printf('%016x', parent) END, operation, version, start, duration, error
    FROM (
      SELECT *, (time * 1000 + micros - duration_micros) / 1000 AS start, duration_micros / 1000 AS duration
      FROM spans WHERE ${conditions.join(" AND ")}
      ORDER BY ${SPAN_ORDER[filter.order]}, trace_low, id LIMIT $limit::BIGINT
    )`;
  return database.rows(sql, parameters);
}
