import { toProtobuf } from "../../test/support/otlp-protobuf.ts";
import { logs, metrics, nanos, pairs } from "../../test/support/otlp-requests.ts";
import type { Random } from "../outages/random.ts";
import { resourceOf } from "./shop.ts";

/** Logs and metrics of the shop's services. Each request is encoded once, and sent again with another time. */

export const LINES = 512;
export const SERIES = 1000;
/** Of each request's series, those that are histograms. Each counts one value, so that rollups can be checked. */
export const HISTOGRAMS = 200;

const BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10];
const [DELTA, CUMULATIVE] = [1, 2];

export type Dated = (time: number) => Buffer;

function dated(signal: "logs" | "metrics", request: object): Dated {
  const body = toProtobuf(signal, request);
  const stamp = Buffer.from(BigUint64Array.of(BigInt(nanos())).buffer);
  const places: number[] = [];
  for (let at = body.indexOf(stamp); at >= 0; at = body.indexOf(stamp, at + 1)) places.push(at);
  return (time) => {
    const copy = Buffer.from(body);
    for (const at of places) copy.writeBigUInt64LE(BigInt(time) * 1_000_000n, at);
    return copy;
  };
}

export function logsOf(service: string, random: Random): Dated {
  const id = (): number => random.integer(1, 1e6);
  const statements = [
    () => `GET /orders/${id()} 200 ${random.between(1, 90).toFixed(1)}ms`,
    () => `Order ${id()} of customer c-${id()} was placed with ${random.integer(1, 9)} items`,
    () => `Cache miss for key "offers:${random.hex(16)}", loading from the database`,
    () => `[pool] connection ${random.integer(1, 40)} was returned after ${id()} us (idle=${random.integer(0, 9)})`,
    () => JSON.stringify({ level: "info", msg: "payment authorised", order: id(), amount: id() / 100 }),
    () => `Retrying the call to 10.0.3.${random.integer(1, 250)}:8080 in ${id()} ms: connection reset by peer`,
  ];
  const line = (): object => ({
    timeUnixNano: nanos(),
    severityNumber: random.chance(0.02) ? 13 : 9,
    severityText: "INFO",
    body: { stringValue: random.pick(statements)() },
    attributes: pairs({ "code.file.path": "src/orders/handler.js", "thread.id": random.integer(1, 16) }),
    traceId: random.hex(32),
    spanId: random.hex(16),
  });
  return dated("logs", logs(Array.from({ length: LINES }, line), resourceOf(service)));
}

export function metricsOf(service: string, random: Random): Dated {
  const points = (fields: () => object): object[] =>
    Array.from({ length: 100 }, (_, index) => {
      const labels = { "http.request.method": "GET", "http.route": `/route${index >> 2}/:id`, "url.scheme": "http" };
      const attributes = pairs({ ...labels, "http.response.status_code": [200, 201, 404, 500][index & 3] });
      return { timeUnixNano: nanos(), attributes, ...fields() };
    });
  const gauge = (): object => ({ gauge: { dataPoints: points(() => ({ asDouble: random.next() })) } });
  const counter = (): object => {
    const dataPoints = points(() => ({ asInt: random.integer(0, 1e6) }));
    return { sum: { dataPoints, aggregationTemporality: CUMULATIVE, isMonotonic: true } };
  };
  const histogram = (): object => {
    const bucketCounts = [1, ...BOUNDS.map(() => 0)];
    const dataPoints = points(() => ({ count: 1, sum: 0.004, bucketCounts, explicitBounds: BOUNDS }));
    return { histogram: { dataPoints, aggregationTemporality: DELTA } };
  };
  const kinds = [gauge, counter, gauge, counter, histogram];
  const items = [...kinds, ...kinds].map((data, index) => ({ name: `shop.measure${index}`, unit: "s", ...data() }));
  return dated("metrics", metrics(items, resourceOf(service)));
}
