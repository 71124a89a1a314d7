import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { floorTo, HOUR, MINUTE, SECOND, toInstant } from "../../src/core/time.ts";
import { nightdesk, scratch, spawnServer } from "../support/cli.ts";
import { logs, metrics, traces } from "../support/otlp.ts";
import { findProgram } from "../support/programs.ts";

const PATIENTLY = { timeout: 2 * MINUTE, interval: 250 };
const LOOPBACK = "127.0.0.1";

async function read(server, name, input) {
  const window = { from: toInstant(Date.now() - HOUR), to: toInstant(Date.now() + HOUR) };
  return (await server.api.post(`/reads/${name}`, { ...window, ...input })).result.items;
}

test("the Python SDK finds the server with no endpoint set, over gRPC and over HTTP", async () => {
  const launcher = realpathSync(findProgram("opentelemetry-instrument", "otel-python"));
  // Another test's demo may hold port 4318 for a while. Nothing is sent until this server has it.
  const server = await vi.waitFor(() => spawnServer(scratch(), [], {}, []), { ...PATIENTLY, interval: 3000 });
  const senders = { "by-default": {}, "by-http": { OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf" } };
  for (const [subject, settings] of Object.entries(senders)) {
    await promisify(execFile)(launcher, ["python", join(import.meta.dirname, "collector/service.py")], {
      env: { PATH: dirname(launcher), OTEL_SERVICE_NAME: subject, ...settings },
    });
    const spans = await read(server, "spans", { subject });
    expect(spans).toMatchObject([{ name: "checkout", kind: "server" }]);
    expect(await read(server, "logs", { subject })).toMatchObject([
      { body: "order placed", traceId: spans[0].traceId },
    ]);
    expect(await read(server, "series", { subject, family: "metrics", name: "basket" })).toMatchObject([
      { kind: "histogram", values: { value: [42], count: [1] } },
    ]);
  }
});

/** A request a second for ten minutes. In the last three, payments fails and orders with it. */
function outage() {
  const began = floorTo(Date.now(), MINUTE) - 15 * MINUTE;
  const spans = Array.from({ length: 600 }, (_, second) => {
    const shared = { trace: second + 1, start: began + second * SECOND, error: second >= 420 ? "declined" : undefined };
    return [
      { ...shared, service: "orders", id: 1, ms: 30 },
      { ...shared, service: "orders", id: 2, parent: 1, kind: "client", ms: 20 },
      { ...shared, service: "payments", id: 3, parent: 2, ms: 15 },
    ];
  });
  const first = { service: "payments", time: began };
  return [traces(...spans.flat()), logs({ ...first, body: "ready" }), metrics({ ...first, name: "queue", value: 7 })];
}

async function freePort() {
  const holder = createServer().listen(0, LOOPBACK);
  await once(holder, "listening");
  const { port } = holder.address();
  await promisify(holder.close).call(holder);
  return port;
}

async function startCollector(exporters) {
  const endpoint = `${LOOPBACK}:${await freePort()}`;
  const pipeline = { receivers: ["otlp"], exporters: Object.keys(exporters) };
  const config = join(scratch(), "collector.yaml");
  const service = { pipelines: { traces: pipeline, metrics: pipeline, logs: pipeline } };
  writeFileSync(
    config,
    JSON.stringify({ receivers: { otlp: { protocols: { http: { endpoint } } } }, exporters, service }),
  );
  const child = spawn(findProgram("otelcol"), ["--config", config], { stdio: ["ignore", "ignore", "inherit"] });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill();
    await exited;
  };
  onTestFinished(stop);
  await vi.waitFor(() => fetch(`http://${endpoint}`), PATIENTLY);
  return { url: `http://${endpoint}`, stop };
}

test.each(["otlp_http", "otlp_grpc"])("a Collector delivers by %s, and its file is diagnosed", async (exporter) => {
  const server = await spawnServer(scratch(), ["--grpc-port", "0"]);
  const grpcPort = await vi.waitUntil(() => /gRPC on port (\d+)/.exec(server.output())?.[1], PATIENTLY);
  const endpoint = exporter === "otlp_http" ? server.url : `http://${LOOPBACK}:${grpcPort}`;
  const path = join(scratch(), "telemetry.jsonl");
  const collector = await startCollector({ [exporter]: { endpoint, tls: { insecure: true } }, file: { path } });
  for (const { signal, body } of outage()) {
    const request = { method: "POST", headers: { "content-type": "application/json" }, body };
    expect((await fetch(`${collector.url}/v1/${signal}`, request)).status).toBe(200);
  }

  await vi.waitFor(async () => {
    const subject = "payments";
    expect(await read(server, "topology")).toMatchObject([{ callee: { subject }, calls: 600, errors: 180 }]);
    expect(await read(server, "logs", { subject })).toMatchObject([{ body: "ready" }]);
    expect(await read(server, "series", { subject, family: "metrics" })).toMatchObject([{ values: { value: [7] } }]);
  }, PATIENTLY);

  await collector.stop();
  const { code, stdout, stderr } = await nightdesk(["diagnose", path, "--json"]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(JSON.parse(stdout).suspects[0].subject).toBe("payments");
});
