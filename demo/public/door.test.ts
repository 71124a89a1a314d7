import { request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { Client } from "../../src/cli/client.ts";
import { HOUR, MINUTE } from "../../src/core/time.ts";
import { apiAt, TOKEN } from "../../test/support/api.ts";
import { listen } from "../../test/support/loopback.ts";
import { openStage } from "../../test/support/stage.ts";
import { buildDoor } from "./door.ts";
import { MAX_TEXT, RATES } from "./limits.ts";
import { Round } from "./round.ts";
import { OPEN_ROUTES } from "./routes.ts";

async function openDoor() {
  const shop = await listen((_, response) => response.end("{}"));
  onTestFinished(shop.close);
  const stage = await openStage({ drills: [{ name: "fire", title: "Fire", http: { url: shop.url } }] });
  const state = { now: 0, round: undefined as Round | undefined };
  const clock = () => state.now;
  state.round = await Round.open(new Client(stage.server.url, TOKEN), clock);
  const onError = (error) => stage.errors.push(String(error));
  const door = await buildDoor({ host: "127.0.0.1", clock, round: () => state.round, onError });
  const url = await door.listen({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => door.close());
  return { stage, state, door, url, visitor: apiAt(url, "1234") };
}

test("a visitor reaches the listed routes and no other, even with an administrator's token", async () => {
  const { stage, state, url } = await openDoor();
  const { paths } = await stage.api.get("/openapi.json");
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map(
      (method) => `${method.toUpperCase()} ${path.replace("/api/v1", "").replace(/{(\w+)}/g, ":$1")}`,
    ),
  );
  const open = [...Object.values(OPEN_ROUTES).flat(), "GET /session"];
  expect(routes).toEqual(expect.arrayContaining(open));

  const closed = routes.filter((route) => !open.includes(route));
  expect(closed).toEqual(expect.arrayContaining(["POST /tokens", "POST /freeze", "POST /agents/:name/pause"]));
  for (const [method, path] of closed.map((route) => route.split(" "))) {
    const { status } = await apiAt(url, TOKEN).send(
      method,
      path.replace(/:\w+/g, "x"),
      method === "GET" ? undefined : {},
    );
    expect(status, `${method} ${path}`).toBe(403);
  }
  for (const path of ["/v1/traces", "/v1/logs", "/v1/metrics", "/api/v1/alerts/alertmanager"]) {
    const headers = { "content-type": "application/json" };
    expect((await fetch(url + path, { method: "POST", headers, body: "{}" })).status, path).toBe(403);
  }
  expect(await (await fetch(`${url}/metrics`)).text()).toContain("<html data-public");
  // `fetch` would tidy these paths before sending them.
  for (const path of ["/ledger/..%2Ftokens", "/ledger/%2E%2E", "/incidents/../tokens", "/runs/..%5Ctokens"]) {
    const status = await new Promise((resolve) =>
      request(url, { path: `/api/v1${path}` }, (reply) => resolve(reply.resume().statusCode)).end(),
    );
    expect(status, path).toBeGreaterThanOrEqual(400);
  }

  state.round = undefined;
  const statuses = ["/", "/health/live", "/health", "/api/v1/incidents"].map(
    async (path) => (await fetch(url + path)).status,
  );
  expect(await Promise.all(statuses)).toEqual([200, 200, 503, 503]);
});

test("what a visitor does is put down to them, streamed to others, bounded, and soon wiped", async () => {
  const { state, url, visitor } = await openDoor();
  const stream = (await fetch(`${url}/api/v1/stream`)).body.pipeThrough(new TextDecoderStream());
  state.now = HOUR - 1;
  expect((await visitor.get("/session")).actor).toBe("visitor 1234");
  expect(state.round.isOver).toBe(false);
  await visitor.post("/drills/fire");
  for await (const text of stream) if (text.includes("visitor 1234 started the drill")) break;

  await expect(visitor.post("/incidents", { text: "x".repeat(MAX_TEXT + 1) })).rejects.toThrow(/413.*200 characters/);
  await expect(visitor.post("/incidents", { text: "x".repeat(5000) })).rejects.toThrow("413");

  const firstAt = state.now;
  for (; !state.round.isOver; state.now += 4 * MINUTE) await visitor.post("/drills/fire");
  expect(state.now - firstAt).toBe(32 * MINUTE);

  const once = await openDoor();
  await once.visitor.post("/drills/fire");
  once.state.now = 5 * MINUTE;
  await once.visitor.get("/incidents");
  expect(once.state.round.isOver).toBe(true);
});

test("each address has its own rate, also behind a proxy, and all share another", async () => {
  const { door, state } = await openDoor();
  const passed = async (count: number, peer: string, forwarded: (index: number) => string) => {
    const headers = (index) => ({ "x-forwarded-for": forwarded(index) });
    const replies = await Promise.all(
      Array.from({ length: count }, (_, index) =>
        door.inject({ url: "/api/v1/ledger.csv", remoteAddress: peer, headers: headers(index) }),
      ),
    );
    expect(replies.filter(({ statusCode }) => ![200, 429].includes(statusCode))).toEqual([]);
    state.now += HOUR;
    return replies.filter(({ statusCode }) => statusCode === 200).length;
  };
  const { each, all } = RATES.export;
  expect(await passed(10, "203.0.113.9", (index) => `198.51.100.${index}`)).toBe(each.burst);
  expect(await passed(10, "10.0.0.2", (index) => `198.51.100.${index}, 203.0.113.9`)).toBe(each.burst);
  expect(await passed(10, "10.0.0.2", (index) => `203.0.113.${index}`)).toBe(all.burst);
});
