/** OTLP/JSON requests spelled field by field, for testing what reads them. */

export const TIME_MS = Date.parse("2027-01-02T12:00:00Z");
export const TRACE_ID = "5b8efff798038103d269b633813fc60c";
export const SPAN_ID = "eee19b7ec3c1b174";

export function nanos(offsetMs = 0): string {
  return String(BigInt(TIME_MS) * 1_000_000n + BigInt(Math.round(offsetMs * 1e6)));
}

export function anyValue(value: unknown): object {
  if (typeof value === "string") return { stringValue: value };
  if (typeof value === "boolean") return { boolValue: value };
  if (typeof value === "number" && !Number.isInteger(value)) return { doubleValue: String(value) };
  if (typeof value === "number" || typeof value === "bigint") return { intValue: String(value) };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return value ? { kvlistValue: { values: pairs(value) } } : {};
}

export function pairs(attributes: object): object[] {
  return Object.entries(attributes).map(([key, value]) => ({ key, value: anyValue(value) }));
}

export function span(fields: object = {}, attributes: object = {}): object {
  const times = { startTimeUnixNano: nanos(), endTimeUnixNano: nanos(5) };
  return {
    traceId: TRACE_ID,
    spanId: SPAN_ID,
    name: "work",
    kind: 2,
    ...times,
    attributes: pairs(attributes),
    ...fields,
  };
}

const ORDERS = { "service.name": "orders" };

export function traces(spans: unknown[], resource: object = ORDERS): { resourceSpans: object[] } {
  return { resourceSpans: [{ resource: { attributes: pairs(resource) }, scopeSpans: [{ spans }] }] };
}

export function logs(logRecords: unknown[], resource: object = ORDERS): object {
  return { resourceLogs: [{ resource: { attributes: pairs(resource) }, scopeLogs: [{ logRecords }] }] };
}

export function metrics(items: unknown[], resource: object = ORDERS, scope: object = {}): object {
  return {
    resourceMetrics: [{ resource: { attributes: pairs(resource) }, scopeMetrics: [{ scope, metrics: items }] }],
  };
}
