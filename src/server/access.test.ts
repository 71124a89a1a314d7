import { expect, test } from "vitest";
import { apiAt } from "../../test/support/api.ts";
import { nightdesk, scratch, spawnServer } from "../../test/support/cli.ts";
import { traces } from "../../test/support/otlp.ts";
import { INGEST_TOKEN, openStage } from "../../test/support/stage.ts";

function sendSpan(url: string, headers = {}) {
  const { body } = traces({ service: "orders", trace: 1, id: 1, start: Date.now(), ms: 1 });
  return fetch(`${url}/v1/traces`, {
    method: "POST",
    body,
    headers: { "content-type": "application/json", ...headers },
  });
}

test("every route needs a credential, and a sender's token opens almost none", async () => {
  const { server, api } = await openStage({});
  const { paths } = await api.get("/openapi.json");
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method.toUpperCase(), path.replace("/api/v1", "").replace(/\{\w+\}/g, "x")]),
  );
  const openTo = async (token: string | null) => {
    const answers = await Promise.all(routes.map(([method, path]) => apiAt(server.url, token).send(method, path)));
    return routes.filter((_, index) => ![401, 403].includes(answers[index].status)).map((route) => route.join(" "));
  };
  expect(routes.length).toBeGreaterThan(25);
  expect(await openTo(null)).toEqual(["POST /sessions", "GET /sso", "POST /sso/begin", "POST /sso/finish"]);
  expect(await openTo("a-wrong-token")).toEqual(["POST /sessions", "GET /sso", "POST /sso/begin", "POST /sso/finish"]);
  expect(await openTo(INGEST_TOKEN)).toEqual([
    "POST /sessions",
    "GET /sso",
    "POST /sso/begin",
    "POST /sso/finish",
    "POST /changes",
    "POST /alerts/alertmanager",
    "POST /alerts/dynatrace",
    "POST /alerts/grafana",
  ]);
  expect((await fetch(`${server.url}/health`)).status).toBe(200);
});

test("a sign-in link works once, and signing out ends its session", async () => {
  const { server, api } = await openStage({});
  const [, code] = (await api.post("/sign-in-links", { name: "on-call" })).url.split("#code=");
  await expect(apiAt(server.url, code).get("/session")).rejects.toThrow("401");
  const { token } = await apiAt(server.url, null).post("/sessions", { code });
  await expect(apiAt(server.url, null).post("/sessions", { code })).rejects.toThrow("already used");

  await expect(api.post("/sign-in-links", { name: "Nightdesk" })).rejects.toThrow("reserved");
  const signIn = async (secret) => {
    const { url } = await apiAt(server.url, secret).post("/sign-in-links", { name: "someone", role: "administrator" });
    return (await apiAt(server.url, null).post("/sessions", { code: url.split("#code=")[1] })).token;
  };
  const derived = await signIn(await signIn((await api.post("/tokens", { name: "ci", role: "administrator" })).secret));
  await api.send("DELETE", "/tokens/ci");
  await expect(apiAt(server.url, derived).get("/session")).rejects.toThrow("401");

  const session = apiAt(server.url, token);
  expect(await session.get("/session")).toMatchObject({ actor: "on-call" });
  await session.send("DELETE", "/session");
  await expect(session.get("/session")).rejects.toThrow("401");
});

test("on loopback, programs may send telemetry with no token, and web pages may not", async () => {
  const { url } = await spawnServer(scratch());
  expect((await sendSpan(url)).status).toBe(200);
  expect((await sendSpan(url, { origin: "https://example.com" })).status).toBe(403);
  expect((await sendSpan(url, { authorization: "Bearer wrong" })).status).toBe(401);
});

test("it refuses to listen beyond loopback with no token for telemetry", async () => {
  const { code, stderr } = await nightdesk(["serve", "--host", "0.0.0.0", "--port", "0", "--data-dir", scratch()]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("Set NIGHTDESK_INGEST_TOKEN")]);
});
