import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Client, credentials, status } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { TOKEN } from "../support/api.ts";
import { scratch, spawnServer } from "../support/cli.ts";
import { toProtobuf } from "../support/otlp-protobuf.ts";
import { nanos, span, TIME_MS, traces } from "../support/otlp-requests.ts";

const MIB = 2 ** 20;
const CONFIG = `
agents:
  - name: shop
    rules:
      - { name: pairs, when: "args.items.exists(a, args.items.exists(b, a + b < 0))" }
`;

/** Gzip members may follow each other, so a large body need never be held. */
const packed = (head, middle, times, tail = "") =>
  Buffer.concat([
    gzipSync(head),
    ...Array(times).fill(gzipSync(Buffer.alloc(MIB - (MIB % middle.length), middle))),
    gzipSync(tail),
  ]);

test("under a cap of 1 GiB, each request past a limit is refused by name, and a flood starves nobody else", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "config.yaml"), CONFIG);
  const args = ["--grpc-port", "0", "--config", join(folder, "config.yaml")];
  const server = await spawnServer(join(folder, "data"), args, { NODE_OPTIONS: "--max-old-space-size=384" });
  execFileSync("prlimit", ["--pid", String(server.pid), `--data=${1024 * MIB}`]);

  const send = async (body, headers = {}, path = "/v1/traces") => {
    const all = { "content-type": "application/json", "content-encoding": "gzip", ...headers };
    const reply = await fetch(server.url + path, { method: "POST", body, headers: all });
    return `${reply.status} ${await reply.text()}`;
  };
  const protobuf = { "content-type": "application/x-protobuf" };
  const bomb = packed("", " ", 4096);
  expect(await send(bomb)).toMatch(/^413.*larger than 64 MiB/);
  expect(await send(packed('{"resourceSpans":[', "{},", 60, "{}]}"))).toMatch(/^413.*values/);
  expect(await send(packed("", "[", 60))).toMatch(/^413.*nested/);
  expect(await send(packed("", "\n\0", 60), protobuf)).toMatch(/^413.*records/s);

  const [, port] = /gRPC on port (\d+)/.exec(server.output());
  const options = { "grpc.default_compression_algorithm": 2, "grpc.enable_http_proxy": 0 };
  const client = new Client(`127.0.0.1:${port}`, credentials.createInsecure(), options);
  onTestFinished(() => client.close());
  const path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
  const oversized = Buffer.alloc(65 * MIB);
  const same = (bytes) => bytes;
  const calls = Array.from(
    { length: 2 },
    () => new Promise((end) => client.makeUnaryRequest(path, same, same, oversized, end)),
  );
  for (const { code } of await Promise.all(calls)) expect(code).toBe(status.RESOURCE_EXHAUSTED);

  const ask = (callId, items) =>
    server.api.post("/guard/calls", { agent: "shop", tool: "refund", callId, args: { items } });
  const costly = await ask("costly", Array(20_000).fill(1));
  expect(costly).toMatchObject({ decision: "hold", reasons: [{ message: expect.stringMatching("500,000 steps") }] });

  // 160 MiB at once from the sender with no token, again and again until the others have been served.
  const answers = new Set();
  let flooding = true;
  const bulk = Buffer.alloc(10 * MIB, " ").fill("{}", 0, 2);
  const flood = Array.from({ length: 16 }, async () => {
    while (flooding) answers.add((await send(bulk, { "content-encoding": "identity" })).slice(0, 3));
  });
  await expect.poll(() => answers.has("503"), { timeout: 60_000 }).toBe(true);
  const now = Date.now() - TIME_MS;
  const quiet = toProtobuf(
    "traces",
    traces([span({ startTimeUnixNano: nanos(now), endTimeUnixNano: nanos(now + 1) })]),
  );
  expect(await send(gzipSync(quiet), { ...protobuf, authorization: `Bearer ${TOKEN}` })).toBe("200 ");
  expect(await ask("plain", [1])).toMatchObject({ decision: "allow" });
  const { digest } = await server.api.get(`/approvals/${costly.approvalId}`);
  await server.api.post(`/approvals/${costly.approvalId}/approve`, { digest });
  flooding = false;
  await Promise.all(flood);

  expect([...answers].sort()).toEqual(["200", "503"]);
  expect(await server.api.get(`/approvals/${costly.approvalId}`)).toMatchObject({ status: "approved" });
  expect(server.output()).not.toContain("error");
}, 120_000);
