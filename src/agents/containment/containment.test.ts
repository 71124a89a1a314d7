import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { guardedAgent } from "../../../test/support/agents.ts";
import { traces } from "../../../test/support/otlp.ts";
import { startPayments } from "../../../test/support/payments.ts";
import { openStage } from "../../../test/support/stage.ts";
import { MINUTE, SECOND } from "../../core/time.ts";
import { pruneLedger } from "../../incidents/ledger-retention.ts";
import { beginRun, endRun } from "../../policy/runs.ts";
import { ledger } from "../ledger/ledger.ts";
import { surveyAgents } from "./survey.ts";

/** An agent that orders stock and sends mail, and may order at most 100 of a thing. */
async function warehouse({ order = {}, settings = {} } = {}) {
  const shop = { cancelled: [], answers: {} };
  const server = createServer((request, response) => {
    const id = request.url.slice(1);
    shop.cancelled.push(id);
    if (shop.answers[id] === "drop") response.destroy();
    else response.writeHead(shop.answers[id] ?? 200).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const limits = { arguments: { units: { max: 100 } } };
  const undo = { arguments: { id: "args.id" }, http: { url: `http://127.0.0.1:${server.address().port}/{id}` } };
  const worth = { value: "args.units * 1.5", currency: "USD" };
  const tools = { order_stock: { ...worth, limits, undo, ...order }, send_parcel: { ...worth, limits } };
  const config = { agents: [{ name: "stock", tools }], ...settings };
  const stage = await openStage(config);
  const agent = await guardedAgent(stage, "stock");
  let calls = 0;

  const settle = async (ms = 5 * SECOND) => {
    await stage.server.nightdesk.filler.fill();
    await stage.pass(ms);
    await stage.settle();
  };
  /** Calls that ran without asking the guard, a second apart, as telemetry shows them. */
  const observe = async (tool, ids, units = 200, authenticated = true, environment) => {
    const spans = ids.map((id, index) => ({
      service: "stock",
      environment,
      trace: ++calls,
      id: 1,
      kind: "internal",
      name: `execute_tool ${tool}`,
      start: stage.now() + index * SECOND,
      ms: 5,
      attributes: {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.agent.name": "stock",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.arguments": JSON.stringify({ id, units }),
      },
    }));
    await stage.server.nightdesk.telemetry.ingest({ ...traces(...spans), authenticated });
    await settle((ids.length + 2) * SECOND);
  };
  const guarded = async (id, units = 10) => {
    const verdict = await agent.ask("order_stock", { id, units });
    if (verdict.decision === "allow") await agent.report(verdict);
    return verdict.decision;
  };
  const pending = async () => (await stage.api.get("/approvals?status=pending")).items;
  const standing = async () => (await stage.incident()).containment.agents[0];
  return { stage, shop, config, observe, guarded, settle, pending, standing };
}

const usd = (amount) => [{ amount, currency: "USD" }];

test("a severe incident pauses the agent, undoes newest first what a person chose, and ends on healthy calls", async () => {
  const { stage, shop, observe, guarded, settle, pending, standing } = await warehouse();
  expect(await guarded("fine")).toBe("allow");
  await observe("order_stock", ["a", "b", "c"]);
  await observe("send_parcel", ["p"]);
  expect(await guarded("next")).toBe("deny");
  expect(await guarded("big", 400)).toBe("deny");
  await settle(MINUTE);

  const undo = (await pending()).find(({ request }) => request.kind === "undo");
  expect(undo.request.title).toBe("Undo 3 calls worth 900 USD by stock");
  expect(shop.cancelled).toEqual([]);
  const kept = async () => {
    await pruneLedger(stage.server.nightdesk.journal.db, stage.now() + 1);
    return (await stage.api.get("/ledger")).items.map(({ args }) => args.id);
  };
  expect(await kept()).toEqual(expect.arrayContaining(["a", "b", "c"]));
  await expect(stage.decide(undo, "approve", { except: ["other"] })).rejects.toThrow("lists no call other");
  await stage.decide(undo, "approve", { except: [undo.request.calls[1].id] });
  expect(shop.cancelled).toEqual(["c", "a"]);
  const [review] = await pending();
  expect(review.request).toMatchObject({ kind: "review", calls: [{ tool: "send_parcel" }] });
  await stage.decide(review, "approve");
  expect((await stage.incident()).exposure).toMatchObject({
    reversible: { totals: usd("900") },
    irreversible: { totals: usd("300") },
    prevented: { totals: usd("600") },
    recovered: { totals: usd("600") },
    kept: { totals: usd("300") },
    lost: { totals: usd("300") },
  });

  await settle(30 * MINUTE);
  expect((await stage.incident()).phase).not.toBe("resolved");
  await stage.api.post("/agents/stock/resume");
  await settle(30 * MINUTE);
  expect((await standing()).standing).toBe("watched");
  for (const id of ["x", "y", "z"]) expect(await guarded(id)).toBe("allow");
  await settle();
  const { id, resolution } = await stage.incident();
  expect(resolution).toBe("recovered");
  expect(await stage.api.text(`/incidents/${id}/postmortem`)).toContain("| Recovered | 2 calls worth 600 USD |");
  expect(await kept()).toEqual([]);
});

test("it proves that the agent stopped, says when it has not, and pauses it again after a relapse", async () => {
  const { stage, observe, guarded, settle, pending, standing } = await warehouse();
  await guarded("fine");
  await observe("order_stock", ["big"]);
  expect((await standing()).standing).toBe("pausing");
  await settle(MINUTE);
  await stage.decide((await pending())[0], "reject");
  expect(await stage.incident()).toMatchObject({
    phase: "contained",
    containment: { agents: [{ standing: "stopped" }] },
  });

  await stage.api.post("/agents/stock/resume");
  await settle();
  await settle();
  await observe("order_stock", ["forged"], 200, false);
  expect((await standing()).summary).toContain("came with no credential");
  expect(await guarded("fine")).toBe("allow");
  await settle();
  await guarded("again", 400);
  await settle();
  expect(await guarded("fine")).toBe("deny");

  await settle();
  await observe("order_stock", ["sneaked"], 10);
  expect((await stage.incident()).escalation).toContain("still acts without asking the guard");
});

describe("automatic undo", () => {
  const order = { autoUndo: { limit: 1000, currency: "USD" } };

  test("runs under its limit, which counts the whole incident", async () => {
    const { stage, shop, observe, settle, pending } = await warehouse({ order });
    await observe("order_stock", ["a", "b"]);
    await settle(MINUTE);
    expect(shop.cancelled).toEqual(["b", "a"]);
    expect((await stage.incident()).escalation).toContain("only observed and cannot be paused");
    await observe("order_stock", ["c", "d"]);
    await settle(MINUTE);
    expect(shop.cancelled).toHaveLength(2);
    expect(await pending()).toMatchObject([{ request: { title: "Undo 2 calls worth 600 USD by stock" } }]);
  });

  test("that waits its turn is not sent once two people must approve", async () => {
    const { stage, shop, config, observe, settle } = await warehouse({
      order,
      settings: { incidents: { maxSimultaneous: 1 } },
    });
    const db = () => stage.server.nightdesk.journal.db;
    await beginRun(db(), {
      id: "other",
      incident_id: "inc-0",
      target: "t",
      purpose: "fix",
      rule: null,
      started_at: "",
    });
    await observe("order_stock", ["a"]);
    await settle(MINUTE);
    expect((await stage.incident()).waiting).toContain("cap of 1");
    await stage.restart({ ...config, approvals: [{ people: 2 }] });
    await endRun(db(), "other", "done", "");
    await settle();
    expect([shop.cancelled, (await stage.incident()).waiting]).toEqual([[], undefined]);
  });

  test.each([
    ["data with no credential", { order }, false],
    ["another currency", { order: { autoUndo: { limit: 1000, currency: "EUR" } } }, true],
    ["an unknown value", { order: { ...order, value: "args.price" } }, true],
    ["shadow mode", { order, settings: { guard: { mode: "shadow" } } }, true],
  ])("asks instead, given %s", async (_, options, authenticated) => {
    const { stage, shop, observe, guarded, settle, pending } = await warehouse(options);
    await guarded("fine");
    await observe("order_stock", ["a"], 200, authenticated);
    await settle(MINUTE);
    expect([shop.cancelled, await pending()]).toMatchObject([[], [{ request: { kind: "undo" } }]]);
    const isPaused = (await stage.api.get("/agents")).items[0].pause !== undefined;
    expect(isPaused).toBe(authenticated && !options.settings);
  });
});

test("a failed or unanswered undo stops no other, is never repeated unasked, and goes to a person", async () => {
  const { stage, shop, observe, settle, pending } = await warehouse();
  await observe("order_stock", ["a", "b", "c"]);
  await settle(MINUTE);
  shop.answers = { c: 500, b: "drop" };
  await stage.decide((await pending())[0], "approve");
  await stage.restart();
  await settle();
  expect(shop.cancelled).toEqual(["c", "b", "a"]);
  const [review] = await pending();
  expect(review.request.calls.map(({ caution }) => caution)).toEqual([
    expect.stringContaining("Its undo failed"),
    expect.stringContaining("not known whether"),
  ]);

  shop.answers = {};
  await settle(61 * MINUTE);
  await stage.api.post(`/incidents/${review.owner}/redirect`, { note: "try again" });
  await settle();
  const retry = (await pending()).find(({ request }) => request.kind === "undo");
  expect(retry.request.calls).toMatchObject([{ args: { id: "c" }, caution: expect.stringContaining("older call") }]);

  const { journal } = stage.server.nightdesk;
  const beginElsewhere = ({ id }) => journal.transact((db) => ledger.beginUndo(db, id, "inc-other"));
  await expect(beginElsewhere(review.request.calls[1])).rejects.toThrow("already sent");
  await beginElsewhere(review.request.calls[0]);
  await stage.decide(retry, "approve");
  expect(shop.cancelled).toEqual(["c", "b", "a"]);
});

test("a review says why a declared undo is not used", async () => {
  const { observe, settle, pending } = await warehouse();
  await observe("order_stock", ["a"], 200, true, "production");
  await settle(MINUTE);
  const caution = expect.stringContaining("Add `environment: production`");
  expect(await pending()).toMatchObject([{ request: { kind: "review", calls: [{ caution }] } }]);
});

test("an approval does not outlive an edit to the undo", async () => {
  const { stage, shop, config, observe, settle, pending } = await warehouse();
  await observe("order_stock", ["a"]);
  await settle(MINUTE);
  await stage.restart(JSON.parse(JSON.stringify(config).replace("/{id}", "/all/{id}")));
  await stage.decide((await pending())[0], "approve");
  expect(shop.cancelled).toEqual([]);
  expect((await stage.incident()).containment.calls[0].detail).toContain("was changed or removed");
});

test("a service that goes quiet because its caller is paused pages no one, unless it stays so", async () => {
  const payments = await startPayments();
  const stage = await openStage({}, [payments, await startPayments("mail")]);
  const agent = await guardedAgent(stage, "payments-web");
  await agent.report(await agent.ask("pay", {}));
  await stage.pass(30 * MINUTE);
  await stage.api.post("/agents/payments-web/pause");
  payments.silent = true;
  await stage.pass(20 * MINUTE, 5 * MINUTE);
  await stage.api.post("/agents/payments-web/resume");
  await stage.pass(5 * MINUTE);
  expect(await stage.incidents()).toEqual([]);
  await stage.pass(6 * MINUTE);
  expect(await stage.incidents()).toHaveLength(1);
});

test("a survey counts each call once, however many were made in one instant", async () => {
  const { stage, observe, guarded } = await warehouse();
  await observe("order_stock", ["a", "b", "c"]);
  await Promise.all(Array.from({ length: 210 }, (_, n) => guarded(`late-${n}`, 200)));
  const { journal, config, redact } = stage.server.nightdesk;
  const { signals } = await stage.incident();
  const [{ acted, prevented }] = await surveyAgents(signals, { db: journal.db, config, redact, now: stage.now() });
  expect([acted.map(({ args }) => args.id), prevented.calls]).toEqual([["c", "b", "a"], 210]);
});
