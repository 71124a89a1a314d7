import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { toProtobuf } from "../../../test/support/otlp-protobuf.ts";
import {
  anyValue,
  logs,
  metrics,
  nanos,
  pairs,
  SPAN_ID,
  span,
  TIME_MS,
  TRACE_ID,
  traces,
} from "../../../test/support/otlp-requests.ts";
import { decodePayload } from "./decode.ts";
import { LIMITS } from "./limits.ts";

const decode = (body, options = {}) =>
  decodePayload({ encoding: "json", gzip: false, authenticated: true, body: Buffer.from(body), ...options });

/** Every case must hold in both encodings. */
function read(signal, request) {
  const batch = decode(JSON.stringify(request), { signal });
  expect(decode(toProtobuf(signal, request), { signal, encoding: "protobuf" })).toEqual(batch);
  return batch;
}
const readSpan = (fields, attributes) => read("traces", traces([span(fields, attributes)])).spans[0];
const readLog = (fields) => read("logs", logs([{ timeUnixNano: nanos(), ...fields }])).logs[0];
const metric = (type, points, data = {}) => ({
  name: "m",
  [type]: { ...data, dataPoints: points.map((point) => ({ timeUnixNano: nanos(), ...point })) },
});
const readPoints = (...args) => read("metrics", metrics([metric(...args)]));
const refusal = (kind, message) => expect.objectContaining({ kind, message: expect.stringMatching(message) });
const [SERVER, CLIENT, PRODUCER] = [2, 3, 4];

describe("resources", () => {
  test.each([
    [{}, { subject: "unknown_service", environment: "", namespace: "", version: "", instance: "" }],
    [{ "deployment.environment": "old" }, { environment: "old" }],
    [{ "deployment.environment.name": "new", "deployment.environment": "old" }, { environment: "new" }],
    [
      { "service.namespace": "shop", "service.version": 2 },
      { namespace: "shop", version: "2" },
    ],
    [
      { "k8s.deployment.name": "cart", "k8s.pod.name": "cart-1" },
      { subject: "cart", instance: "cart-1" },
    ],
    [
      { "service.name": "a", "host.name": "h", "process.pid": 7 },
      { subject: "a", instance: "h:7" },
    ],
  ])("%j", (attributes, expected) => {
    expect(read("traces", traces([span()], attributes)).spans[0].resource).toMatchObject(expected);
  });

  test("equal resources are one object", () => {
    const { resourceSpans } = traces([span()]);
    const { spans } = read("traces", { resourceSpans: [...resourceSpans, ...resourceSpans] });
    expect(spans[0].resource).toBe(spans[1].resource);
  });
});

describe("spans", () => {
  test("ids are lower case, and times exact to the microsecond", () => {
    const fields = { traceId: TRACE_ID.toUpperCase(), parentSpanId: "0".repeat(16), endTimeUnixNano: nanos(1.234) };
    expect(readSpan(fields)).toMatchObject({
      traceId: TRACE_ID,
      spanId: SPAN_ID,
      parentId: "",
      kind: "server",
      start: TIME_MS,
      durationMs: 1.234,
    });
    expect(readSpan({ endTimeUnixNano: nanos(-1) }).durationMs).toBe(0);
  });

  test.each([
    [SERVER, 0, { "http.response.status_code": 404 }, ""],
    [CLIENT, 0, { "http.response.status_code": 404 }, "HTTP 404"],
    [SERVER, 0, { "http.status_code": "503" }, "HTTP 503"],
    [SERVER, 0, { "http.response.status_code": 200, "http.status_code": 500 }, ""],
    [CLIENT, 1, { "http.response.status_code": 404 }, ""],
    [SERVER, 0, { "rpc.grpc.status_code": 5 }, ""],
    [CLIENT, 0, { "rpc.grpc.status_code": 5 }, "RPC NOT_FOUND"],
    [CLIENT, 0, { "rpc.grpc.status_code": 0 }, ""],
    [CLIENT, 0, { "rpc.response.status_code": "OK" }, ""],
    [SERVER, 0, { "rpc.status_code": "unavailable" }, "RPC UNAVAILABLE"],
    [SERVER, 2, { "error.type": "timeout" }, "timeout"],
  ])("kind %i, status %i, %j fails with %j", (kind, code, attributes, error) => {
    expect(readSpan({ kind, status: { code } }, attributes)).toMatchObject({ failed: error !== "", error });
  });

  test("the error is the status message, else the exception", () => {
    const attributes = pairs({ "exception.type": "PoolError", "exception.message": "empty" });
    const events = [{ name: "exception", attributes }, { name: "retry" }];
    expect(readSpan({ events, status: { code: 2, message: "no stock" } }).error).toBe("no stock");
    expect(readSpan({ events, status: { code: 2 } }).error).toBe("PoolError: empty");
    expect(readSpan({ events })).toMatchObject({ failed: false, error: "" });
  });

  test("one span's attributes do not leak into the next", () => {
    const first = span({ status: { code: 2 } }, { "http.status_code": 500, "gen_ai.tool.name": "pay" });
    expect(read("traces", traces([first, span({}, { a: 500 })])).spans[1]).toEqual(readSpan());
  });

  test.each([
    ["GET /orders/42/items/7?page=2", "GET /orders/{id}/items/{id}"],
    ["/contacts/3f2504e0-4f89-11d3-9a0c-0305e82c3301", "/contacts/{id}"],
    ["load 507f1f77bcf86cd799439011", "load {id}"],
    ["charge ch_3MmlLrLkdIwHu7ix0snN0B15", "charge ch_{id}"],
    ["process order-123456", "process order-{id}"],
    ["GET /users/ann@example.com/cart", "GET /users/{id}/cart"],
    ["", "unnamed"],
  ])("%j is named %j", (name, expected) => expect(readSpan({ name }).name).toBe(expected));

  test.each([
    "hipstershop.CartService/GetCart",
    "POST /api/v1/travel2service/trips/left",
    "Travel2Controller.queryInfo",
    "S3.GetObject",
    "CONNECT db:5432",
    "GET /2023-10-01/models",
    "Base64Sha256Hmac512Signer.sign",
    "SELECT * FROM a WHERE b = ?",
    "GET /files/:name?",
    "注文を作成",
  ])("%j is kept", (name) => expect(readSpan({ name }).name).toBe(name));

  test("method and route make the name", () => {
    expect(readSpan({ name: "GET" }, { "http.method": "GET", "http.route": "/a/:id" }).name).toBe("GET /a/:id");
    expect(readSpan({ name: "middleware" }, { "http.route": "/a/:id" }).name).toBe("middleware");
  });

  test.each([
    [SERVER, { "server.address": "shop.example" }, ""],
    [CLIENT, { "peer.service": "billing", "server.address": "lb" }, "billing"],
    [CLIENT, { "db.system": "postgresql", "net.peer.name": "Orders-DB" }, "orders-db"],
    [CLIENT, { "db.system.name": "mysql", "db.namespace": "shop", "server.address": "10.0.0.4" }, "mysql/shop"],
    [CLIENT, { "db.system.name": "redis", "db.namespace": "0" }, "redis"],
    [CLIENT, { "http.url": "https://user:secret@api.example:8443/a@b" }, "api.example"],
    [CLIENT, { "server.address": "localhost", "server.port": 8081 }, "localhost:8081"],
    [CLIENT, { "url.full": "http://[::1]:81/" }, "[::1]:81"],
    [CLIENT, { "rpc.method": "shop.Cart/Get", "server.address": "10.0.0.4" }, "shop.Cart"],
    [PRODUCER, { "messaging.destination.name": "paid", "server.address": "broker" }, "paid"],
  ])("kind %i with %j calls %j", (kind, attributes, peer) => expect(readSpan({ kind }, attributes).peer).toBe(peer));

  test.each([
    "gen_ai.request.model",
    "openinference.span.kind",
    "traceloop.span.kind",
    "llm.request.type",
    "ai.operationId",
    "gcp.vertex.agent.llm_request",
    "nightdesk.call.id",
  ])("%s keeps all attributes", (key) => {
    const attributes = { [key]: "x", args: { to: ["a", 1.5, -3, true, null] }, result: "r".repeat(200_000) };
    const record = readSpan({ name: "chat model-20250101" }, { ...attributes, id: 2n ** 60n });
    expect(record.agentAttributes).toEqual({ ...attributes, id: "1152921504606846976" });
    expect(record.name).toBe("chat model-20250101");
  });

  test("other spans keep none", () =>
    expect(readSpan({}, { "ai.device.id": "x" })).not.toHaveProperty("agentAttributes"));

  test.each([
    [{ traceId: "0".repeat(32) }, /trace id/],
    [{ spanId: "abcd" }, /span's id/],
    [{ parentSpanId: "abcd" }, /parent id/],
    [{ startTimeUnixNano: "0" }, /start is missing/],
    [{ endTimeUnixNano: undefined }, /end is missing/],
    [{ attributes: pairs({ "gen_ai.x": JSON.parse(`${"[".repeat(70)}${"]".repeat(70)}`) }) }, /nested/],
  ])("a bad span is rejected alone: %#", (fields, reason) => {
    const { spans, rejected } = read("traces", traces([span(fields), span()]));
    expect(spans).toHaveLength(1);
    expect(rejected).toEqual({ count: 1, reason: expect.stringMatching(reason) });
  });
});

describe("logs", () => {
  test.each([
    [{ severityNumber: 17, severityText: "info" }, { severity: 17 }],
    [{ severityText: "Warning" }, { severity: 13 }],
    [{ severityNumber: 99, severityText: "ERROR3" }, { severity: 19 }],
    [{ severityText: "constructor" }, { severity: 0 }],
    [{ timeUnixNano: "0", observedTimeUnixNano: nanos(7) }, { time: TIME_MS + 7 }],
    [{ body: anyValue({ msg: "é", n: [1] }) }, { body: '{"msg":"é","n":[1]}' }],
    [{ eventName: "cache.miss" }, { body: "cache.miss" }],
    [
      { traceId: TRACE_ID, spanId: SPAN_ID },
      { traceId: TRACE_ID, spanId: SPAN_ID },
    ],
    [
      { traceId: "0".repeat(32), spanId: SPAN_ID },
      { traceId: "", spanId: "" },
    ],
  ])("%j", (fields, expected) => expect(readLog(fields)).toMatchObject(expected));

  test("a long body is cut between characters", () => {
    expect(readLog({ body: anyValue("😀".repeat(LIMITS.logBody)) }).body).toBe(
      `${"😀".repeat(LIMITS.logBody / 2 - 1)}…`,
    );
  });
});

describe("metrics", () => {
  test.each([
    ["gauge", {}, "level", false],
    ["sum", { aggregationTemporality: 2 }, "level", false],
    ["sum", { aggregationTemporality: 2, isMonotonic: true }, "counter", true],
    ["sum", { aggregationTemporality: 1, isMonotonic: true }, "counter", false],
  ])("a %s with %j is a %s", (type, data, kind, cumulative) => {
    expect(readPoints(type, [{ asInt: "-3" }, { asDouble: 0 }], data).points).toMatchObject([
      { kind, cumulative, value: -3, start: 0, time: TIME_MS },
      { value: 0 },
    ]);
  });

  test("a gap is neither zero nor an error", () => {
    const gaps = [{ asDouble: 0, flags: 1 }, { flags: 1 }, { asDouble: "NaN" }, { asDouble: "Infinity" }];
    expect(readPoints("gauge", gaps)).toMatchObject({ points: [], rejected: { count: 0 } });
    expect(readPoints("gauge", [{}]).rejected.reason).toMatch(/no value/);
  });

  test("series differ by resource, scope and labels, but not by the labels' order", () => {
    const key = (labels, resource = {}, scope = {}) =>
      read("metrics", metrics([metric("gauge", [{ asInt: 1, attributes: pairs(labels) }])], resource, scope)).points[0]
        .seriesKey;
    expect(key({ a: 1, b: 2 })).toBe(key({ b: 2, a: 1 }));
    const keys = [key({}), key({ a: "1,b=2" }), key({ a: 1, b: 2 }), key({}, { rack: 1 }), key({}, {}, { name: "s" })];
    expect(new Set(keys).size).toBe(keys.length);
  });

  test("explicit histograms", () => {
    const { points, rejected } = readPoints("histogram", [
      { count: "6", sum: 9, explicitBounds: [1, 5, "Infinity"], bucketCounts: ["1", 2, "3", 0] },
      { count: 2 },
      { count: 1, explicitBounds: [1], bucketCounts: [1] },
      { count: 1, explicitBounds: [2, 1], bucketCounts: [1, 0, 0] },
    ]);
    expect(points).toMatchObject([
      { count: 6, value: 9, distribution: { bounds: [1, 5], counts: [1, 2, 3] } },
      { count: 2, value: Number.NaN },
    ]);
    expect(rejected).toEqual({ count: 2, reason: expect.stringMatching(/one more bucket/) });
  });

  test("exponential histograms", () => {
    const point = {
      scale: -1,
      zeroCount: 3,
      positive: { offset: -1, bucketCounts: [4, 5] },
      negative: { offset: 1, bucketCounts: [1, 2] },
    };
    expect(readPoints("exponentialHistogram", [point]).points[0].distribution).toEqual({
      bounds: [-64, -16, -4, 0, 0.25, 1, 4],
      counts: [0, 2, 1, 3, 0, 4, 5, 0],
    });
  });

  test("a coarser scale's bounds are among a finer one's", () => {
    const [coarse, fine] = readPoints("exponentialHistogram", [
      { scale: 3, positive: { offset: 5, bucketCounts: [1] } },
      { scale: 5, positive: { offset: 20, bucketCounts: [1, 0, 0, 0] } },
    ]).points.map((point) => point.distribution.bounds);
    expect(fine).toEqual(expect.arrayContaining(coarse));
  });

  test("a summary is a cumulative histogram with no distribution", () => {
    const [point] = readPoints("summary", [{ count: 4 }]).points;
    expect(point).toMatchObject({ kind: "histogram", cumulative: true, count: 4, value: 0 });
    expect(point.distribution).toBeUndefined();
  });
});

describe("requests", () => {
  test("an empty one succeeds", () => {
    expect(decode("", { signal: "logs", encoding: "protobuf" }).logs).toEqual([]);
    expect(decode('{"future": 1}', { signal: "logs" }).logs).toEqual([]);
  });

  test("JSON may have numbers for times, names for enums, and nulls", () => {
    const fields = {
      startTimeUnixNano: Number(nanos()),
      kind: "SPAN_KIND_CLIENT",
      parentSpanId: null,
      status: { code: "STATUS_CODE_ERROR" },
    };
    const { spans, rejected } = decode(JSON.stringify(traces([span(fields), span({ name: 4 }), "text"])));
    expect(spans).toMatchObject([{ start: TIME_MS, kind: "client", failed: true, parentId: "" }]);
    expect(rejected).toEqual({ count: 2, reason: "a span's name must be a string" });
  });

  test.each([
    ["{", {}, /OTLP\/JSON/],
    ["[]", {}, /must be an object/],
    ['{"resourceSpans": 1}', {}, /resourceSpans must be a list/],
    ['{"resourceLogs": []}', { signal: "traces" }, /no "resourceSpans"/],
    ['{"resource_spans": []}', { signal: "traces" }, /no "resourceSpans"/],
    ["plain", { gzip: true }, /gzip/],
    ['{"resourceSpans": []}', { signal: "traces", encoding: "protobuf" }, /OTLP\/protobuf/],
  ])("%s with %j is invalid", (body, options, message) => {
    expect(() => decode(body, options)).toThrow(refusal("invalid", message));
  });

  test("the size limit applies after decompression", () => {
    expect(decode(gzipSync(JSON.stringify(traces([span()]))), { gzip: true }).spans).toHaveLength(1);
    const bomb = gzipSync(Buffer.alloc(LIMITS.bodyBytes + 1), { level: 1 });
    expect(() => decode(bomb, { gzip: true })).toThrow(refusal("too-large", /64 MiB/));
  });

  test("JSON that would swell in memory is refused unparsed", () => {
    expect(() => decode(Buffer.alloc(LIMITS.values + 1, ","))).toThrow(refusal("too-large", /values/));
    expect(() => decode(Buffer.alloc(LIMITS.values + 1, "["))).toThrow(refusal("too-large", /nested/));
    expect(decode(JSON.stringify({ resourceSpans: [], note: '[,"'.repeat(2 ** 20) })).rejected.count).toBe(0);
  });
});
