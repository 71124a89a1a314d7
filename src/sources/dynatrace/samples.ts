import type { JsonObject } from "../../core/json.ts";
import { refOf } from "../../core/subject.ts";
import { logTemplate } from "../../telemetry/log-template.ts";
import { severityOfText } from "../../telemetry/otlp/log.ts";
import { textOf } from "../../telemetry/otlp/values.ts";
import type { LogLine, LogQuery, Span, SpanQuery } from "../source.ts";
import { among, assign, fetchFrom, IDENTITY, isSubject, pipe, quoted, type Scope } from "./dql.ts";
import { subjectOf, timeOf } from "./records.ts";
import { PEER, SPAN_FIELDS, spanOf } from "./span-fields.ts";

/** A search for single records. DQL cannot mask ids as names and templates do, so `items` has the last word. */
export interface Search<Item> {
  readonly statement: string;
  readonly asked: number;
  items(records: readonly JsonObject[]): Item[];
}

const ORDERS = { oldest: "start_time asc", newest: "start_time desc", slowest: "duration desc" };
const LEVELS = "EMERGENCY ALERT CRITICAL SEVERE FATAL ERROR WARN NOTICE INFO DEBUG TRACE".split(" ");
const SPAN_COLUMNS = [
  ...Object.keys(IDENTITY),
  "operation, peer, trace.id, span.id, span.parent_id, span.kind, start_time, duration, service.version",
  "span.status_code, span.status_message, span.events, request.is_failed, error.type",
  "http.response.status_code, http.status_code",
];
/** How many records are asked for each one wanted, when some will turn out not to match. */
const SPARE = 5;

function containing(text: string, parts: readonly string[]): string[] {
  return parts.filter(Boolean).map((part) => `contains(${text}, ${quoted(part)})`);
}

function filterOn(...conditions: readonly (string | false | undefined)[]): string | false {
  const given = conditions.filter(Boolean);
  return given.length > 0 && `filter ${given.join(" and ")}`;
}

export function spanSearch(query: SpanQuery, scope: Scope): Search<Span> {
  const { subject, name, traceId, failedOnly, order, limit } = query;
  const masked = name?.includes("{id}");
  const asked = (masked ? SPARE * limit : limit) + 1;
  const asDependency =
    subject && `peer == ${quoted(subject.subject)} and environment == ${quoted(subject.environment)}`;
  return {
    asked,
    statement: pipe(
      // A trace is wanted whole, whatever part of the estate is watched.
      fetchFrom("spans", query, traceId ? { budget: scope.budget } : scope),
      filterOn(traceId && `trace.id == toUid(${quoted(traceId)})`),
      `fieldsAdd ${assign(SPAN_FIELDS)}`,
      `fieldsAdd peer = if(calling, ${PEER})`,
      filterOn(
        subject && `((${isSubject(subject)}) or (${asDependency}))`,
        ...(name === undefined
          ? []
          : masked
            ? containing("operation", name.split("{id}"))
            : [`operation == ${quoted(name)}`]),
        failedOnly && "failed",
      ),
      `sort ${ORDERS[order]}`,
      `limit ${asked}`,
      `fields ${SPAN_COLUMNS.join(", ")}`,
    ),
    items: (records) =>
      records
        .map((record): Span => {
          const { resource, agentAttributes: _, ...span } = spanOf(record);
          return { ...refOf(resource), ...span, peer: textOf(record.peer), version: resource.version };
        })
        .filter((span) => !masked || span.name === name),
  };
}

export function logSearch(query: LogQuery, scope: Scope): Search<LogLine> {
  const { subject, template, contains, minSeverity, limit } = query;
  const asked = (template === undefined ? limit : SPARE * limit) + 1;
  const levels = LEVELS.filter((level) => severityOfText(level) >= (minSeverity ?? 0));
  return {
    asked,
    statement: pipe(
      fetchFrom("logs", query, scope),
      `fieldsAdd ${assign(IDENTITY)}`,
      filterOn(
        subject && isSubject(subject),
        !!minSeverity && (levels.length > 0 ? among("loglevel", levels) : "false"),
        contains && `contains(content, ${quoted(contains)}, caseSensitive: false)`,
        ...containing("content", template?.match(/\p{L}{3,}/gu)?.slice(0, 8) ?? []),
      ),
      "sort timestamp desc",
      `limit ${asked}`,
      `fields ${Object.keys(IDENTITY).join(", ")}, timestamp, loglevel, content, trace_id`,
    ),
    items: (records) =>
      records
        .map((record) => ({
          ...subjectOf(record),
          time: timeOf(record.timestamp),
          severity: severityOfText(textOf(record.loglevel)),
          body: textOf(record.content),
          traceId: textOf(record.trace_id),
        }))
        .filter(({ body }) => template === undefined || logTemplate(body) === template),
  };
}
