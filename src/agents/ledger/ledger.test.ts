import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { guardedAgent, REFUND_TOOLS } from "../../../test/support/agents.ts";
import { TOKEN } from "../../../test/support/api.ts";
import { nightdesk } from "../../../test/support/cli.ts";
import { traceId, traces } from "../../../test/support/otlp.ts";
import { openStage } from "../../../test/support/stage.ts";
import { openState } from "../../state/database.ts";
import { Journal } from "../../state/journal.ts";
import { decodePayload } from "../../telemetry/otlp/decode.ts";
import { readActivity } from "../spans/read.ts";
import { Filler } from "./filler.ts";
import { ledger } from "./ledger.ts";
import { searchLedger } from "./search.ts";

const ALWAYS = { from: 0, to: 9e15, limit: 10_000 };
const FIXTURES = new URL("../../../test/fixtures/agent-spans/", import.meta.url);
const CONFIG = {
  agents: [{ name: "refunds", tools: REFUND_TOOLS, budgets: [{ name: "hourly", window: "1h", value: "50 USD" }] }],
};

function toolSpan(start, id, args, { attributes, ...more } = {}) {
  const own = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.agent.name": "refunds",
    "gen_ai.tool.name": "issue_refund",
  };
  const given = { "gen_ai.tool.call.arguments": typeof args === "string" ? args : JSON.stringify(args) };
  return {
    service: "shop",
    trace: id,
    id,
    kind: "internal",
    start,
    ms: 5,
    ...more,
    attributes: { ...own, ...given, ...attributes },
  };
}

/** A ledger whose spans arrive `perBatch` at a time. */
async function fillFrom(records, perBatch) {
  const spans = records.map((span, at) => ({ ...span, position: at + 1, authenticated: true }));
  const journal = new Journal(await openState());
  let arrived = 0;
  const telemetry = { agentSpans: async (after, limit) => spans.slice(after, Math.min(arrived, after + limit)) };
  const filler = new Filler({ journal, telemetry, config: { agents: [], prices: [] }, clock: () => 0 });
  while (arrived < spans.length) {
    arrived += perBatch;
    await filler.fill({ final: arrived >= spans.length });
  }
  return journal.db;
}

async function send(stage, token, ...spans) {
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  expect(
    (await fetch(`${stage.server.url}/v1/traces`, { method: "POST", headers, body: traces(...spans).body })).status,
  ).toBe(200);
  await stage.server.nightdesk.filler.fill();
}

test.each(readdirSync(FIXTURES).filter((name) => name.endsWith(".jsonl")))(
  "%s gives the same ledger when its spans come one by one",
  async (name) => {
    const lines = readFileSync(new URL(name, FIXTURES), "utf8").trim().split("\n");
    const spans = lines
      .flatMap((line) => decodePayload({ encoding: "json", gzip: false, body: Buffer.from(line) }).spans)
      .filter((span) => span.agentAttributes);
    const db = await fillFrom(spans, 1);
    const facts = (calls) =>
      calls.map(({ agent, tool, args, tokens }) => JSON.stringify([agent, tool, args, tokens])).sort();
    const whole = readActivity(spans).filter(({ kind }) => kind !== "agent");
    expect(whole.length).toBeGreaterThan(0);
    expect(facts([...(await ledger.entries(db, ALWAYS)), ...(await ledger.usage(db, ALWAYS))])).toEqual(facts(whole));
  },
);

test("a long run whose model repeats its call ids keeps every call once, and pages without gaps", async () => {
  const attributes = { "gen_ai.tool.call.id": "call_0" };
  const spans = Array.from({ length: 2500 }, (_, n) =>
    toolSpan(1.8e12 + Math.floor(n / 3) * 10, n + 1, { n }, { trace: 1, parent: 9999, ms: 0, attributes }),
  );
  const db = await fillFrom(decodePayload(traces(...spans)).spans, 170);
  expect(await ledger.entriesAfter(db, 0, 10_000)).toHaveLength(2500);
  const paged = [];
  for (let page = { nextCursor: undefined }, first = true; first || page.nextCursor; first = false) {
    page = await searchLedger(db, { agent: "refunds", limit: 700, cursor: page.nextCursor && Number(page.nextCursor) });
    paged.push(...page.items.map(({ args }) => args.n));
  }
  expect(paged.sort((a, b) => a - b)).toEqual(spans.map((_, n) => n));
  expect((await searchLedger(db, { search: "ISSUE_REFUND", limit: 3000 })).items).toHaveLength(2500);
  expect((await searchLedger(db, { search: "issue%refund", limit: 5 })).items).toEqual([]);
});

test("telemetry fills the ledger once, says who vouched for each call, and survives a restart", async () => {
  const stage = await openStage(CONFIG);
  const [own, other] = [await guardedAgent(stage), await guardedAgent(stage, "pricing")];
  const call = (id, args, more) => toolSpan(stage.now() - 1000 + id, id, args, more);
  await send(stage, own.secret, call(1, { amount: 30.1 }), call(2, { amount: 30.2 }), call(3, { amount: "?" }));
  await send(stage, other.secret, call(4, { amount: 1 }));
  await send(
    stage,
    undefined,
    call(5, { amount: 1 }, { error: "declined" }),
    call(6, `${"[".repeat(9000)}${"]".repeat(9000)}`),
  );
  await stage.restart();
  await send(stage, TOKEN, call(1, { amount: 30.1 }));
  expect((await stage.api.get("/ledger")).items.reverse()).toMatchObject([
    { authenticated: true, outcome: "ok", value: { amount: "30.1" }, broke: [] },
    { authenticated: true, broke: [{ check: "budget" }] },
    { authenticated: true, broke: [] },
    { authenticated: false, broke: [] },
    { authenticated: false, outcome: "failed" },
    { authenticated: false },
  ]);
  expect((await stage.api.get("/agents")).items).toMatchObject([
    { name: "refunds", control: "observed", totals: { calls: 6, failed: 1, value: [{ amount: "61.3" }], unvalued: 2 } },
  ]);
  expect((await stage.api.get("/subjects")).items).toMatchObject([
    { name: "refunds", kind: "agent" },
    { name: "shop", kind: "service" },
  ]);
  await stage.pass(1);
  expect((await stage.api.get("/edges")).items).toMatchObject([
    { caller: { subject: "refunds" }, callee: { subject: "shop" }, calls: 6 },
  ]);
  const read = await stage.api.post("/reads/ledger", {
    from: "2027-01-01T00:00Z",
    to: "2028-01-01T00:00Z",
    subject: "refunds",
    limit: 2,
  });
  expect(read.result).toMatchObject({ items: [{}, {}], truncated: true });

  // Telemetry has spent none of the guard's budget.
  expect((await own.ask("issue_refund", { amount: 50 })).decision).toBe("allow");
});

test("a call that the guard and telemetry both saw counts once, whichever came first", async () => {
  const stage = await openStage(CONFIG);
  const agent = await guardedAgent(stage);
  const ask = (amount, more) => agent.ask("issue_refund", { amount }, more);
  const span = (amount, attributes) => toolSpan(stage.now(), amount, { amount }, { attributes });
  await ask(1, { callId: "stamped", traceId: traceId(1) });
  await ask(2, { callId: "call_7", traceId: traceId(2) });
  await ask(3);
  await ask(4, { callId: "anonymous", traceId: traceId(4) });
  await send(
    stage,
    agent.secret,
    span(1, { "nightdesk.call.id": "stamped" }),
    span(2, { "gen_ai.tool.call.id": "call_7" }),
    span(3),
    span(5, { "nightdesk.call.id": "late" }),
  );
  await send(stage, undefined, { ...span(4, { "nightdesk.call.id": "anonymous" }), error: "made up" });
  await ask(5, { callId: "late", traceId: traceId(5) });
  const { items } = await stage.api.get("/ledger");
  expect(items.map(({ args, outcome, guard }) => [args.amount, outcome, guard.decision]).sort()).toEqual([
    [1, "ok", "allow"],
    [2, "ok", "allow"],
    [3, "ok", "allow"],
    [4, "running", "allow"],
    [5, "running", "allow"],
  ]);
  expect((await stage.api.get("/agents")).items[0].totals).toMatchObject({ calls: 5, value: [{ amount: "15" }] });
});

test("the commands make a token, show agents and calls, pause, and export cells as text", async () => {
  const stage = await openStage(CONFIG);
  const run = async (...args) => {
    const { stdout, stderr } = await nightdesk(args, { NIGHTDESK_URL: stage.server.url, NIGHTDESK_TOKEN: TOKEN });
    return stdout || stderr;
  };
  const token = (await run("tokens", "create", "bot", "--agent", "refunds")).trim();
  const odd = { "gen_ai.tool.name": "=cmd|calc\nrow" };
  await send(
    stage,
    token,
    toolSpan(stage.now(), 1, { amount: -12.5, customer: "@ann", note: token }),
    toolSpan(stage.now() + 1, 2, {}, { attributes: odd }),
  );
  expect(await run("pause", "refunds", "odd")).toContain("paused, but only observed, so its calls are not stopped");
  expect(await run("pause", "refund")).toContain("There is no agent called refund");
  expect(await run("agents", "refunds")).toContain('"=cmd|calc\\nrow": { sideEffect: true }');
  expect(await run("agents", "refunds", "--environment", "test")).toContain("no agent called refunds (test)");
  expect(await run("ledger", "@ANN")).toMatch(/^AT.*\n.*issue_refund +ok +observed +-12.50 USD.*\n$/);
  expect(await run("run", traceId(1))).toContain("1 tool call, value -12.50 USD; 0 model calls");
  const csv = await run("ledger", "--csv");
  expect(csv).toContain(`"'=cmd|calc\nrow"`);
  expect(csv).toContain(",-12.5,USD,'@ann,");
  expect(csv).not.toContain(token);
});
