import { clip } from "../../core/clip.ts";
import type { Json } from "../../core/json.ts";
import type { LogRecord, Resource } from "../records.ts";
import { LIMITS } from "./limits.ts";
import { isId, isTime, requireTime, SPAN_ID_DIGITS, TRACE_ID_DIGITS, textOf } from "./values.ts";

/** A log record as either wire format gives it. */
export interface WireLog {
  timeNanos: number;
  observedNanos: number;
  severityNumber: number;
  severityText: string;
  body: Json;
  eventName: string;
  traceId: string;
  spanId: string;
}

const MAX_SEVERITY = 24;

/** OTLP's own names, with those of syslog, java.util.logging and .NET. */
const SEVERITIES = new Map(
  Object.entries({
    1: "trace finest verbose",
    5: "debug fine finer",
    9: "info information informational",
    10: "notice",
    13: "warn warning",
    17: "error err severe",
    21: "fatal critical crit alert emerg emergency panic",
  }).flatMap(([severity, names]) => names.split(" ").map((name) => [name, Number(severity)] as const)),
);

/** "WARN", "error", and OTLP's finer steps such as "INFO2". 0 when the text is no level. */
export function severityOfText(text: string): number {
  const [, name = "", step = "1"] = /^([a-z]+)([2-4])?$/.exec(text.trim().toLowerCase()) ?? [];
  const severity = SEVERITIES.get(name);
  return severity === undefined ? 0 : Math.min(MAX_SEVERITY, severity + Number(step) - 1);
}

export function toLog(resource: Resource, wire: WireLog): LogRecord {
  const { severityNumber, traceId, spanId } = wire;
  const numbered = Number.isInteger(severityNumber) && severityNumber >= 1 && severityNumber <= MAX_SEVERITY;
  const inTrace = isId(traceId, TRACE_ID_DIGITS);
  return {
    resource,
    time: requireTime(isTime(wire.timeNanos) ? wire.timeNanos : wire.observedNanos, "a log record's time"),
    severity: numbered ? severityNumber : severityOfText(wire.severityText),
    body: clip(textOf(wire.body) || wire.eventName, LIMITS.logBody),
    traceId: inTrace ? traceId : "",
    spanId: inTrace && isId(spanId, SPAN_ID_DIGITS) ? spanId : "",
  };
}
