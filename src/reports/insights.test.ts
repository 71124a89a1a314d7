import { expect, test } from "vitest";
import { guardedAgent } from "../../test/support/agents.ts";
import { openStage } from "../../test/support/stage.ts";
import { parseConfig } from "../config/load.ts";
import { HOUR, MINUTE, toInstant } from "../core/time.ts";
import { record } from "../incidents/store.ts";

const AGENT = { subject: "refunds: #1", environment: "prod", namespace: "" };
const UNDO = { http: { url: "http://127.0.0.1:1/" } };
const DECLARED = { name: AGENT.subject, tools: { refund: { value: "args.amount", currency: "USD", undo: UNDO } } };

/** Journals an agent's incident in which two refunds ran and were lost. */
function misbehave({ server, now }, id: string, conduct: object) {
  const at = toInstant(now() - HOUR);
  const signal = {
    ...AGENT,
    key: id,
    origin: "agents",
    summary: id,
    kind: "behaviour",
    severity: "high",
    onsetAt: at,
    conduct,
  };
  const cause = { ...AGENT, faultClass: conduct.failure, claims: [] };
  const value = (amount: string) => ({ amount, currency: "USD" });
  const calls = ["0.1", "0.2"].map((amount) => ({
    id: id + amount,
    agent: AGENT,
    tool: "refund",
    at,
    value: value(amount),
  }));
  const events = [
    { type: "incident.opened", signals: [signal] },
    { type: "investigation.finished", diagnosis: { confidence: "high", summary: id, onsetAt: at, suspects: [cause] } },
    {
      type: "model.called",
      call: {
        purpose: "question",
        provider: "google",
        requestedModel: "m",
        model: "m",
        cachedTokens: 0,
        startedAt: at,
        durationMs: 1,
        inputTokens: 1,
        outputTokens: 1,
        costUsd: 1e-7,
      },
    },
    { type: "containment.standing", agent: AGENT, standing: "recovered", summary: id },
    { type: "containment.suspected", calls },
    { type: "incident.resolved", resolution: "closed" },
  ];
  const { journal } = server.nightdesk;
  return journal.transact((db) => record(db, id, events, { at, actor: "nightdesk" }));
}

test("repeated misconduct yields settings that load, and money adds up exactly", async () => {
  const stage = await openStage({ agents: [DECLARED] });
  const selectors = {
    "outsized-amount": { kind: "beyond", gauge: { argument: "amount" }, side: "above", limit: 250.04 },
    "one-beneficiary": { kind: "naming", argument: "customer", value: "c-1" },
  };
  for (const [failure, selector] of Object.entries(selectors)) {
    for (const n of [1, 2]) await misbehave(stage, `inc-${failure}${n}`, { failure, tool: "refund", selector });
  }
  await misbehave(stage, "inc-once", { failure: "stuck-loop", tool: "refund" });

  const { money, model, recommendations } = await stage.api.get("/insights");
  expect(money.lost).toEqual({ calls: 10, totals: [{ amount: "1.5", currency: "USD" }], unknown: 0 });
  expect(model.cost).toEqual([{ amount: "0.0000005", currency: "USD" }]);
  expect(recommendations).toHaveLength(2);
  const agentIn = (kind: string) =>
    parseConfig(recommendations.find((one) => one.kind === kind).snippet, "nightdesk.yaml", {}).agents[0];
  expect(agentIn("limit").tools.get("refund").limits.arguments).toEqual({ amount: { max: 250 } });
  expect(agentIn("budget")).toMatchObject({ name: AGENT.subject, budgets: [{ per: "beneficiary", calls: 1 }] });

  const refund = { ...DECLARED.tools.refund, limits: { arguments: { amount: { max: 250 } } } };
  await stage.restart({ agents: [{ ...DECLARED, tools: { refund } }] });
  expect((await stage.api.get("/recommendations")).items.map(({ kind }) => kind)).not.toContain("limit");
});

test("shadow mode's rulings are counted apart from those that were enforced", async () => {
  const refund = { ...DECLARED.tools.refund, limits: { value: "10 USD" } };
  const stage = await openStage({ agents: [{ name: "refunds", tools: { refund } }] });
  const agent = await guardedAgent(stage, "refunds");
  await agent.ask("refund", { amount: 20.1 });
  await stage.api.post("/guard/shadow", { on: true });
  await agent.ask("refund", { amount: 30.2 });
  await stage.pass(MINUTE);
  expect(await stage.api.get("/insights")).toMatchObject({
    guard: { stopped: 1, prevented: [{ amount: "20.1" }] },
    shadow: { held: 0, denied: 1, value: [{ amount: "30.2" }] },
  });
});
