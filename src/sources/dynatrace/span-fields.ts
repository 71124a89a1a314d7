import type { JsonObject } from "../../core/json.ts";
import { SPAN_KINDS, toSpan } from "../../telemetry/otlp/span.ts";
import { meaningOf, SpanAttributes } from "../../telemetry/otlp/span-attributes.ts";
import { textOf } from "../../telemetry/otlp/values.ts";
import type { SpanKind, SpanRecord } from "../../telemetry/records.ts";
import { among, IDENTITY } from "./dql.ts";
import { listOf, numberOf, subjectOf, timeOf } from "./records.ts";

const CALLING = among("span.kind", ["client", "producer"]);
const HTTP_STATUS = "coalesce(http.response.status_code, http.status_code, 0)";

/** What is worked out for each span, by the rules of the store's own intake as far as DQL can say them. */
export const SPAN_FIELDS = {
  ...IDENTITY,
  operation:
    'if(isNotNull(http.route), concat(coalesce(http.request.method, http.method), " ", http.route), else: span.name)',
  calling: CALLING,
  failed: `span.status_code == "error" or request.is_failed == true or ${HTTP_STATUS} >= if(${CALLING}, 400, else: 500)`,
} as const;

export const PEER = `coalesce(${[
  "service.peer.name, peer.service, messaging.destination.name",
  'if(not isIp(server.address) and server.address != "localhost", server.address)',
  "db.namespace, db.system.name, db.system, rpc.service",
  'if(isNotNull(server.port), concat(server.address, ":", server.port))',
  '""',
].join(", ")})`;

const STATUS_CODES = ["unset", "ok", "error"];

/** From a record of `fetch spans` that has the `IDENTITY` fields. Throws for one without ids or times. */
export function spanOf(record: JsonObject): SpanRecord {
  const facts = new SpanAttributes<string>((key = "") => record[key] ?? null);
  for (const [key, value] of Object.entries(record)) if (value !== null) facts.add(meaningOf(key), key);
  const text = (key: string): string => textOf(record[key]);
  const startNanos = timeOf(record.start_time) * 1e6;
  return toSpan(
    { ...subjectOf(record), version: text("service.version"), instance: text("service.instance.id") },
    {
      traceId: text("trace.id"),
      spanId: text("span.id"),
      parentId: text("span.parent_id"),
      name: text("operation") || text("span.name"),
      kind: SPAN_KINDS.indexOf(text("span.kind") as SpanKind),
      startNanos,
      endNanos: startNanos + (numberOf(record.duration) ?? 0),
      statusCode: STATUS_CODES.indexOf(record["request.is_failed"] === true ? "error" : text("span.status_code")),
      statusMessage: text("span.status_message"),
      facts,
      exception: () =>
        (listOf(record["span.events"]) as JsonObject[]).findLast((one) => one?.["span_event.name"] === "exception") ??
        {},
    },
  );
}
