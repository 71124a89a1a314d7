import { onTestFinished } from "vitest";
import { SECOND } from "../../src/core/time.ts";
import { openTelemetryStore } from "../../src/telemetry/duckdb/open.ts";
import { logs, metrics, type TestLog, type TestPoint, type TestSpan, traces } from "./otlp.ts";

export const START = Date.UTC(2026, 2, 3, 4, 0, 0);

/** How the shop behaves in one second. web calls orders, which writes to its database and then calls payments. */
export interface Moment {
  perSecond: number;
  /** Spent inside orders. */
  ordersMs: number;
  databaseMs: number;
  /** Lost between orders and payments. */
  networkMs: number;
  /** Of the 20 in the pool of orders. With none free, its requests fail. */
  connections: number;
  paymentsVersion: string;
  paymentsFail: boolean;
  /** Whether orders goes on to call payments. */
  charges: boolean;
}

const HEALTHY: Moment = {
  perSecond: 6,
  ordersMs: 30,
  databaseMs: 20,
  networkMs: 1,
  connections: 1,
  paymentsVersion: "1.0.0",
  paymentsFail: false,
  charges: true,
};

/** A store with buckets of two seconds, which holds `seconds` of the shop's telemetry and closes with the test. */
export async function recordShop(seconds: number, at: (second: number) => Partial<Moment> | false) {
  const spans: TestSpan[] = [];
  const lines: TestLog[] = [];
  const points: TestPoint[] = [];
  for (let second = 0, trace = 1; second < seconds; second++) {
    const moment = { ...HEALTHY, ...at(second) };
    const time = START + second * SECOND;
    for (let index = 0; index < moment.perSecond + (second % 2); index++) {
      order(trace++, time + index * 10, moment, spans, lines);
    }
    const pool = { service: "orders", time, unit: "{connection}" };
    points.push(
      { ...pool, name: "db.client.connection.count", labels: { state: "used" }, value: moment.connections },
      { ...pool, name: "db.client.connection.max", value: 20 },
    );
  }
  const store = await openTelemetryStore({ bucketMs: 2 * SECOND });
  onTestFinished(() => store.close());
  for (const payload of [traces(...spans), logs(...lines), metrics(...points)]) await store.ingest(payload);
  return store;
}

function order(trace: number, start: number, moment: Moment, spans: TestSpan[], lines: TestLog[]): void {
  const jitter = 0.8 + ((trace * 7) % 11) / 25;
  const isDrained = moment.connections >= 20;
  const charges = moment.charges && !isDrained;
  const declined = charges && moment.paymentsFail && trace % 4 !== 0 ? "TypeError" : undefined;
  const error = isDrained ? "PoolTimeout" : declined;
  const own = isDrained ? SECOND : moment.ordersMs * jitter;
  const [write, charge] = [isDrained ? 0 : moment.databaseMs * jitter, 50 * jitter];
  const call = charges ? charge + moment.networkMs : 0;
  const ms = own + write + call;
  const web = { service: "web", trace, start, error };
  const orders = { service: "orders", trace };
  spans.push(
    { ...web, id: 1, name: "GET /checkout", ms: ms + 3 },
    { ...web, id: 2, parent: 1, kind: "client", name: "POST", ms: ms + 1 },
    { ...orders, id: 3, parent: 2, name: "POST /orders", start, ms, error },
  );
  const client = { ...orders, parent: 3, kind: "client" } as const;
  const attributes = { "db.system.name": "postgresql", "server.address": "orders-db" };
  if (!isDrained) spans.push({ ...client, id: 4, name: "INSERT", start: start + own, ms: write, attributes });
  if (charges) {
    const payments = { service: "payments", version: moment.paymentsVersion };
    const timing = { start: start + own + write, error: declined };
    spans.push(
      { ...client, ...timing, id: 5, name: "POST", ms: call },
      { ...payments, ...timing, trace, id: 6, parent: 5, name: "POST /charges", ms: charge },
    );
    const said = declined ? { body: "Charge failed: no currency", severity: 17 } : { body: `Charged order ${trace}` };
    lines.push({ ...payments, time: start + ms, ...said });
  }
  if (error)
    lines.push({ service: "orders", time: start + ms, body: `Could not place an order: ${error}`, severity: 17 });
}
