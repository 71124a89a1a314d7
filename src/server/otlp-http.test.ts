import { request } from "node:http";
import { gzipSync } from "node:zlib";
import Fastify from "fastify";
import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { fromProtobuf, toProtobuf } from "../../test/support/otlp-protobuf.ts";
import { logs, metrics, span, traces } from "../../test/support/otlp-requests.ts";
import { Refusal } from "../core/errors.ts";
import { decodePayload } from "../telemetry/otlp/decode.ts";
import { LIMITS } from "../telemetry/otlp/limits.ts";
import { Gate } from "./limits/gate.ts";
import { otlpHttp } from "./otlp-http.ts";

const [JSON_TYPE, PROTOBUF] = ["application/json", "application/x-protobuf"];

// A stand-in for the store, so that it can be made to fail. The real one is in otlp-exporters.test.ts.
const ingest = vi.fn(async (payload) => decodePayload(payload).rejected);
beforeEach(() => void ingest.mockReset());

async function authorise(header) {
  if (header === "Bearer wrong") throw new Refusal("unauthenticated", "Unknown token.");
  if (header === "Bearer viewer") throw new Refusal("forbidden", "Not for ingest.");
  return { authenticated: header !== undefined };
}

const app = Fastify({ forceCloseConnections: true });
await app.register(otlpHttp, { store: { ingest }, gate: new Gate(), authorise });
app.post("/other", async ({ body }) => ({ body }));
const url = await app.listen({ host: "127.0.0.1", port: 0 });
afterAll(() => app.close());

const post = (body, headers = {}, path = "/v1/traces") =>
  fetch(url + path, { method: "POST", body, headers: { "content-type": JSON_TYPE, ...headers } });
const decoded = async (name, reply) => fromProtobuf(name, new Uint8Array(await reply.arrayBuffer()));

/** Sends the headers and leaves the body to the test. */
function begin(headers) {
  const upload = request(`${url}/v1/traces`, {
    method: "POST",
    agent: false,
    headers: { "content-type": JSON_TYPE, connection: "keep-alive", ...headers },
  });
  const status = new Promise((resolve) =>
    upload.on("response", (reply) => resolve(reply.statusCode)).on("error", resolve),
  );
  upload.flushHeaders();
  return { upload, status };
}

test.each([
  [`${JSON_TYPE}; charset=utf-8`, "{}", JSON_TYPE, "{}"],
  [JSON_TYPE, "", JSON_TYPE, "{}"],
  [PROTOBUF, "", PROTOBUF, ""],
])("an empty request in %s succeeds in its own type", async (type, body, answerType, answer) => {
  const reply = await post(body, { "content-type": type });
  expect([reply.status, reply.headers.get("content-type"), await reply.text()]).toEqual([200, answerType, answer]);
});

test("the store gets the bytes as sent, and whether they came with a credential", async () => {
  const body = gzipSync("{}");
  await post(body, { "content-encoding": "GZIP", authorization: "Bearer good" }, "/v1/logs");
  await post("{}");
  expect(ingest.mock.calls).toMatchObject([
    [{ signal: "logs", gzip: true, body, authenticated: true }],
    [{ authenticated: false }],
  ]);
});

test.each([
  ["traces", traces([span(), span({ spanId: "" })]), "rejectedSpans"],
  ["metrics", metrics([{ name: "m", gauge: { dataPoints: [{}] } }]), "rejectedDataPoints"],
  ["logs", logs([{}]), "rejectedLogRecords"],
])("partly accepted %s are a 200 that says so", async (signal, json, field) => {
  const errorMessage = expect.stringMatching(/\w+/);
  const asJson = await post(JSON.stringify(json), {}, `/v1/${signal}`);
  expect([asJson.status, await asJson.json()]).toEqual([200, { partialSuccess: { [field]: "1", errorMessage } }]);
  const asProtobuf = await post(toProtobuf(signal, json), { "content-type": PROTOBUF }, `/v1/${signal}`);
  expect(await decoded("Response", asProtobuf)).toEqual({ partialSuccess: { rejected: 1, errorMessage } });
});

test("an undecodable body is a 400 with a status message", async () => {
  const asJson = await post("{");
  expect([asJson.status, await asJson.json()]).toEqual([400, { code: 3, message: expect.stringContaining("JSON") }]);
  const asProtobuf = await post("\n\x7f", { "content-type": PROTOBUF });
  expect([asProtobuf.status, await decoded("Status", asProtobuf)]).toEqual([
    400,
    { code: 3, message: expect.stringContaining("protobuf") },
  ]);
});

test.each([
  [{ authorization: "Bearer wrong" }, 401],
  [{ authorization: "Bearer viewer" }, 403],
  [{ "content-length": LIMITS.bodyBytes + 1 }, 413],
  [{ "content-type": "text/plain" }, 415],
  [{ "content-type": "nonsense" }, 415],
  [{ "content-encoding": "zstd" }, 415],
])("%j is a %i before any of the body is sent", async (headers, expected) => {
  const { upload, status } = begin(headers);
  expect(await status).toBe(expected);
  upload.destroy();
  expect(ingest).not.toHaveBeenCalled();
});

test("a small body that inflates past the limit is a 413", async () => {
  const body = Buffer.concat(Array(65).fill(gzipSync(Buffer.alloc(LIMITS.bodyBytes / 64))));
  expect((await post(body, { "content-encoding": "gzip" })).status).toBe(413);
});

test("a body of unstated length is cut off at the limit", async () => {
  const { upload, status } = begin({});
  upload.end(Buffer.alloc(LIMITS.bodyBytes + 1));
  expect(await status).toBe(413);
  upload.destroy();
});

test.each([new Refusal("busy", "Behind."), new Error("disk full")])("%s asks for a retry", async (error) => {
  ingest.mockRejectedValueOnce(error);
  const reply = await post("{}");
  expect([reply.status, reply.headers.get("retry-after")]).toEqual([503, "1"]);
});

test("a sender's uploads share one allowance that is its own, and abandoned ones give theirs back", async () => {
  const uploads = [begin({}).upload, begin({}).upload];
  const full = Buffer.alloc(39 * 2 ** 20);
  await Promise.all(uploads.map((upload) => new Promise((resolve) => upload.write(full, resolve))));
  const status = async (headers) => (await post("{}".padEnd(3e6), headers)).status;
  await expect.poll(status, { timeout: 30_000, interval: 200 }).toBe(503);
  expect(await status({ authorization: "Bearer good" })).toBe(200);
  for (const upload of uploads) upload.destroy();
  await expect.poll(status, { timeout: 30_000 }).toBe(200);
});

test("the server's other routes still parse their bodies", async () => {
  expect(await (await post('{"a":1}', {}, "/other")).json()).toEqual({ body: { a: 1 } });
});
