import { MIB } from "../../../core/bytes.ts";
import { JsonMeter } from "../../../core/json-meter.ts";
import type { LogRecord, OtlpSignal, SpanRecord } from "../../records.ts";
import type { BatchBuilder } from "../batch.ts";
import { LIMITS } from "../limits.ts";
import { severityOfText, toLog, type WireLog } from "../log.ts";
import { originOf } from "../resource.ts";
import { SPAN_KINDS, toSpan, type WireSpan } from "../span.ts";
import { meaningOf, SpanAttributes } from "../span-attributes.ts";
import { anyValue, attributes, enumeration, type Fields, hexId, list, number, object, text } from "./fields.ts";
import { readScopeMetrics } from "./metrics.ts";

const KEYS = {
  traces: { groups: "resourceSpans", scopes: "scopeSpans" },
  metrics: { groups: "resourceMetrics", scopes: "scopeMetrics" },
  logs: { groups: "resourceLogs", scopes: "scopeLogs" },
} as const;

const KIND_WORDS: readonly string[] = SPAN_KINDS;
const STATUS_CODES = ["unset", "ok", "error"];

/** With no `signal`, reads whichever the request holds. */
export function readJson(bytes: Buffer, signal: OtlpSignal | undefined, batch: BatchBuilder): void {
  if (bytes.length > 2 * MIB) new JsonMeter(LIMITS.values).add(bytes);
  const request = object(bytes.length === 0 ? {} : JSON.parse(new TextDecoder().decode(bytes)), "the request");
  const expected = signal ? [signal] : (["traces", "metrics", "logs"] as const);
  const present = expected.filter((candidate) => KEYS[candidate].groups in request);
  // Unknown fields are to be ignored, but accepting data that was plainly meant to be read would lose it in silence.
  const misplaced = Object.keys(request).some((key) => !signal || /^resource_?(spans|metrics|logs)$/i.test(key));
  if (present.length === 0 && misplaced) {
    throw new Error(`it has no ${expected.map((candidate) => `"${KEYS[candidate].groups}"`).join(" or ")}`);
  }
  for (const each of present) {
    for (const group of list(request[KEYS[each].groups], KEYS[each].groups)) {
      readGroup(batch, each, object(group, `an item of ${KEYS[each].groups}`));
    }
  }
}

function readGroup(batch: BatchBuilder, signal: OtlpSignal, group: Fields): void {
  const origin = originOf(attributes(object(group.resource, "resource").attributes, batch));
  const resource = batch.resource(origin);
  const facts = new SpanAttributes<unknown>((raw) => anyValue(raw, batch));
  const span = (raw: unknown): SpanRecord => toSpan(resource, readSpan(batch, facts, object(raw, "a span")));
  const log = (raw: unknown): LogRecord => toLog(resource, readLog(batch, object(raw, "a log record")));
  const { scopes } = KEYS[signal];
  for (const item of list(group[scopes], scopes)) {
    const scope = object(item, `an item of ${scopes}`);
    if (signal === "metrics") readScopeMetrics(batch, resource, origin.digest(), scope);
    else if (signal === "traces") for (const raw of list(scope.spans, "spans")) batch.add(batch.spans, span, raw);
    else for (const raw of list(scope.logRecords, "logRecords")) batch.add(batch.logs, log, raw);
  }
}

function readSpan(batch: BatchBuilder, facts: SpanAttributes<unknown>, span: Fields): WireSpan {
  facts.startSpan();
  for (const pair of list(span.attributes, "attributes")) {
    const { key, value } = object(pair, "an attribute");
    facts.add(meaningOf(text(key, "an attribute's key")), value);
  }
  const status = object(span.status, "status");
  return {
    traceId: hexId(span.traceId, "traceId"),
    spanId: hexId(span.spanId, "spanId"),
    parentId: hexId(span.parentSpanId, "parentSpanId"),
    name: text(span.name, "a span's name"),
    kind: enumeration(span.kind, "kind", (word) => KIND_WORDS.indexOf(word)),
    startNanos: number(span.startTimeUnixNano, "startTimeUnixNano"),
    endNanos: number(span.endTimeUnixNano, "endTimeUnixNano"),
    statusCode: enumeration(status.code, "a status code", (word) => STATUS_CODES.indexOf(word)),
    statusMessage: text(status.message, "a status message"),
    facts,
    exception: () => {
      const events = list(span.events, "events").map((event) => object(event, "an event"));
      return attributes(events.findLast((event) => event.name === "exception")?.attributes, batch);
    },
  };
}

function readLog(batch: BatchBuilder, log: Fields): WireLog {
  return {
    timeNanos: number(log.timeUnixNano, "timeUnixNano"),
    observedNanos: number(log.observedTimeUnixNano, "observedTimeUnixNano"),
    severityNumber: enumeration(log.severityNumber, "severityNumber", severityOfText),
    severityText: text(log.severityText, "severityText"),
    body: anyValue(log.body, batch),
    eventName: text(log.eventName, "eventName"),
    traceId: hexId(log.traceId, "traceId"),
    spanId: hexId(log.spanId, "spanId"),
  };
}
