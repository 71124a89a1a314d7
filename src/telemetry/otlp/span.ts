import { clip } from "../../core/clip.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Resource, SpanKind, SpanRecord } from "../records.ts";
import { BadRecord } from "./bad-record.ts";
import { LIMITS } from "./limits.ts";
import { operationName } from "./operation.ts";
import { peerOf } from "./peer.ts";
import { FACTS, type SpanFacts } from "./span-attributes.ts";
import { isId, isZeros, nanosToMs, requireTime, SPAN_ID_DIGITS, TRACE_ID_DIGITS, textOf } from "./values.ts";

/** A span as either wire format gives it. */
export interface WireSpan {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentId: string;
  readonly name: string;
  readonly kind: number;
  readonly startNanos: number;
  readonly endNanos: number;
  readonly statusCode: number;
  readonly statusMessage: string;
  readonly facts: SpanFacts;
  /** The attributes of its last event called "exception". Read only for a span that failed. */
  exception(): JsonObject;
}

export const SPAN_KINDS: readonly SpanKind[] = ["unspecified", "internal", "server", "client", "producer", "consumer"];

const STATUS_OK = 1;
const STATUS_ERROR = 2;

const GRPC_CODES = (
  "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED " +
  "RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS " +
  "UNAUTHENTICATED"
).split(" ");

/** The other codes blame the caller, as a 4xx does. */
const SERVER_FAULTS = new Set([
  "UNKNOWN",
  "DEADLINE_EXCEEDED",
  "UNIMPLEMENTED",
  "INTERNAL",
  "UNAVAILABLE",
  "DATA_LOSS",
]);

export function toSpan(resource: Resource, wire: WireSpan): SpanRecord {
  const { traceId, spanId, facts } = wire;
  if (!isId(traceId, TRACE_ID_DIGITS)) throw badId("trace id", TRACE_ID_DIGITS);
  if (!isId(spanId, SPAN_ID_DIGITS)) throw badId("id", SPAN_ID_DIGITS);
  const parentId = isZeros(wire.parentId) || wire.parentId === spanId ? "" : wire.parentId;
  if (parentId && parentId.length !== SPAN_ID_DIGITS) throw badId("parent id", SPAN_ID_DIGITS);
  const start = requireTime(wire.startNanos, "a span's start");
  requireTime(wire.endNanos, "a span's end");

  const kind = SPAN_KINDS[wire.kind] ?? "unspecified";
  const calls = kind === "client" || kind === "producer";
  // OK is never a default: someone set it to overrule the code.
  const code = wire.statusCode === STATUS_OK ? "" : failingCode(facts, calls);
  const failed = wire.statusCode === STATUS_ERROR || code !== "";
  const span = {
    resource,
    traceId,
    spanId,
    parentId,
    name: operationName(wire.name, facts),
    kind,
    start,
    // A clock that was set back ends a span before its start. The request still counts.
    durationMs: nanosToMs(Math.max(0, wire.endNanos - wire.startNanos)),
    failed,
    error: failed ? clip(errorText(wire, code), LIMITS.error) : "",
    peer: calls ? clip(peerOf(facts), LIMITS.name) : "",
  };
  return facts.isAgent ? { ...span, agentAttributes: facts.all() } : span;
}

function badId(what: string, digits: number): BadRecord {
  return new BadRecord(`a span's ${what} must be ${digits / 2} bytes (${digits} hex digits in JSON), not all zero`);
}

/** The HTTP or RPC code, in words, if it means that this side failed. */
function failingCode(facts: SpanFacts, calls: boolean): string {
  const http = +facts.text(FACTS.httpStatus);
  if (http >= (calls ? 400 : 500)) return `HTTP ${http}`;
  const stated = facts.text(FACTS.rpcStatus);
  if (!stated) return "";
  const rpc = GRPC_CODES[Number(stated)] ?? stated.toUpperCase();
  return (calls ? rpc !== "OK" : SERVER_FAULTS.has(rpc)) ? `RPC ${rpc}` : "";
}

function errorText(wire: WireSpan, code: string): string {
  if (wire.statusMessage) return wire.statusMessage;
  const exception = wire.exception();
  const thrown = [exception["exception.type"], exception["exception.message"]].map(textOf).filter(Boolean).join(": ");
  return thrown || code || wire.facts.text(FACTS.errorType);
}
