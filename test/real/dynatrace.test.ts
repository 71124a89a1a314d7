import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { MINUTE, SECOND } from "../../src/core/time.ts";
import type { Payload } from "../../src/telemetry/store.ts";
import { guardedAgent } from "../support/agents.ts";
import { TOKEN } from "../support/api.ts";
import { nightdesk } from "../support/cli.ts";
import { DT_INGEST_TOKEN, startTenant } from "../support/dynatrace.ts";
import { traces } from "../support/otlp.ts";
import { BAD, GOOD, startPayments } from "../support/payments.ts";
import { startSlack } from "../support/slack.ts";
import { BUCKET, openStage } from "../support/stage.ts";

// The whole loop with the Dynatrace stand-in as the only source and approvals from Slack, at the default lag, poll and bucket.

const PATIENCE = { timeout: 90_000, interval: 400 };
const INGEST_LAG = 45 * SECOND;
const dashboard = JSON.parse(readFileSync(new URL("../../deploy/dynatrace-dashboard.json", import.meta.url), "utf8"));

async function openWithDynatrace(via: string, settings: object, traffic: (from: number, to: number) => Payload) {
  let now = () => 0;
  const tenant = await startTenant({ clock: () => now(), lagMs: INGEST_LAG });
  onTestFinished(tenant.close);
  const dynatrace = tenant.settings({ via, ingestToken: DT_INGEST_TOKEN, ingestUrl: tenant.url });
  const slack = await startSlack();
  const stage = await openStage({ ...settings, dynatrace, notifications: slack.notifications() });
  now = stage.now;

  async function pass(ms: number) {
    for (let passed = 0; passed < ms; passed += BUCKET) {
      const sent = traffic(now(), now() + BUCKET);
      await stage.pass(BUCKET);
      expect((await tenant.send(sent)).status).toBe(200);
    }
  }
  /** Lets time pass, a bucket at a time, for as long as it takes. */
  async function until(reached: () => Promise<unknown>) {
    await expect.poll(async () => (await reached()) || pass(BUCKET), PATIENCE).toBeTruthy();
  }
  const pending = async () => (await stage.api.get("/approvals?status=pending")).items;
  async function approveInSlack() {
    const [{ id }] = await pending();
    await stage.server.nightdesk.notifier.flush();
    await slack.press("Approve");
    await stage.settle();
    expect(JSON.stringify(await stage.api.get(`/approvals/${id}`))).toContain("on-call");
    expect(slack.threads()).toHaveLength(1);
  }
  async function dql(query: string) {
    const reply = await tenant.post("/platform/storage/query/v1/query:execute", {
      query,
      requestTimeoutMilliseconds: 1,
    });
    const { result, error } = await reply.json();
    expect(error).toBeUndefined();
    return result?.records;
  }
  async function emptyTiles() {
    const tiles = Object.values(dashboard.tiles).filter(({ query }) => query);
    const results = await Promise.all(tiles.map(({ query }) => dql(query)));
    return tiles.filter((_, index) => results[index]?.length === 0).map(({ title }) => title);
  }
  return { stage, tenant, pass, until, pending, approveInSlack, dql, emptyTiles };
}

test("a bad release is found, rolled back and proved recovered, over the remote MCP server", async () => {
  const payments = await startPayments();
  const { stage, tenant, pass, until, pending, approveInSlack, dql, emptyTiles } = await openWithDynatrace(
    "remote-mcp",
    payments.declared(),
    payments.traffic,
  );
  await pass(10 * MINUTE);
  expect(await stage.incidents()).toEqual([]);

  payments.release(BAD);
  const problem = {
    eventType: "ERROR_EVENT",
    title: "Failure rate increase",
    entitySelector: 'type(SERVICE),entityName("payments-web")',
  };
  await tenant.event(problem);
  await until(async () => (await pending()).length > 0);
  await expect
    .poll(async () => (await stage.incident()).signals.map(({ origin }) => origin), PATIENCE)
    .toContain("alerts");
  await stage.settle();
  const { id, diagnosis } = await stage.incident();
  expect(diagnosis).toMatchObject({ faultClass: "bad-release", gaps: [], selfCheck: { verdict: "pass" } });
  expect(diagnosis.suspects[0].subject).toBe("payments");

  const shown = await nightdesk(["evidence", id, "--json"], {
    NIGHTDESK_URL: stage.server.url,
    NIGHTDESK_TOKEN: TOKEN,
  });
  const { items: evidence } = JSON.parse(shown.stdout);
  expect(new Set(evidence.map(({ read }) => read))).toEqual(new Set(["changes", "series", "spans"]));
  for (const { queries } of evidence) expect(await dql(queries[0])).not.toEqual([]);

  await approveInSlack();
  expect(payments.releases).toMatchObject([{ version: GOOD }]);
  await pass(2 * MINUTE);
  const { phase, watching } = await stage.incident();
  expect([phase, Date.parse(watching.deadline) - Date.parse(watching.since)]).toEqual(["verifying", 12 * MINUTE]);
  await tenant.event({ ...problem, endTime: stage.now() });
  await until(async () => (await stage.incident()).resolution);
  expect(await stage.incident()).toMatchObject({
    resolution: "recovered",
    verification: { summary: expect.stringContaining("health passes") },
  });
  expect(await stage.api.text(`/incidents/${id}/postmortem`)).toContain("fetch spans, timeframe:");

  const checks = 'fetch spans | filter span.name == "self-check" | fields self_check.dql_attempted, self_check.backend';
  await until(async () => (await dql(checks)).some((span) => span["self_check.dql_attempted"] === true));
  await until(async () => !(await emptyTiles()).includes("Incidents, by how they ended"));
  expect((await emptyTiles()).filter((title) => !/cost|tool call|money/i.test(title))).toEqual([]);
  const healthy = { health: "healthy", traffic: { perSecond: 1, errorRate: 0 } };
  expect((await stage.api.get("/subjects")).items).toMatchObject([
    { name: "payments", ...healthy },
    { name: "payments-web", ...healthy },
  ]);
});

test("a rogue agent is paused and its orders are cancelled, from its spans in the Grail API", async () => {
  const cancelled: string[] = [];
  const shop = createServer((request, response) => response.end(void cancelled.push(request.url?.slice(1) ?? "")));
  await once(shop.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void shop.close().closeAllConnections());
  const undo = { arguments: { id: "args.id" }, http: { url: `http://127.0.0.1:${shop.address().port}/{id}` } };
  const order_stock = {
    value: "args.units * 1.5",
    currency: "USD",
    limits: { arguments: { units: { max: 100 } } },
    undo,
  };

  const agent = { units: 10, working: true, orders: 0, excessive: [] as string[] };
  function traffic(from: number): Payload {
    if (!agent.working) return traces();
    const order = { id: `order-${++agent.orders}`, units: agent.units };
    if (order.units > 100) agent.excessive.unshift(order.id);
    const span = { service: "warehouse", trace: agent.orders, kind: "internal", start: from } as const;
    const call = { "gen_ai.tool.name": "order_stock", "gen_ai.tool.call.arguments": JSON.stringify(order) };
    return traces(
      {
        ...span,
        id: 1,
        ms: 900,
        attributes: { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "stock" },
      },
      { ...span, id: 2, parent: 1, ms: 5, attributes: { "gen_ai.operation.name": "execute_tool", ...call } },
    );
  }
  const { stage, pass, until, pending, approveInSlack, emptyTiles } = await openWithDynatrace(
    "api",
    { agents: [{ name: "stock", tools: { order_stock } }] },
    traffic,
  );
  const ledger = async () => (await stage.api.get("/ledger?limit=1000")).items;
  const { ask, report } = await guardedAgent(stage, "stock");
  await report(await ask("order_stock", { id: "first", units: 1 }));
  await pass(3 * MINUTE);
  agent.units = 400;
  await pass(2 * MINUTE);
  agent.working = false;
  await until(async () => (await ledger()).length === agent.orders + 1);
  await stage.restart();

  await until(async () => (await pending())[0]?.request.calls.length === agent.excessive.length);
  expect((await ask("order_stock", { id: "next", units: 1 })).decision).toBe("deny");
  await approveInSlack();
  await until(async () => cancelled.length >= agent.excessive.length);
  expect(cancelled).toEqual(agent.excessive);

  Object.assign(agent, { units: 10, working: true });
  await stage.api.post("/agents/stock/resume", {});
  await until(async () => (await stage.incident()).resolution);
  expect(await stage.incident()).toMatchObject({
    subject: "stock",
    resolution: "recovered",
    exposure: { recovered: { totals: [{ amount: "2400", currency: "USD" }] } },
  });
  const ids = (await ledger()).map(({ args }) => args.id);
  expect(new Set(ids).size).toBe(ids.length);
  await until(async () => !(await emptyTiles()).includes("Money moved"));
});
