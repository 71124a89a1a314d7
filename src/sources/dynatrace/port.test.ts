import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { DT_TOKEN, startTenant } from "../../../test/support/dynatrace.ts";
import { logs } from "../../../test/support/otlp.ts";
import { DAY, MINUTE } from "../../core/time.ts";
import { countersInMemory } from "../../state/cursors.ts";
import { checkDynatrace } from "./checks.ts";
import { DqlPort } from "./port.ts";
import { dynatraceSchema } from "./settings.ts";

const LOCAL_SERVER = fileURLToPath(new URL("../../../test/support/dynatrace-local-mcp.js", import.meta.url));
const PATIENCE = { timeout: 60_000 };
const COUNT = "fetch logs | summarize lines = count()";

async function connect(via: string, more: object = {}, lines = 3) {
  const time = { now: Date.parse("2027-03-01T12:00:00Z") };
  const clock = () => time.now;
  const tenant = await startTenant({ clock });
  await tenant.send(
    logs(...Array.from({ length: lines }, (_, n) => ({ service: "a", time: time.now - 9, body: `${n}` }))),
  );
  const command = via === "local-mcp" ? [process.execPath, LOCAL_SERVER] : undefined;
  const settings = dynatraceSchema.parse(tenant.settings({ via, command, ...more }));
  const counters = countersInMemory();
  const open = () => new DqlPort(settings, counters, clock);
  const port = open();
  onTestFinished(() => port.close().then(tenant.close));
  return { tenant, port, time, open, settings };
}

describe.each(["api", "remote-mcp", "local-mcp"])("by %s", (via) => {
  test("records come back, and a bad statement, a missing scope or an expired token is an error", async () => {
    const { port, tenant, time } = await connect(via);
    expect(await port.run(COUNT)).toMatchObject({ records: [{ lines: "3" }], truncated: false });
    await expect(port.run("fetch nothing")).rejects.toThrow("nothing isn't a valid data object");
    tenant.tokens.set(DT_TOKEN, ["mcp-gateway:servers:invoke", "storage:buckets:read"]);
    await expect(port.run(COUNT)).rejects.toThrow("lacks the scope storage:logs:read");
    tenant.tokens.delete(DT_TOKEN);
    await expect(port.run(COUNT)).rejects.toThrow("may have expired");
    expect(port.vitals.state().status).toBe("failing");

    tenant.tokens.set(DT_TOKEN, "all");
    await expect(port.run(COUNT)).rejects.toThrow("may have expired");
    time.now += MINUTE;
    expect((await port.run('fetch logs | filter content == "none"')).records).toEqual([]);
  });
});

test.for(["api", "remote-mcp"])("by %s, a result that was cut says so", async (via) => {
  const { port } = await connect(via, {}, 1001);
  const { records, truncated } = await port.run("fetch logs | fields content");
  expect([records.length, truncated]).toEqual([1000, true]);
  expect(await port.run("fetch logs, scanLimitGBytes: 0")).toMatchObject({ records: [], truncated: true });
});

test("the local server's failures that look like answers are errors, and its sixth call waits its turn", async () => {
  const { port, tenant } = await connect("local-mcp");
  const ask = await port.assistant();
  expect(await ask?.("why?")).toContain("**Answer:** why?");
  await expect(ask?.("fail")).rejects.toThrow("FAILED");
  tenant.intercept = (_, reply) => reply.send({ state: "FAILED" });
  const five = Promise.allSettled([1, 2, 3, 4].map(() => port.run(COUNT)));
  await expect.poll(() => tenant.asked.length).toBe(3, PATIENCE);
  await expect.poll(() => port.vitals.state().problem, PATIENCE).toContain("failed or returned no result");
  await port.close();
  expect((await five).map(({ reason }) => reason.message).join()).not.toContain("Rate limit");
});

test("a tool that was renamed is reported, with the setting that mends it", async () => {
  const { port } = await connect("remote-mcp", { tools: { dql: "run-query" } });
  await expect(port.run(COUNT)).rejects.toThrow(/no tool called run-query.*dynatrace\.tools\.dql/);
});

test("a rate limit is waited out, and one that lasts rests the port", async () => {
  const { port, tenant } = await connect("api");
  const limited = (retryAfterSeconds: number) => ({ error: { code: 429, message: "Too many", retryAfterSeconds } });
  tenant.intercept = (_, reply) => tenant.asked.length === 1 && reply.code(429).send(limited(0.01));
  expect((await port.run(COUNT)).records).toHaveLength(1);
  tenant.intercept = (_, reply) => reply.code(429).send(limited(300));
  for (const _ of [1, 2]) await expect(port.run(COUNT)).rejects.toThrow("429");
  expect(tenant.asked).toHaveLength(3);
});

test.for([
  [{ state: "FAILED" }, "ended as FAILED"],
  [{ state: "RUNNING", requestToken: "lost" }, "410"],
  [{ state: "SUCCEEDED" }, "holds no records"],
  ["<html>Sign in</html>", "holds no records"],
] as const)("the answer %j is an error, and not an empty result", async ([body, message]) => {
  const { port, tenant } = await connect("api");
  tenant.intercept = (_, reply, statement) => statement && reply.send(body);
  await expect(port.run(COUNT)).rejects.toThrow(message);
});

test("a query that outlasts the timeout is cancelled", async () => {
  const { port, tenant } = await connect("api", { timeout: "4s" });
  const cancelled: string[] = [];
  tenant.intercept = (request, reply, statement) => {
    if (request.url.includes("cancel")) return cancelled.push(request.query["request-token"]);
    return statement ? reply.code(202).send({ state: "RUNNING", requestToken: "a+b" }) : new Promise(() => {});
  };
  await expect(port.run(COUNT)).rejects.toThrow("did not answer");
  await expect.poll(() => cancelled, PATIENCE).toEqual(["a+b"]);
});

test("the day's budget holds across a restart, and renews the next day", async () => {
  const { port, open, time } = await connect("api", { budget: { day: "1KB" } }, 20);
  await port.run(COUNT);
  for (const one of [port, open()]) await expect(one.run(COUNT)).rejects.toThrow("budget.day");
  time.now += DAY;
  expect((await port.run("fetch logs")).records).toEqual([]);
});

test("the doctor names each scope that is missing", async () => {
  const { port, tenant, settings, time } = await connect("api");
  tenant.tokens.set(DT_TOKEN, ["storage:buckets:read", "storage:spans:read", "storage:events:read"]);
  const checks = await checkDynatrace(port, settings, () => time.now);
  expect(checks.filter(({ outcome }) => outcome !== "ok").map(({ text }) => text)).toEqual([
    "No spans arrived in the last 10 minutes.",
    "Could not read logs. The Dynatrace token lacks the scope storage:logs:read.",
    "Could not read the list of metrics. The Dynatrace token lacks the scope storage:files:read.",
  ]);
});
