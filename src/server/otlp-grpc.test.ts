import { Client, credentials, Metadata, status } from "@grpc/grpc-js";
import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { fromProtobuf, toProtobuf } from "../../test/support/otlp-protobuf.ts";
import { span, traces } from "../../test/support/otlp-requests.ts";
import { Refusal } from "../core/errors.ts";
import { decodePayload } from "../telemetry/otlp/decode.ts";
import { LIMITS } from "../telemetry/otlp/limits.ts";
import { Gate } from "./limits/gate.ts";
import { startOtlpGrpc } from "./otlp-grpc.ts";

// A stand-in for the store, so that it can be made to fail. The real one is in otlp-exporters.test.ts.
const ingest = vi.fn(async (payload) => decodePayload(payload).rejected);
beforeEach(() => void ingest.mockReset());

async function authorise(header) {
  if (header === "Bearer wrong") throw new Refusal("unauthenticated", "Unknown token.");
  if (header === "Bearer viewer") throw new Refusal("forbidden", "Not for ingest.");
  return { authenticated: header !== undefined };
}

const options = { host: "127.0.0.1", port: 0, store: { ingest }, gate: new Gate(), authorise };
const receiver = await startOtlpGrpc(options);
const client = new Client(`127.0.0.1:${receiver.port}`, credentials.createInsecure(), {
  "grpc.default_compression_algorithm": 2,
  "grpc.enable_http_proxy": 0,
});
afterAll(() => {
  client.close();
  return receiver.close();
});

function send(body = Buffer.alloc(0), token = "") {
  const metadata = new Metadata();
  if (token) metadata.set("authorization", `Bearer ${token}`);
  const path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
  return new Promise((resolve) => {
    client.makeUnaryRequest(path, Buffer.from, Buffer.from, body, metadata, (error, reply) =>
      resolve(error ?? { code: status.OK, reply }),
    );
  });
}

test("success is an empty message, and the store learns of the credential", async () => {
  expect(await send(undefined, "good")).toEqual({ code: status.OK, reply: Buffer.alloc(0) });
  await send();
  expect(ingest.mock.calls.map(([payload]) => payload.authenticated)).toEqual([true, false]);
});

test("a bad record is a partial success", async () => {
  const { reply } = await send(toProtobuf("traces", traces([span(), span({ traceId: "" })])));
  expect(fromProtobuf("Response", reply)).toMatchObject({ partialSuccess: { rejected: 1 } });
});

test.each([
  ["INVALID_ARGUMENT", Buffer.from("\n\x7f"), ""],
  ["RESOURCE_EXHAUSTED", Buffer.alloc(LIMITS.bodyBytes + 1), ""],
  ["UNAUTHENTICATED", undefined, "wrong"],
  ["PERMISSION_DENIED", undefined, "viewer"],
])("%s does not ask for a retry", async (name, body, token) => {
  const { code, metadata } = await send(body, token);
  expect([status[code], metadata.get("grpc-status-details-bin")]).toEqual([name, []]);
});

test("a storage fault says when to retry", async () => {
  ingest.mockRejectedValueOnce(new Error("disk full"));
  const { code, metadata } = await send();
  expect(code).toBe(status.UNAVAILABLE);
  expect(fromProtobuf("Status", metadata.get("grpc-status-details-bin")[0]).details).toEqual([
    { typeUrl: "type.googleapis.com/google.rpc.RetryInfo", value: { retryDelay: { seconds: 1 } } },
  ]);
});

test("a flood is turned away while another sender is served, and its calls work again once it has passed", async () => {
  let release = () => {};
  const stalled = new Promise((resolve) => (release = () => resolve({ count: 0, reason: "" })));
  ingest.mockImplementation(({ authenticated }) => (authenticated ? { count: 0, reason: "" } : stalled));
  const calls = Array.from({ length: 12 }, () => send(Buffer.alloc(LIMITS.bodyBytes / 8)));
  expect((await Promise.race(calls)).code).toBe(status.UNAVAILABLE);
  expect((await send(Buffer.alloc(LIMITS.bodyBytes / 8), "good")).code).toBe(status.OK);
  release();
  await Promise.all(calls);
  expect((await send()).code).toBe(status.OK);
});

test("a busy port is refused by name", async () => {
  await expect(startOtlpGrpc({ ...options, port: receiver.port })).rejects.toMatchObject({
    kind: "conflict",
    message: expect.stringContaining(`127.0.0.1:${receiver.port} is in use`),
  });
});
