import { type Attributes, type Item, keyValues, nanos } from "./otlp.ts";
import type { Instance, Outcome } from "./process.ts";
import type { Endpoint } from "./system.ts";

const SPAN_KINDS = { server: 2, client: 3, producer: 4, consumer: 5 } as const;
const SEVERITIES = { INFO: 9, WARN: 13, ERROR: 17 } as const;

export type SpanKind = keyof typeof SPAN_KINDS;

export interface SpanIds {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId?: string | undefined;
}

interface Pending extends Item {
  readonly at: number;
}

/** Holds spans and logs until they are over, as an SDK does, so children leave before their parents. */
export class Journal {
  readonly #pending: Record<"traces" | "logs", Pending[]> = { traces: [], logs: [] };

  span(by: Instance, ids: SpanIds, kind: SpanKind, endpoint: Endpoint, start: number, { ms, failed }: Outcome): void {
    const { name, attributes } = describe(kind, endpoint, failed);
    const json = {
      ...ids,
      name,
      kind: SPAN_KINDS[kind],
      startTimeUnixNano: nanos(start),
      endTimeUnixNano: nanos(start + ms),
      attributes: keyValues(attributes),
      status: failed ? { code: 2 } : undefined,
    };
    this.#pending.traces.push({ resource: by.resource, at: start + ms, json });
  }

  log(by: Instance, at: number, severity: keyof typeof SEVERITIES, text: string, ids?: SpanIds): void {
    const json = {
      timeUnixNano: nanos(at),
      severityNumber: SEVERITIES[severity],
      severityText: severity,
      body: { stringValue: text },
      traceId: ids?.traceId,
      spanId: ids?.spanId,
    };
    this.#pending.logs.push({ resource: by.resource, at, json });
  }

  take(signal: "traces" | "logs", now: number): Item[] {
    const all = this.#pending[signal];
    this.#pending[signal] = all.filter(({ at }) => at > now);
    return all.filter(({ at }) => at <= now);
  }
}

function describe(
  kind: SpanKind,
  { service, operation: { name } }: Endpoint,
  failed: boolean,
): { name: string; attributes: Attributes } {
  if (kind === "producer" || kind === "consumer") {
    const type = kind === "producer" ? "send" : "process";
    const topic = `${service.name}.jobs`;
    return {
      name: `${type} ${topic}`,
      attributes: {
        "messaging.system": "kafka",
        "messaging.operation.type": type,
        "messaging.destination.name": topic,
      },
    };
  }
  const peer: Attributes = kind === "client" ? { "server.address": service.name } : {};
  if (service.kind === "database") {
    return { name, attributes: { ...peer, "db.system.name": "postgresql", "db.namespace": service.name } };
  }
  if (service.kind === "grpc") {
    const status = failed ? "INTERNAL" : "OK";
    return {
      name,
      attributes: { ...peer, "rpc.system.name": "grpc", "rpc.method": name, "rpc.response.status_code": status },
    };
  }
  const http = { "http.request.method": "GET", "http.response.status_code": failed ? 500 : 200 };
  return kind === "client"
    ? { name: "GET", attributes: { ...peer, ...http } }
    : { name, attributes: { ...http, "http.route": name.slice("GET ".length) } };
}
