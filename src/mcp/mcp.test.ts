import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { apiAt } from "../../test/support/api.ts";
import { mcpClient } from "../../test/support/mcp-clients.ts";
import { MODEL_KEY, startModelServer } from "../../test/support/model-servers.ts";
import { traces } from "../../test/support/otlp.ts";
import { BAD, startPayments } from "../../test/support/payments.ts";
import { INGEST_TOKEN, openStage } from "../../test/support/stage.ts";
import { MINUTE } from "../core/time.ts";

const viewerOf = async (stage) => (await stage.api.post("/tokens", { name: "assistant", role: "viewer" })).secret;

async function outage() {
  const payments = await startPayments("payments", "production");
  const stage = await openStage(payments.declared(), [payments]);
  await stage.pass(10 * MINUTE);
  payments.release(BAD);
  await stage.pass(3 * MINUTE, MINUTE);
  return { stage, incident: await stage.incident(), token: await viewerOf(stage) };
}

test("MCP clients read an incident and its telemetry, with a token that can change nothing", async () => {
  const { stage, incident, token } = await outage();
  const { id, approvals, diagnosis } = incident;
  const { url } = stage.server;
  const stdio = { args: ["mcp"], env: { NIGHTDESK_URL: url, NIGHTDESK_TOKEN: token } };
  for (const [kind, target] of [
    ["1", stdio],
    ["stateless", { url: `${url}/api/v1/mcp`, token }],
  ] as const) {
    const { client, call } = await mcpClient(kind, target);
    const read = async (tool, args = {}) => JSON.parse((await call(tool, args)).text);
    const names = (await client.listTools()).tools.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["series", "ledger", "probe_payments_production_state"]));
    expect(names).not.toContain("runbooks");
    expect((await read("list_incidents", { status: "open", cursor: null })).items).toMatchObject([{ id }]);
    expect(await read("get_incident", { id })).toMatchObject({ subject: "payments", phase: "awaiting-approval" });
    expect((await read("get_timeline", { id, limit: 1, cursor: "1" })).nextCursor).toBe("2");
    expect((await call("get_postmortem", { id })).text).toContain("Bad release of payments");
    const [evidence] = diagnosis.suspects[0].claims[0].evidence;
    expect((await read("get_evidence", { id: evidence })).outcome.kind).toBe("found");
    expect(await read("changes", { subject: "payments" })).toMatchObject({
      asked: { environment: "production", to: "2027-03-01T12:13:00.000Z" },
      items: [{ time: expect.stringContaining("T12:10") }],
    });
    expect((await read("series", { subject: "payments", family: "requests" })).items[0].values.errors.at(-1)).toBe(60);
    for (const [tool, args, cause] of [
      ["logs", { subject: "paymnets" }, "No such subject"],
      ["logs", { limit: 0 }, "limit"],
      ["logs", { from: "2028-01-01T00:00:00Z" }, "before"],
      ["approve", { id: approvals[0].id }, "no tool called approve"],
    ] as const) {
      expect(await call(tool, args)).toEqual({ failed: true, text: expect.stringContaining(cause) });
    }
  }

  const viewer = apiAt(url, token);
  await expect(viewer.post(`/approvals/${approvals[0].id}/approve`, approvals[0])).rejects.toThrow("403");
  const post = async (path, headers) => {
    const all = { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers };
    return (await fetch(url + path, { method: "POST", headers: all, body: "{}" })).status;
  };
  expect(await post("/v1/traces", {})).toBe(403);
  expect(await post("/api/v1/mcp", { origin: "https://elsewhere.example" })).toBe(403);
  expect(await post("/api/v1/mcp", { authorization: `Bearer ${INGEST_TOKEN}` })).toBe(403);
}, 180_000);

test("what a tool returns is redacted and bounded, and says where it was cut", async () => {
  const stage = await openStage({});
  const error = `login of ann@shop.example with ${INGEST_TOKEN} failed: password=hunter22 ${"x".repeat(900)}`;
  const span = (trace) => ({ trace, id: 1, service: "auth", name: "POST /login", start: stage.now(), ms: 5, error });
  await stage.server.nightdesk.telemetry.ingest(traces(...Array.from({ length: 500 }, (_, at) => span(at + 1))));
  await stage.pass(MINUTE);
  const { call } = await mcpClient("2", { url: `${stage.server.url}/api/v1/mcp`, token: await viewerOf(stage) });
  const { text } = await call("spans", { limit: 500 });
  expect(text).toContain("login of [email] with [redacted] failed: password=[redacted]");
  expect(text.length).toBeLessThanOrEqual(24_000);
  expect(JSON.parse(text).items.at(-1)).toMatch(/^\[cut: \d+ more\]$/);
});

/** Stands in for Dynatrace's remote MCP server, with one more tool than the agent may see. */
async function startDynatrace(): Promise<string> {
  const records = [{ display_id: "P-1" }];
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "dynatrace-mcp", version: "0.1" });
    server.registerTool("query-problems", { inputSchema: z.strictObject({ history: z.string().optional() }) }, () => ({
      content: [{ type: "text", text: `Query result records:\n${JSON.stringify(records)}` }],
      structuredContent: { records },
    }));
    server.registerTool("send_event", {}, () => ({ content: [] }));
    return server;
  });
  const server = createServer((request, response) => {
    const isRight =
      request.url === "/platform-reserved/mcp-gateway/v0.1/servers/dynatrace-mcp/mcp" &&
      request.headers.authorization === "Bearer platform-token";
    return isRight ? toNodeHandler(handler)(request, response) : response.writeHead(401).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("the ADK agent reads both servers under ADK's runner, and sees only its own tools", async () => {
  const { Gemini, InMemoryRunner, setLogger } = await import("@google/adk");
  const { createInvestigator, NIGHTDESK_TOOLS } = await import("../adk/index.ts");
  setLogger(null);
  const { stage, token } = await outage();
  const calls = [
    ["nightdesk_list_incidents", { status: "open" }],
    ["dynatrace_query-problems", { history: "30m" }],
  ];
  const stand = await startModelServer("google", ({ results }) =>
    results.length === 0 ? { calls } : { text: JSON.stringify(results) },
  );
  vi.stubEnv("GOOGLE_GEMINI_BASE_URL", stand.environment.GOOGLE_GEMINI_BASE_URL);
  const model = new Gemini({ model: "gemini-3.7-flash", apiKey: MODEL_KEY, vertexai: false });
  const nightdesk = { url: stage.server.url, token };
  const dynatrace = { url: await startDynatrace(), token: "platform-token" };
  const runner = new InMemoryRunner({ agent: createInvestigator({ model, nightdesk, dynatrace }) });
  let answer = "";
  const newMessage = { role: "user", parts: [{ text: "What is wrong?" }] };
  for await (const event of runner.runEphemeral({ userId: "u", newMessage })) {
    answer = event.content?.parts?.[0]?.text ?? event.errorMessage;
  }
  expect(answer).toContain("awaiting-approval");
  expect(answer.match(/P-1/g)).toHaveLength(1);
  const offered = NIGHTDESK_TOOLS.filter((name) => name !== "runbooks").map((name) => `nightdesk_${name}`);
  expect(stand.heard[0].tools.toSorted()).toEqual([...offered, "dynatrace_query-problems"].toSorted());
  expect(() => createInvestigator({ model, nightdesk: { ...nightdesk, tools: [] } })).toThrow("allow every tool");
}, 180_000);
