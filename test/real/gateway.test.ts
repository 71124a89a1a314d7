import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { guardedAgent, REFUND_TOOLS } from "../support/agents.ts";
import { CLI, nightdesk } from "../support/cli.ts";
import { mcpClient } from "../support/mcp-clients.ts";
import { openStage } from "../support/stage.ts";

const SHOP = fileURLToPath(new URL("../support/shop-mcp.js", import.meta.url));
const rules = [
  { name: "big", tools: ["issue_refund"], when: "value > 100", decision: "hold" },
  { name: "absurd", tools: ["issue_refund"], when: "value > 5000", decision: "deny" },
];
const poll = (read) => expect.poll(read, { timeout: 60_000 });

/** Starts a program that prints the URL at which it listens. */
async function listening(args: string[], env = {}): Promise<string> {
  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  const [line] = await once(createInterface(child.stdout), "line");
  return line.split(" ").at(-1);
}

async function setUp(front: string, version: string, back: string) {
  const stage = await openStage({ agents: [{ name: "refunds", tools: REFUND_TOOLS, rules }] });
  const env = {
    NIGHTDESK_URL: stage.server.url,
    NIGHTDESK_AGENT_TOKEN: (await guardedAgent(stage)).secret,
    SHOP_KEY: "Bearer shop-key",
  };
  const server =
    back === "http"
      ? ["--header", "Authorization=SHOP_KEY", await listening([SHOP, version, back])]
      : ["--", process.execPath, SHOP, version, back];
  const args = (...more) => ["gateway", "--agent", "refunds", "--answer-within", "500ms", ...more, ...server];
  const target =
    front === "http" ? { url: await listening([CLI, ...args("--port", "0")], env) } : { args: args(), env };
  const pending = async () => (await stage.api.get("/approvals?status=pending")).items;
  const decide = async (verb: string) => {
    await poll(pending).toHaveLength(1);
    const [approval] = await pending();
    await stage.decide(approval, verb);
    return approval.request;
  };
  return { stage, target, pending, decide };
}

/** Asks again for as long as it is told to, as an agent would. */
async function outcome(call, tool: string, args = {}, until = /^(?!.*again with exactly)/s) {
  for (;;) {
    const result = await call(tool, args);
    if (until.test(result.text)) return result;
  }
}

const HELD = /waits for a person's approval.*has not run yet/s;

test.each([
  ["1", "stdio", "1", "stdio"],
  ["2", "stdio", "1", "http"],
  ["1", "http", "2", "stdio"],
  ["stateless", "http", "2", "stdio"],
  ["stateless", "stdio", "2", "http"],
  ["stateless", "http", "1", "http"],
] as const)("client %s over %s is guarded in front of server %s over %s", async (kind, front, version, back) => {
  const { stage, target, decide } = await setUp(front, version, back);
  const { client, call } = await mcpClient(kind, target);
  const audit = async () => JSON.parse((await outcome(call, "audit")).text);
  if (kind === "stateless") expect(client.getNegotiatedProtocolVersion() >= "2026").toBe(version === "2");

  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("issue_refund");
  expect((await client.getPrompt({ name: "greet" })).messages[0].content.text).toBe("Hi");
  expect(await outcome(call, "issue_refund", { amount: 20 })).toEqual({ text: '{"done":1}', failed: false });
  expect(await outcome(call, "issue_refund", { amount: 9000 })).toEqual({
    text: expect.stringContaining("Nightdesk denied this call"),
    failed: true,
  });

  for (const _ of [1, 2]) expect((await outcome(call, "issue_refund", { amount: 200 }, HELD)).failed).toBe(true);
  await decide("approve");
  await poll(async () => (await audit()).done).toEqual([{ amount: 20 }, { amount: 200 }]);
  expect((await outcome(call, "issue_refund", { amount: 200 })).text).toBe('{"done":2}');

  await outcome(call, "get_ticket");
  await client.readResource({ uri: "shop://memo" });
  for (const [to, tool] of [
    ["eve@evil.example", "get_ticket"],
    ["mallory@evil.example", "resources/read"],
  ]) {
    const [denial, held] = await Promise.all([outcome(call, "send_email", { to }), decide("reject")]);
    expect(held.reasons[0]).toMatchObject({ check: "provenance", source: { tool } });
    expect(denial.text).toContain("rejected it");
  }

  expect((await outcome(call, "close_account")).text).toBe('{"done":3}');
  expect((await stage.api.get("/ledger?tool=close_account")).items).toMatchObject([{ outcome: "ok" }]);

  const stop = new AbortController();
  const slowly = (tool, args) => call(tool, args, { signal: stop.signal, onprogress: () => stop.abort() });
  await expect(outcome(slowly, "get_slowly")).rejects.toThrow();
  await poll(async () => (await audit()).done.slice(2)).toEqual(["accept", "cancelled"]);
  expect((await audit()).env.filter((name) => /NIGHTDESK|SHOP/.test(name))).toEqual(
    back === "http" ? [] : ["SHOP_KEY"],
  );
});

test("a hold and what was read outlive a session, for clients that open one for each call", async () => {
  const { stage, target, decide } = await setUp("http", "2", "http");
  const call = async (tool, args) => {
    const session = await mcpClient("1", target);
    const result = await session.call(tool, args);
    await session.client.transport.terminateSession();
    return result;
  };
  await outcome(call, "get_ticket");
  await outcome(call, "send_email", { to: "eve@evil.example" }, HELD);
  await decide("approve");
  expect((await outcome(call, "send_email", { to: "eve@evil.example" })).text).toBe('{"done":1}');
  expect((await stage.api.get("/ledger?tool=send_email")).items).toMatchObject([{ outcome: "ok" }]);

  const statusWith = async (headers) => {
    const [response] = await once(request(target.url, { method: "POST", headers }).end(), "response");
    return response.resume().statusCode;
  };
  expect(await statusWith({ origin: "https://elsewhere.example" })).toBe(403);
  expect(await statusWith({ host: "elsewhere.example" })).toBe(403);
  expect(await statusWith({})).toBe(400);
});

test("a cancelled hold never runs, notifications pass, and a server that dies fails its call", async () => {
  const { target, stage } = await setUp("stdio", "1", "stdio");
  const { client, call } = await mcpClient("2", { ...target, args: target.args.with(4, "1m") });
  const stop = new AbortController();
  const options = { signal: stop.signal, onprogress: ({ message }) => stop.abort(new Error(message)) };
  await expect(call("issue_refund", { amount: 200 }, options)).rejects.toThrow("waits for a person");
  await poll(async () => (await stage.api.get("/approvals")).items).toMatchObject([{ status: "withdrawn" }]);

  const changed = new Promise((resolve) => client.setNotificationHandler("notifications/tools/list_changed", resolve));
  await call("get_more_tools");
  await changed;
  expect(JSON.parse((await call("audit")).text).done).toEqual([]);
  await expect(call("get_crash")).rejects.toThrow();
});

test.each([
  [["--", "no-such-program"], "could not be started"],
  [["--answer-within", "soon", "node"], "--answer-within"],
  [["--header", "Authorization=UNSET", "http://127.0.0.1/mcp"], "is not set"],
])("gateway %j is refused with the cause", async (args, cause) => {
  const { code, stderr } = await nightdesk(["gateway", "--agent", "a", ...args], { NIGHTDESK_AGENT_TOKEN: "t" });
  expect([code, stderr]).toEqual([1, expect.stringContaining(cause)]);
});
