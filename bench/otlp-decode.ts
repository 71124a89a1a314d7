import { randomBytes } from "node:crypto";
import { formatNumber } from "../src/core/format.ts";
import { decodePayload } from "../src/telemetry/otlp/decode.ts";
import { toProtobuf } from "../test/support/otlp-protobuf.ts";
import { nanos, span, traces } from "../test/support/otlp-requests.ts";

/** Prints how many HTTP spans `decodePayload` reads per CPU-second, in each encoding. */

const SPANS_PER_REQUEST = 512;
const REQUESTS = 20;
const ROUNDS = 15;

function httpSpan(index: number): object {
  const hex = (bytes: number): string => randomBytes(bytes).toString("hex");
  const served = index % 2 === 0;
  const path = `/orders/${hex(4)}`;
  const ids = { traceId: hex(16), spanId: hex(8), parentSpanId: hex(8) };
  return span(
    { ...ids, name: "GET", kind: served ? 2 : 3, endTimeUnixNano: nanos(index / 7) },
    {
      "http.request.method": "GET",
      "http.response.status_code": index % 100 === 0 ? 500 : 200,
      ...(served ? { "http.route": `/route${index % 20}/:id` } : { "url.full": `http://payments:8080${path}` }),
      "url.path": path,
      "url.scheme": "http",
      "server.address": "payments",
      "server.port": 8080,
      "network.peer.address": "10.0.3.17",
      "network.protocol.version": "1.1",
      "user_agent.original": "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/128.0",
    },
  );
}

const requests = Array.from({ length: REQUESTS }, () =>
  traces(Array.from({ length: SPANS_PER_REQUEST }, (_, index) => httpSpan(index))),
);

for (const encoding of ["protobuf", "json"] as const) {
  const bodies = requests.map((request) =>
    encoding === "json" ? Buffer.from(JSON.stringify(request)) : toProtobuf("traces", request),
  );
  const rates = Array.from({ length: ROUNDS }, () => {
    const before = process.cpuUsage();
    let spans = 0;
    for (let repeat = 0; repeat < 5; repeat++) {
      for (const body of bodies) {
        spans += decodePayload({ signal: "traces", encoding, gzip: false, body, authenticated: true }).spans.length;
      }
    }
    const { user, system } = process.cpuUsage(before);
    return (spans * 1e6) / (user + system);
  });
  const median = rates.sort((a, b) => a - b)[ROUNDS >> 1] ?? 0;
  console.log(`${encoding}: ${formatNumber(median)} spans per CPU-second`);
}
