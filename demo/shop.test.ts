import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { decodePayload } from "../src/telemetry/otlp/decode.ts";
import { Processes } from "./processes.ts";
import { launchShop } from "./shop/launch.ts";
import { queueingDelayMs } from "./shop/load.ts";

const crashes = [];
const processes = new Processes((error) => crashes.push(error));
const seen = { spans: [], logs: [], points: [], text: "", tokens: new Set() };
const collector = createServer(async (request, response) => {
  const body = await buffer(request);
  seen.text += body.toString("latin1");
  seen.tokens.add(request.headers.authorization);
  const batch = decodePayload({ signal: request.url.slice("/v1/".length), encoding: "protobuf", gzip: false, body });
  for (const kind of ["spans", "logs", "points"]) seen[kind].push(...batch[kind]);
  response.end();
});
let env = {};

const eventually = (read) => expect.poll(read, { timeout: 30_000, interval: 100 });
const state = async (url) => (await fetch(`${url}/state`)).json();
const post = (url, body = {}, headers = {}) =>
  fetch(url, {
    method: "POST",
    headers: { authorization: `Bearer ${env.SHOP_SECRET}`, ...headers },
    body: JSON.stringify(body),
  });
const inject = (fault) => post(`${env.DRILLS_URL}/break`, { fault });
const clear = () => post(`${env.DRILLS_URL}/clear`);
const order = async () =>
  (await post(`${env.ORDERS_URL}/orders`, { customer: "c-1", sku: "sku-1", amountCents: 100 })).status;
const orders = async () => [...new Set(await Promise.all(Array.from({ length: 8 }, order)))].sort();
const shortfall = async () => {
  const { load, capacity } = await state(env.ORDERS_URL);
  return load - capacity;
};

beforeAll(async () => {
  vi.stubEnv("OTEL_TRACES_SAMPLER", "always_off");
  vi.stubEnv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
  await once(collector.listen(0, "127.0.0.1"), "listening");
  const shop = await launchShop(processes);
  await shop.open({ url: `http://127.0.0.1:${collector.address().port}`, token: "ingest-token" });
  env = shop.env;
});

afterEach(async () => {
  await clear();
  expect(crashes).toEqual([]);
});

afterAll(async () => {
  await processes.stop();
  collector.close();
  vi.unstubAllEnvs();
});

describe("faults", () => {
  test("a bad release is mended only by rolling payments back, and can be shipped again", async () => {
    for (const version of ["2.5.0", "2.6.0"]) {
      await inject("bad-release");
      expect(await state(env.PAYMENTS_URL)).toMatchObject({ version, previousVersion: "2.4.0" });
      await post(`${env.PAYMENTS_URL}/admin/restart`);
      await post(`${env.ORDERS_URL}/admin/release`, { version: "1.7.2" });
      await eventually(orders).toContain(502);
      await eventually(() => seen.spans.some((span) => span.resource.version === version && span.failed)).toBe(true);

      await post(`${env.PAYMENTS_URL}/admin/release`, { version: "2.4.0" });
      await eventually(orders).toEqual([201]);
    }
  });

  test("a leak drains the pool, is mended only by restarting Orders, and can start again", async () => {
    await inject("connection-leak");
    await eventually(orders).toEqual([503]);
    await post(`${env.PAYMENTS_URL}/admin/restart`);
    await post(`${env.ORDERS_URL}/admin/release`, { version: "1.7.3" });
    expect(await order()).toBe(503);
    expect((await fetch(`${env.ORDERS_URL}/health`)).status).toBe(503);
    const timeouts = () => seen.points.findLast((point) => point.name === "db.client.connection.timeouts")?.value;
    await eventually(timeouts).toBeGreaterThan(0);

    await post(`${env.ORDERS_URL}/admin/restart`);
    await eventually(orders).toEqual([201]);
    await inject("connection-leak");
    await eventually(orders).toEqual([503]);
    await clear();
    await eventually(orders).toEqual([201]);
  });

  test("a rush outruns capacity, is mended by scaling, and outruns it again", async () => {
    await inject("overload");
    await eventually(shortfall).toBeGreaterThan(20);
    await post(`${env.ORDERS_URL}/admin/scale`, { capacity: 500 });
    expect(await shortfall()).toBeLessThan(0);
    await inject("overload");
    await eventually(shortfall).toBeGreaterThan(15);
    await clear();
    await eventually(shortfall).toBeLessThan(0);
  });

  test("each request a second over capacity adds 10 ms", () => {
    expect([10, 15, 45].map((load) => queueingDelayMs(load, 15))).toEqual([0, 0, 300]);
  });
});

describe("admin endpoints", () => {
  test("ask for the secret", async () => {
    for (const url of [`${env.ORDERS_URL}/admin/restart`, `${env.DRILLS_URL}/break`]) {
      expect((await post(url, { fault: "overload" }, { authorization: "Bearer wrong" })).status).toBe(401);
    }
  });

  test("act once for each key", async () => {
    const scale = (capacity, key) => post(`${env.ORDERS_URL}/admin/scale`, { capacity }, { "idempotency-key": key });
    await scale(70, "first");
    await scale(80, "second");
    expect((await scale(70, "first")).status).toBe(200);
    expect((await scale(90, "first")).status).toBe(422);
    expect(await state(env.ORDERS_URL)).toMatchObject({ capacity: 80 });
  });

  test("refuse what they cannot do", async () => {
    expect((await post(`${env.ORDERS_URL}/admin/scale`, { capacity: "many" })).status).toBe(400);
    expect((await post(`${env.PAYMENTS_URL}/admin/release`, { version: "9.9.9" })).status).toBe(404);
    expect((await inject("meteor")).status).toBe(400);
  });
});

describe("telemetry", () => {
  test("follows a checkout through every service, whatever the user's OTEL_ variables say", async () => {
    const served = ({ traceId }) =>
      seen.spans
        .filter((span) => span.traceId === traceId && span.kind !== "client")
        .map(({ resource, name }) => `${resource.environment} ${resource.subject} ${name}`)
        .sort();
    await eventually(() => seen.spans.slice(-50).map(served)).toContainEqual([
      "demo orders POST /orders",
      "demo payments POST /charges",
      "demo storefront checkout",
    ]);
    expect([...seen.tokens]).toEqual(["Bearer ingest-token"]);
  });

  test("names no fault, probe or admin call", async () => {
    await eventually(() => seen.text).toContain("Placed order");
    expect(seen.text.match(/overload|bad.release|leak|\/break|\/admin|\/state|\/health/gi)).toBeNull();
  });
});
