import { entryOf } from "../../src/core/maps.ts";
import { nanos, pairs, span, traces } from "../../test/support/otlp-requests.ts";
import type { Random } from "../outages/random.ts";

/** The spans of a shop of ten services, with the attributes that OpenTelemetry's instrumentations give them. */

/** Whom each service calls for a request. A name in capitals is a database. */
const CALLS: Readonly<Record<string, readonly string[]>> = {
  gateway: ["accounts", "catalogue", "checkout"],
  accounts: ["REDIS"],
  catalogue: ["POSTGRESQL", "pricing", "search"],
  checkout: ["stock", "payments", "shipping"],
  pricing: ["REDIS"],
  search: [],
  stock: ["POSTGRESQL"],
  payments: ["fraud", "POSTGRESQL"],
  fraud: [],
  shipping: [],
};
export const SERVICES = Object.keys(CALLS);
export const SCENE_MS = 100;
const ROUTES = ["items", "carts", "orders", "offers", "reviews", "addresses"];
const [INTERNAL, SERVER, CLIENT] = [1, 2, 3];

export interface ShopSpan {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId?: string;
  readonly startTimeUnixNano: string;
}

export function resourceOf(service: string): object {
  return {
    "service.name": service,
    "service.version": "4.12.0",
    "service.instance.id": `${service}-7d9f8c6b5-x2k4q`,
    "deployment.environment.name": "production",
    "k8s.namespace.name": "shop",
    "host.name": "node-17",
    "telemetry.sdk.language": "nodejs",
    "telemetry.sdk.name": "opentelemetry",
    "telemetry.sdk.version": "2.12.2",
  };
}

export function exportOf(service: string, spans: ShopSpan[]): object {
  return traces(spans, resourceOf(service));
}

/** By service. Traces start in the `SCENE_MS` from `fromMs` after the fixtures' time, and one request in 200 fails. */
export function shopSpans(random: Random, count: number, fromMs = 0): Map<string, ShopSpan[]> {
  const byService = new Map<string, ShopSpan[]>();
  let traceId = "";

  /** Adds a span around whatever `work` does, and gives its end. */
  function add(service: string, fields: object, attributes: object, at: number, work?: Work): number {
    const spanId = random.hex(16);
    const end = (work?.(spanId, at + 0.1) ?? at) + 0.8 * random.spread(0.6);
    const times = { startTimeUnixNano: nanos(at), endTimeUnixNano: nanos(end) };
    const made = span({ traceId, spanId, flags: 257, ...times, ...fields }, attributes) as ShopSpan;
    entryOf(byService, service, () => []).push(made);
    return end;
  }

  function call(service: string, callee: string, parentSpanId: string, at: number): number {
    const table = random.pick(ROUTES);
    if (!CALLS[callee]) {
      const system = callee.toLowerCase();
      const query = `SELECT id, name, price, updated_at FROM ${table} WHERE customer_id = $1 ORDER BY updated_at LIMIT $2`;
      const attributes = {
        "db.system.name": system,
        "db.namespace": "shop",
        "db.operation.name": "SELECT",
        "db.query.text": system === "redis" ? `GET ${table}:${random.hex(8)}` : query,
        "server.address": `${system}.shop.svc`,
        "server.port": 5432,
      };
      return add(service, { parentSpanId, name: `SELECT ${table}`, kind: CLIENT }, attributes, at);
    }
    const path = `/${table}/${random.integer(1, 1e6)}`;
    const attributes = {
      "http.request.method": "GET",
      "http.response.status_code": 200,
      "url.full": `http://${callee}:8080${path}`,
      "server.address": callee,
      "server.port": 8080,
      "network.peer.address": `10.0.3.${SERVICES.indexOf(callee)}`,
      "network.protocol.version": "1.1",
    };
    const fields = { parentSpanId, name: "GET", kind: CLIENT };
    return add(service, fields, attributes, at, (id, from) => serve(callee, path, id, from));
  }

  function serve(service: string, path: string, parentSpanId: string | undefined, at: number): number {
    const route = path.replace(/\d+$/, ":id");
    const failed = random.chance(1 / 200);
    const attributes = {
      "http.request.method": "GET",
      "http.route": route,
      "http.response.status_code": failed ? 500 : 200,
      "url.path": path,
      "url.scheme": "http",
      "server.address": service,
      "server.port": 8080,
      "client.address": `10.0.${random.integer(0, 9)}.${random.integer(1, 250)}`,
      "network.protocol.version": "1.1",
      "user_agent.original": "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    };
    const thrown = pairs({
      "exception.type": "TimeoutError",
      "exception.message": "No connection was free in 2000 ms",
    });
    const failure = { status: { code: 2 }, events: [{ name: "exception", timeUnixNano: nanos(), attributes: thrown }] };
    const fields = { parentSpanId, name: `GET ${route}`, kind: SERVER, ...(failed && failure) };
    return add(service, fields, attributes, at, (id, from) => {
      const step = { parentSpanId: id, name: "validate request", kind: INTERNAL };
      const about = { "code.function.name": "validate", "app.customer.id": `c-${random.integer(1, 1e5)}` };
      const ready = random.chance(0.5) ? add(service, step, about, from) : from;
      const callees = CALLS[service]?.filter(() => random.chance(0.7)) ?? [];
      return callees.reduce((time, callee) => call(service, callee, id, time), ready);
    });
  }

  for (let trace = 0; trace < count; trace++) {
    traceId = random.hex(32);
    serve(
      "gateway",
      `/${random.pick(ROUTES)}/${random.integer(1, 1e6)}`,
      undefined,
      fromMs + random.between(0, SCENE_MS),
    );
  }
  return byService;
}

type Work = (spanId: string, at: number) => number;
