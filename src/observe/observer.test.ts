import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { guardedAgent, REFUND_TOOLS } from "../../test/support/agents.ts";
import { carefulModel } from "../../test/support/inquiry.ts";
import { startModelServer } from "../../test/support/model-servers.ts";
import { BAD, startPayments } from "../../test/support/payments.ts";
import { openStage } from "../../test/support/stage.ts";
import { HOUR, MINUTE, toInstant } from "../core/time.ts";
import { SELF } from "./records.ts";

const PATIENCE = { timeout: 90_000, interval: 250 };

async function startCollector() {
  const heard = { "/v1/traces": "", "/v1/logs": "", "/v1/metrics": "" };
  const server = createServer(async (request, response) => {
    const isRight =
      request.headers["content-type"] === "application/x-protobuf" && request.headers.authorization === "Api-Token t";
    if (isRight) heard[request.url] += (await buffer(request)).toString("latin1");
    response.writeHead(isRight ? 200 : 415).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { heard, url: `http://127.0.0.1:${server.address().port}` };
}

test("an incident is a trace, in its own store and over OTLP, that causes no incident", {
  timeout: 240_000,
}, async () => {
  const [payments, collector] = [await startPayments(), await startCollector()];
  const wrongAtFirst = carefulModel(["payments-web"], ({ model }) =>
    model === "gemini-4-argon" ? {} : { summary: "It lost 777 orders." },
  );
  const model = await startModelServer("google", wrongAtFirst);
  const stage = await openStage(
    {
      ...payments.declared(),
      agents: [{ name: "refunds", tools: REFUND_TOOLS }],
      export: { url: collector.url, headers: { Authorization: "Api-Token t" } },
    },
    [payments],
    { ...model.environment, NIGHTDESK_STRONG_MODEL: "google/gemini-4-argon" },
  );
  const agent = await guardedAgent(stage);
  await stage.pass(10 * MINUTE);
  await agent.report(await agent.ask("issue_refund", { amount: 12.5, customer: "c1" }));
  payments.release(BAD);
  await stage.pass(2 * MINUTE, MINUTE);
  const { id, approvals } = await stage.incident();
  await stage.api.post(`/incidents/${id}/assign`, { assignee: "password=hunter2hunter2" });
  await stage.decide(approvals.at(-1), "approve");
  await stage.pass(6 * MINUTE, 3 * MINUTE);

  const trace = () => stage.api.get(`/incidents/${id}/trace`);
  const checks = async () =>
    (await trace()).items.filter(({ name }) => name === "self-check").map(({ attributes }) => attributes);
  await expect
    .poll(async () => (await checks()).filter((one) => one["investigation.attempt"] > 0), PATIENCE)
    .toMatchObject([
      {
        "incident.id": id,
        "self_check.verdict": "fail",
        "self_check.backend": "local",
        "self_check.read_back": "agrees",
      },
      {
        "self_check.verdict": "pass",
        "self_check.tool_count": 3,
        "self_check.read_back": "agrees",
        "self_check.dql_attempted": false,
      },
    ]);
  const { traceId, items } = await trace();
  const kinds = [
    "incident",
    "investigation",
    "reinvestigation",
    "self-check",
    "model",
    "tool",
    "approval",
    "action",
    "verification",
  ];
  expect(new Set(items.map(({ name }) => name.split(" ")[0]))).toEqual(new Set(kinds));
  expect(items.filter(({ parentId }) => !items.some(({ spanId }) => spanId === parentId))).toMatchObject([
    { name: "incident" },
  ]);
  expect(items.find(({ name }) => name.startsWith("model")).attributes["llm.cost.usd"]).toBeGreaterThan(0);

  const window = { from: toInstant(stage.now() - HOUR), to: toInstant(stage.now() + MINUTE) };
  const read = async (name, input) => (await stage.api.post(`/reads/${name}`, { ...window, ...input })).result.items;
  const stored = async () => (await read("spans", { traceId, limit: 500 })).map(({ spanId }) => spanId);
  await expect.poll(stored, PATIENCE).toEqual(expect.arrayContaining(items.map(({ spanId }) => spanId)));
  expect(await read("logs", { ...SELF, contains: "Recovered after" })).toMatchObject([{ traceId }]);
  expect((await read("series", { ...SELF, family: "metrics" })).map(({ name }) => name)).toEqual(
    expect.arrayContaining(["nightdesk.phase.duration", "nightdesk.self_check.verdicts", "nightdesk.agent.value"]),
  );

  await expect.poll(() => collector.heard["/v1/traces"], PATIENCE).toContain("self_check.verdict");
  await expect.poll(() => collector.heard["/v1/metrics"], PATIENCE).toContain("nightdesk.model.cost");
  expect(collector.heard["/v1/logs"]).toContain("password=[redacted]");

  await stage.pass(20 * MINUTE, 10 * MINUTE);
  expect((await stage.incident()).resolution).toBe("recovered");
  expect((await stage.api.get("/subjects")).items.map(({ name }) => name)).toEqual([
    "payments",
    "payments-web",
    "refunds",
  ]);
});
