import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { apiAt, TOKEN } from "../../test/support/api.ts";
import { CLIENT_SECRET, startIdentityProvider } from "../../test/support/identity-provider.ts";
import { INGEST_TOKEN, openStage } from "../../test/support/stage.ts";
import { Credentials } from "../access/credentials.ts";
import { revokeReplacedTokens } from "../access/fixed-tokens.ts";
import { Sso } from "../access/sso.ts";
import { parseConfig } from "../config/load.ts";
import { DAY, HOUR } from "../core/time.ts";
import { READS } from "../investigate/reads.ts";
import { Journal } from "../state/journal.ts";
import { buildApp } from "./app.ts";
import { serve } from "./serve.ts";

const PUBLIC_URL = "https://nightdesk.example.com";

/** Who gets past the door, and the routes of which that is so. Paths that do not begin with / are below /api/v1/. */
const DOORS: Record<string, string[]> = {
  "nobody viewer approver administrator ingest agent": [
    ...["GET /health", "GET /health/live", "GET /FILE"],
    ...["POST sessions", "GET sso", "POST sso/begin", "POST sso/finish"],
  ],
  // Only Slack's signature opens it.
  "": ["POST slack/interactions"],
  "administrator ingest agent": ["POST /v1/traces", "POST /v1/metrics", "POST /v1/logs"],
  "administrator ingest": ["POST changes", "POST alerts/alertmanager", "POST alerts/dynatrace", "POST alerts/grafana"],
  "administrator agent": [
    ...["POST guard/calls", "GET guard/calls/:id", "POST guard/calls/:id/cancel", "POST guard/calls/:id/result"],
    "POST guard/tools",
  ],
  "viewer approver administrator": [
    ...["GET /metrics", "GET health"],
    ...["GET session", "DELETE session", "POST sign-in-links", "GET openapi.json", "GET stream"],
    ...["GET subjects", "GET edges", "GET configuration", "GET drills", "GET integrations", "GET evidence/:id"],
    ...["GET incidents", "GET incidents/:id", "GET incidents/:id/events", "GET incidents/:id/trace"],
    ...["GET incidents/:id/questions/:number", "GET incidents/:id/similar", "GET incidents/:id/postmortem"],
    ...["GET approvals", "GET approvals/:id", "GET approvals/:id/question", "GET insights", "GET recommendations"],
    ...["GET agents", "GET ledger", "GET ledger.csv", "GET ledger/:id", "GET runs/:id", "GET guard/shadow"],
    ...["GET audit", "GET audit/head", "POST audit/verify", "GET autonomy", "GET freeze", "GET maintenance"],
    ...["POST replay", "POST mcp", "GET mcp", "DELETE mcp", ...Object.keys(READS).map((read) => `POST reads/${read}`)],
  ],
  "approver administrator": [
    ...["approve", "reject", "redirect"].map((verb) => `POST approvals/:id/${verb}`),
    ...["acknowledge", "assign", "snooze", "redirect", "close", "expected", "accept", "questions"].map(
      (verb) => `POST incidents/:id/${verb}`,
    ),
    ...["POST incidents", "POST agents/:name/pause", "POST freeze", "POST maintenance", "DELETE maintenance/:id"],
  ],
  administrator: [
    ...["GET tokens", "POST tokens", "DELETE tokens/:name", "GET sessions", "DELETE sessions/:name"],
    ...["POST agents/:name/resume", "POST agents/:name/mode", "POST guard/shadow", "POST drills/:name"],
    ...["POST audit/export", "POST backups", "POST erasures"],
  ],
};

async function tokenFor(stage, role: string, name = role) {
  return (await stage.api.post("/tokens", { name, role, ...(role === "agent" && { agent: { name } }) })).secret;
}

async function redeem(stage, link: { url: string }) {
  return (await apiAt(stage.server.url, null).post("/sessions", { code: link.url.split("#code=")[1] })).token;
}

const sessionFrom = async (stage, token: string, body = {}) =>
  redeem(stage, await apiAt(stage.server.url, token).post("/sign-in-links", body));

const audited = async (stage) => (await stage.api.get("/audit")).items.map(({ text }) => text).reverse();

/** It does not wait for a stream to end. */
async function statusOf(url: string, method: string, headers: object): Promise<number> {
  const sent = request(url, { method, headers: { "content-type": "application/json", ...headers } });
  const [reply] = await once(sent.end(method === "POST" ? "{}" : undefined), "response");
  if (reply.headers["content-type"] === "text/event-stream") reply.destroy();
  else await once(reply.resume(), "end");
  return reply.statusCode;
}

test("every registered route lets in exactly the roles that it is meant for", async () => {
  const registered: { method: string; url: string; isFile: boolean }[] = [];
  const onServer = ({ fastify }) =>
    fastify.addHook("onRoute", ({ method, url, config }) => {
      for (const one of [method].flat()) registered.push({ method: one, url, isFile: config?.file !== undefined });
    });
  subscribe("fastify.initialization", onServer);
  const stage = await openStage({}).finally(() => unsubscribe("fastify.initialization", onServer));
  const tokens = {
    nobody: undefined,
    viewer: await tokenFor(stage, "viewer"),
    approver: await tokenFor(stage, "approver"),
    administrator: TOKEN,
    ingest: INGEST_TOKEN,
    agent: await tokenFor(stage, "agent"),
  };

  const found: Record<string, string> = {};
  const firstFile = registered.find(({ isFile }) => isFile)?.url;
  for (const { method, url, isFile } of registered) {
    if (isFile && url !== firstFile) continue;
    const admitted: string[] = [];
    for (const [role, token] of Object.entries(tokens)) {
      // As from another host, since loopback takes telemetry from anyone.
      const headers = { "x-forwarded-for": "192.0.2.1", ...(token && { authorization: `Bearer ${token}` }) };
      const status = await statusOf(stage.server.url + url.replace(/:\w+/g, "1"), method, headers);
      if (status !== 401 && status !== 403) admitted.push(role);
    }
    const route = `${method === "HEAD" ? "GET" : method} ${isFile ? "/FILE" : url.replace("/api/v1/", "")}`;
    expect(admitted.join(" "), `HEAD and ${route}`).toBe(found[route] ?? admitted.join(" "));
    found[route] = admitted.join(" ");
  }
  const meant = Object.entries(DOORS).flatMap(([roles, routes]) => routes.map((route) => [route, roles]));
  expect(found).toEqual(Object.fromEntries(meant));
});

test("nobody can loosen a control, or make a credential, beyond their own role", async () => {
  const stage = await openStage({});
  const approver = apiAt(stage.server.url, await tokenFor(stage, "approver"));
  await approver.post("/freeze", { on: true });
  await expect(approver.post("/freeze", { on: false })).rejects.toThrow("Lifting the freeze needs an administrator");
  await expect(approver.post("/sign-in-links", { name: "other" })).rejects.toThrow("403");
  await expect(approver.post("/sign-in-links", { role: "administrator" })).rejects.toThrow("400");
  const roleOf = async (...from: [string, object?]) =>
    (await apiAt(stage.server.url, await sessionFrom(stage, ...from)).get("/session")).role;
  expect(await roleOf(await tokenFor(stage, "viewer"))).toBe("viewer");
  expect(await roleOf(TOKEN, { name: "night-shift" })).toBe("approver");
  for (const name of ["Nightdesk", "ADMIN", "night\u200bdesk"])
    await expect(stage.api.post("/sign-in-links", { name })).rejects.toThrow("400");
  await expect(stage.api.post("/sign-in-links", { name: "x", teams: ["typo"] })).rejects.toThrow(
    "not under notifications.teams",
  );

  const agent = apiAt(stage.server.url, await tokenFor(stage, "agent", "refunds"));
  const ask = (place) => agent.post("/guard/calls", { agent: "refunds", callId: "1", tool: "t", args: {}, ...place });
  await expect(ask({ environment: "production" })).rejects.toThrow("refunds with no environment, not for");
  await expect(ask({ namespace: "billing" })).rejects.toThrow("403");
  expect(await ask({})).toMatchObject({ decision: "allow" });
});

test("a viewer reads no secret that an agent let slip, in a reply or a stream", async () => {
  const stage = await openStage({
    agents: [{ name: "refunds", rules: [{ name: "all", when: "true", decision: "hold" }] }],
  });
  const args = { password: "hunter22", note: `use ${INGEST_TOKEN}`, amount: 17 };
  await stage.api.post("/guard/calls", { agent: "refunds", callId: "1", tool: "pay", args });
  const viewer = apiAt(stage.server.url, await tokenFor(stage, "viewer"));
  let streamed = "";
  for await (const chunk of (await viewer.send("GET", "/stream?after=0")).body) {
    streamed += Buffer.from(chunk);
    if (streamed.includes("token.created")) break;
  }
  for (const text of [streamed, await viewer.text("/approvals"), await viewer.text("/ledger")])
    expect(text).toContain('{"password":"[redacted]","note":"use [redacted]","amount":17}');
  expect((await stage.api.get("/approvals")).items[0].request.args).toEqual(args);
});

test("a link works once, sessions end, and each change of access is on record with no secret stored", async () => {
  const stage = await openStage({});
  const { url } = stage.server;
  const link = await stage.api.post("/sign-in-links", { name: "on-call" });
  await expect(apiAt(url, link.url.split("#code=")[1]).get("/session")).rejects.toThrow("401");
  const first = await redeem(stage, link);
  await expect(redeem(stage, link)).rejects.toThrow("already used");
  const second = await sessionFrom(stage, first);
  const token = await tokenFor(stage, "viewer", "wall");

  const { db } = stage.server.nightdesk.journal;
  const tables = (["tokens", "credentials", "events"] as const).map((one) => db.selectFrom(one).selectAll().execute());
  const shown = [stage.api.get("/tokens"), stage.api.get("/sessions")];
  expect(JSON.stringify(await Promise.all([...tables, ...shown]))).not.toMatch(/nd_[\w-]{32}/);

  await apiAt(url, first).send("DELETE", "/session");
  expect((await stage.api.get("/sessions")).items).toMatchObject([{ actor: "on-call", role: "approver" }]);
  await stage.api.send("DELETE", "/sessions/On-Call");
  await stage.api.send("DELETE", "/tokens/wall");
  for (const ended of [first, second, token]) await expect(apiAt(url, ended).get("/session")).rejects.toThrow("401");
  expect((await audited(stage)).slice(1)).toEqual([
    "admin made a sign-in link for on-call as approver.",
    "on-call signed in with a link, as approver.",
    "on-call made a sign-in link for on-call as approver.",
    "on-call signed in with a link, as approver.",
    'admin created the token "wall", for viewer.',
    "on-call signed out.",
    "admin signed On-Call out everywhere, which ended 1 session.",
    'admin revoked the token "wall", for viewer.',
  ]);

  const unused = await stage.api.post("/sign-in-links", { name: "late" });
  await stage.pass(DAY);
  await expect(redeem(stage, unused)).rejects.toThrow("expired");
});

test("a new NIGHTDESK_TOKEN is on record, and ends the sessions that came from the old one", async () => {
  const stage = await openStage({});
  const derived = await sessionFrom(stage, await sessionFrom(stage, TOKEN, { name: "someone" }));
  const other = await sessionFrom(stage, await tokenFor(stage, "viewer"));
  const startWith = (administrator) =>
    revokeReplacedTokens(stage.server.nightdesk.journal, { administrator, ingest: INGEST_TOKEN }, stage.now);
  const statusOf = async (token) =>
    await apiAt(stage.server.url, token)
      .get("/session")
      .then(() => 200, String);
  await startWith(TOKEN);
  expect(await statusOf(derived)).toBe(200);
  await startWith("another-token");
  expect([await statusOf(derived), await statusOf(other)]).toEqual([expect.stringContaining("401"), 200]);
  expect((await audited(stage)).filter((text) => text.includes("was changed"))).toEqual([
    expect.stringMatching(/^\$NIGHTDESK_TOKEN was changed/),
  ]);
});

test("revoking a token ends its sessions, its streams and its waits, also on another replica", async () => {
  const rules = [{ name: "all", when: "true", decision: "hold" }];
  const stage = await openStage({ agents: [{ name: "refunds", rules }] });
  const { url, nightdesk } = stage.server;
  const [token, agentToken] = [await tokenFor(stage, "administrator", "ci"), await tokenFor(stage, "agent", "refunds")];
  const derived = await sessionFrom(stage, await sessionFrom(stage, token, { name: "someone", role: "administrator" }));
  const streams = await Promise.all([token, derived].map((one) => apiAt(url, one).send("GET", "/stream")));
  const heard = streams.map(async ({ body }) => {
    let text = "";
    try {
      for await (const chunk of body) text += Buffer.from(chunk);
    } catch {
      // The server cuts it.
    }
    return text;
  });
  const replica = new Credentials(new Journal(nightdesk.journal.db), {}, stage.now);
  await replica.identify(token);

  const late = request(`${url}/api/v1/tokens`, {
    method: "POST",
    headers: { authorization: `Bearer ${derived}`, "content-type": "application/json", expect: "100-continue" },
  });
  const answered = once(late, "response");
  await once(late, "continue");

  await stage.api.send("DELETE", "/tokens/ci");
  late.end(JSON.stringify({ name: "late", role: "administrator" }));
  const [reply] = await answered;
  expect(reply.resume().statusCode).toBe(401);
  for (const one of [token, derived]) await expect(replica.identify(one)).rejects.toThrow("revoked");
  await stage.api.post("/freeze", { on: true, reason: "after the revocation" });
  for (const text of await Promise.all(heard)) expect(text).not.toMatch(/revoked|after the revocation/);

  const agent = apiAt(url, agentToken);
  const { id } = await agent.post("/guard/calls", { agent: "refunds", callId: "1", tool: "pay", args: {} });
  const waiting = expect(agent.get(`/guard/calls/${id}?wait=55`)).rejects.toThrow(/fetch failed|401/);
  await agent.get(`/guard/calls/${id}`);
  await expect(agent.get("/guard/calls/call-%00")).rejects.toThrow("400");
  await replica.revokeToken("refunds", { at: new Date(stage.now()).toISOString(), actor: "admin" });
  await waiting;
});

test("other sites' pages are kept out, while probes, service names and proxies get in", async () => {
  const { nightdesk } = (await openStage({})).server;
  const bearer = { authorization: `Bearer ${TOKEN}` };
  const [evil, proxied] = [{ host: "evil.example:4318" }, { "x-forwarded-for": "192.0.2.1" }];
  const from = (origin: string, site?: string) => ({ ...bearer, origin, ...(site && { "sec-fetch-site": site }) });
  const settings: [host: string, publicUrl: string | undefined][] = [
    ["127.0.0.1", undefined],
    ["127.0.0.1", PUBLIC_URL],
    ["0.0.0.0", undefined],
    ["0.0.0.0", PUBLIC_URL],
  ];
  const cases: [route: string, headers: object, statuses: string][] = [
    ["GET /", {}, "200 200 200 200"],
    ["GET /", { host: "[::1]:4318" }, "200 200 200 200"],
    ["GET /", { host: "nightdesk.monitoring.svc.cluster.local.:4318" }, "200 200 200 200"],
    ["GET /", evil, "403 403 200 403"],
    ["GET /", { host: "localhost.evil.example" }, "403 403 200 403"],
    ["GET /", { host: "Nightdesk.Example.com", ...proxied }, "200 200 200 200"],
    ["GET /", { ...evil, ...proxied }, "200 403 200 403"],
    ["GET /health", evil, "200 200 200 200"],
    ["GET /api/v1/subjects", { host: "nightdesk.monitoring:4318", ...bearer }, "200 200 200 200"],
    ["GET /api/v1/subjects", { cookie: `nightdesk.token=${TOKEN}` }, "401 401 401 401"],
    ["POST /v1/traces", {}, "200 200 401 401"],
    ["POST /v1/traces", { host: "host.docker.internal:4318" }, "200 200 401 401"],
    ["POST /v1/traces", { authorization: "Bearer wrong" }, "401 401 401 401"],
    ["POST /v1/traces", evil, "401 401 401 401"],
    ["POST /v1/traces", proxied, "401 401 401 401"],
    ["POST /%76%31/traces", proxied, "401 401 401 401"],
    ["POST /v1/traces", { origin: "http://localhost" }, "403 403 403 403"],
    ["POST /v1/traces", { ...evil, ...proxied, ...from("https://shop.example") }, "200 200 200 200"],
    ["POST /api/v1/sessions", { origin: "https://evil.example" }, "403 403 403 403"],
    ["POST /api/v1/sign-in-links", { host: "localhost:4318", ...from("http://localhost:4318") }, "200 200 200 200"],
    ["POST /api/v1/sign-in-links", { host: "localhost:4318", ...from("http://localhost:3000") }, "403 403 403 403"],
    ["POST /api/v1/sign-in-links", from("http://localhost", "same-site"), "403 403 403 403"],
    ["POST /api/v1/sign-in-links", from("null"), "403 403 403 403"],
    ["POST /api/v1/sign-in-links", from("https://proxy.example", "same-origin"), "200 200 200 200"],
    ["POST /api/v1/sign-in-links", from(PUBLIC_URL), "403 200 403 200"],
  ];
  // Nothing listens: each app is only told where it would.
  const apps = await Promise.all(
    settings.map(([host, publicUrl]) => buildApp({ ...nightdesk, config: { ...nightdesk.config, publicUrl } }, host)),
  );
  for (const [route, headers, statuses] of cases) {
    const [method, url] = route.split(" ");
    const payload = method === "POST" ? {} : undefined;
    const replies = await Promise.all(apps.map((app) => app.inject({ method, url, headers, payload })));
    expect(replies.map(({ statusCode }) => statusCode).join(" "), `${route} ${JSON.stringify(headers)}`).toBe(statuses);
    for (const { headers } of replies) {
      expect(headers["content-security-policy"]).toMatch(/^default-src 'self';.*frame-ancestors 'none'$/);
      expect(Object.keys(headers).join()).not.toMatch(/set-cookie|access-control-/);
    }
    expect(replies.map(({ headers }) => "strict-transport-security" in headers)).toEqual([false, true, false, true]);
  }
});

test("it refuses to listen beyond loopback with no token for telemetry", async () => {
  await expect(serve({ host: "0.0.0.0", port: 0, tokens: {} })).rejects.toThrow("Set NIGHTDESK_INGEST_TOKEN");
});

describe("single sign-on", () => {
  const roles = { viewer: "staff", approver: ["on-call"], administrator: "sre" };

  test("gives the role and teams of the claims, to nobody else, and for no longer than a session", async () => {
    const idp = await startIdentityProvider(PUBLIC_URL, {
      lead: { email: "lead@example.com", groups: ["staff", "on-call", "g-17", "web"] },
      reader: { email: "reader@example.com", groups: "staff" },
      guest: { email: "guest@example.com", groups: ["sre-guests"] },
      loner: { email: "loner@example.com" },
      unproven: { email: "lead@example.com", email_verified: false, groups: ["sre"] },
      impostor: { email: "Nightdesk", groups: ["sre"] },
    });
    const webhook = { url: idp.settings.issuer, secret: "x".repeat(16) };
    const stage = await openStage({
      publicUrl: PUBLIC_URL,
      sso: { ...idp.settings, roles, teams: { payments: "g-17" } },
      notifications: { teams: [{ name: "payments", webhook }, { name: "web" }, { name: "data" }] },
    });
    const anyone = () => apiAt(stage.server.url, null);
    const signIn = (account) => idp.signIn(stage.server.url, account);
    idp.isUp = false;
    await expect(signIn("lead")).rejects.toThrow(/503.*Cannot use the identity provider/);
    idp.isUp = true;
    const { sso } = stage.server.nightdesk.config;
    const checks = [CLIENT_SECRET, "wrong"].map((clientSecret) =>
      new Sso({ ...sso, clientSecret }, PUBLIC_URL).check(),
    );
    expect((await Promise.all(checks)).flat()).toMatchObject([{ outcome: "ok" }, { outcome: "failed" }]);

    expect(await (await signIn("reader")).get("/session")).toMatchObject({ role: "viewer", teams: [] });
    await expect(signIn("guest")).rejects.toThrow(/403.*None of their groups/);
    await expect(signIn("loner")).rejects.toThrow(/403.*sent no groups/);
    await expect(signIn("unproven")).rejects.toThrow(/403.*not verified/);
    await expect(signIn("impostor")).rejects.toThrow(/403.*no usable name/);
    await expect(signIn("stranger")).rejects.toThrow(/401.*access_denied/);

    // A code is good only in the sign-in that asked for it.
    const [mine, theirs] = [await anyone().post("/sso/begin"), await anyone().post("/sso/begin")];
    const finish = (query, { verifier } = mine) => anyone().post("/sso/finish", { query, verifier });
    const stateOf = ({ url }) => new URL(url).searchParams.get("state");
    const stolen = await idp.visit(theirs.url, "lead");
    await expect(finish(stolen)).rejects.toThrow(/401.*state/);
    await expect(finish(stolen.replace(stateOf(theirs), stateOf(mine)))).rejects.toThrow(/401.*invalid_grant/);
    await expect(finish(await idp.visit(mine.url.replace("nonce=", "nonce=x"), "lead"))).rejects.toThrow(/401.*nonce/);

    // Another process may finish it, once.
    const query = await idp.visit(mine.url, "lead");
    await stage.restart();
    const { token } = await finish(query);
    await expect(finish(query)).rejects.toThrow(/401.*invalid_grant/);

    await stage.pass(11 * HOUR);
    const terminal = apiAt(stage.server.url, await sessionFrom(stage, token));
    const lead = { actor: "lead@example.com", role: "approver", teams: ["payments", "web"] };
    expect(await terminal.get("/session")).toMatchObject(lead);
    await stage.pass(HOUR);
    await expect(terminal.get("/session")).rejects.toThrow("401");
    expect(await audited(stage)).toContain(
      "lead@example.com signed in by single sign-on, as approver in payments, web.",
    );
    expect(stage.server.nightdesk.redact(CLIENT_SECRET)).toBe("[redacted]");
  });

  const sso = { issuer: "https://id.example.com", clientId: "nightdesk", roles };
  test.each([
    [{ sso }, "set publicUrl too"],
    [{ sso, publicUrl: "http://nightdesk.example.com" }, "publicUrl must be https://"],
    [{ sso, publicUrl: `${PUBLIC_URL}/#code=x` }, "give the address alone"],
    [{ sso, publicUrl: "nightdesk" }, "expected an http:// or https:// URL"],
    [{ sso: { ...sso, issuer: "http://id.example.com" }, publicUrl: PUBLIC_URL }, "must be https://"],
    [{ sso: { ...sso, issuer: "id" }, publicUrl: PUBLIC_URL }, "expected an http:// or https:// URL"],
    [{ sso: { ...sso, roles: {} }, publicUrl: PUBLIC_URL }, "nobody could sign in"],
    [{ sso: { ...sso, teams: { typo: "g" } }, publicUrl: PUBLIC_URL }, "no team under notifications.teams"],
  ])("refuses the settings %j", (settings, cause) => {
    expect(() => parseConfig(JSON.stringify(settings), "nightdesk.yaml", {})).toThrow(cause);
  });
});
