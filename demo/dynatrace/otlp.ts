import type { OtlpSignal } from "../../src/telemetry/records.ts";
import type { Grail, Point, Stored } from "./grail.ts";
import { root } from "./otlp-messages.ts";
import { duration, type Row, timestamp, uid, type Value } from "./values.ts";

// biome-ignore lint/suspicious/noExplicitAny: protobufjs makes these objects from the schema at run time.
type Message = any;

const SPAN_KINDS = ["internal", "internal", "server", "client", "producer", "consumer"];
const STATUS_CODES = [null, "ok", "error"];
const LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];
const DELTA = 1;

/** Takes in one OTLP/protobuf request, and gives how many of its records were accepted and rejected. */
export function ingest(signal: OtlpSignal, body: Uint8Array, grail: Grail): { accepted: number; rejected: number } {
  const type = root.lookupType(signal);
  const request = type.toObject(type.decode(body), { longs: String, arrays: true });
  const [what, items] = { traces: ["Spans", "spans"], logs: ["Logs", "logRecords"], metrics: ["Metrics", "metrics"] }[
    signal
  ];
  const found: [Message, Row][] = request[`resource${what}`].flatMap((group: Message) => {
    const resource = rowOf(group.resource?.attributes);
    return group[`scope${what}`].flatMap((scope: Message) =>
      scope[items ?? ""].map((item: Message) => [item, resource]),
    );
  });
  if (signal !== "metrics") {
    const [table, read] = signal === "traces" ? (["spans", spanOf] as const) : (["logs", logOf] as const);
    grail.add(
      table,
      found.map(([item, resource]) => read(item, resource)),
    );
    return { accepted: found.length, rejected: 0 };
  }
  const points = found.flatMap(([metric, resource]) => pointsOf(metric, resource));
  const accepted = points.filter((point) => point !== undefined);
  grail.addPoints(accepted);
  return { accepted: accepted.length, rejected: points.length - accepted.length };
}

function fromAny(any: Message = {}): Value {
  if (any.intValue !== undefined) return BigInt(any.intValue);
  if (any.arrayValue) return any.arrayValue.values.map(fromAny);
  if (any.kvlistValue) return rowOf(any.kvlistValue.values);
  return any.stringValue ?? any.boolValue ?? any.doubleValue ?? null;
}

function rowOf(pairs: Message[] = []): Row {
  return Object.fromEntries(pairs.map(({ key, value }) => [key, fromAny(value)]));
}

const msOf = (nanos = "0"): number => Number(BigInt(nanos) / 1000n) / 1000;
const hexOf = (bytes?: Uint8Array): string | null => (bytes?.length ? Buffer.from(bytes).toString("hex") : null);

function spanOf(span: Message, resource: Row): Stored {
  const [start, end] = [msOf(span.startTimeUnixNano), msOf(span.endTimeUnixNano)];
  const [trace, id, parent] = [span.traceId, span.spanId, span.parentSpanId].map(hexOf).map((hex) => hex && uid(hex));
  const events = span.events.map((event: Message) => ({ "span_event.name": event.name, ...rowOf(event.attributes) }));
  const row = {
    ...resource,
    ...rowOf(span.attributes),
    "trace.id": trace,
    "span.id": id,
    "span.parent_id": parent,
    "span.name": span.name,
    "span.kind": SPAN_KINDS[span.kind ?? 0],
    "span.status_code": STATUS_CODES[span.status?.code ?? 0],
    "span.status_message": span.status?.message,
    "span.events": events.length > 0 ? events : null,
    start_time: timestamp(start),
    end_time: timestamp(end),
    duration: duration(Number(BigInt(span.endTimeUnixNano ?? 0) - BigInt(span.startTimeUnixNano ?? 0)) / 1e6),
  };
  return { time: start, row };
}

function logOf(log: Message, resource: Row): Stored {
  const time = msOf(log.timeUnixNano) || msOf(log.observedTimeUnixNano);
  const loglevel = LEVELS[Math.ceil(log.severityNumber / 4) - 1] ?? "NONE";
  const own = { timestamp: timestamp(time), content: fromAny(log.body), loglevel, trace_id: hexOf(log.traceId) };
  return { time, row: { ...resource, ...rowOf(log.attributes), ...own } };
}

/** Undefined stands for a point that is rejected: a summary, or a counter or histogram that is cumulative. */
function pointsOf(
  { name: key, unit = "", gauge, sum, histogram, exponentialHistogram, summary }: Message,
  resource: Row,
): (Point | undefined)[] {
  const data = gauge ?? sum ?? histogram ?? exponentialHistogram ?? summary;
  const isDelta = data?.aggregationTemporality === DELTA;
  const kind = gauge || (sum && !sum.isMonotonic && !isDelta) ? "gauge" : sum ? "count" : "histogram";
  return (data?.dataPoints ?? []).map((point: Message): Point | undefined => {
    if (kind !== "gauge" && !isDelta) return undefined;
    const measured = { sum: Number(point.asDouble ?? point.asInt ?? point.sum ?? 0), count: Number(point.count ?? 1) };
    const row = { ...resource, ...rowOf(point.attributes) };
    return { key, kind, unit, ...measured, time: msOf(point.timeUnixNano), row };
  });
}
