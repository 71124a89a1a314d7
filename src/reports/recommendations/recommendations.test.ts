import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { NO_CALLS, NO_MODEL_CALLS } from "../../agents/ledger/totals.ts";
import { parseConfig } from "../../config/load.ts";
import { subjectKey } from "../../core/subject.ts";
import { HOUR, toInstant } from "../../core/time.ts";
import { openState } from "../../state/database.ts";
import { recommendationsFrom } from "./recommendations.ts";

const STOCK = { subject: "stock", environment: "", namespace: "" };
const http = { url: "http://127.0.0.1:1/" };
const load = (yaml: string) => parseConfig(yaml, "nightdesk.yaml", {});
const sections = {
  agents: [{ name: "stock", tools: { order: { value: "args.cost", currency: "EUR", undo: { http } } } }],
  actions: [{ name: "scale", target: { subject: "stock" }, suits: ["overload"], http }],
};
const declared = load(JSON.stringify(sections));

async function adviceOn(incidents: object[], callsByHour: number[] = [], config = declared) {
  const db = await openState(":memory:");
  onTestFinished(() => db.destroy());
  for (const [hour, calls] of callsByHour.entries()) {
    const tools = [{ tool: "order", totals: { ...NO_CALLS, calls } }];
    const data = JSON.stringify({ tools, hosts: [], model: NO_MODEL_CALLS });
    await db
      .insertInto("agent_hours")
      .values({ agent: subjectKey(STOCK), hour: hour * HOUR, data })
      .execute();
  }
  const common = { ...STOCK, resolution: "recovered", fixes: [], figures: {} };
  const recaps = incidents.map((one, n) => ({ ...common, id: `inc-${n}`, openedAt: toInstant(n * HOUR), ...one }));
  return recommendationsFrom(recaps, db, config, { from: 0, to: 100 * HOUR });
}

function surge(amount: string, undoneByHand = true) {
  const suspects = { calls: 9, totals: [{ amount, currency: "EUR" }], unknown: 0 };
  const tools = [{ agent: STOCK, tool: "order", suspects, undoneByHand }];
  return {
    faultClass: "rate-surge",
    agents: { exposure: {}, misconduct: [{ failure: "rate-surge", tool: "order" }], tools },
  };
}

test("a budget is sized on calm hours, and an undo that people always allow may become automatic", async () => {
  const [undo, budget] = await adviceOn([surge("99.5"), surge("100.25"), surge("7")], [900, 900, 900, 10, 12, 12]);
  expect(load(budget.snippet).agents[0].budgets).toMatchObject([{ calls: 24, window: HOUR, decision: "hold" }]);
  expect(undo.snippet).toMatch(/autoUndo:\s+limit: "100.25"\s+currency: EUR/);
  const once = await adviceOn([surge("1"), surge("1", false), surge("1")]);
  expect(once.map(({ kind, snippet }) => [kind, snippet])).toEqual([["budget", undefined]]);
});

test("overload asks for capacity unless people doubted it, and a useless fix is pointed out", async () => {
  const overload = { faultClass: "overload", fixes: [{ action: "scale", result: "still-failing" }] };
  const kinds = async (incidents: object[]) => (await adviceOn(incidents)).map(({ kind }) => kind);
  expect(await kinds([overload, overload])).toEqual(["failing-fix", "capacity"]);
  expect(await kinds([overload, { faultClass: "overload", acceptance: "doubted" }])).toEqual([]);
});

test("a fix that keeps working earns a rule, which loads, and is not advised again", async () => {
  const actions = [
    { ...sections.actions[0], undo: { action: "shrink" } },
    { ...sections.actions[0], name: "shrink" },
  ];
  const fixed = Array(3).fill({ fixes: [{ action: "scale", result: "recovered" }] });
  const [{ snippet }] = await adviceOn(fixed, [], load(stringify({ actions })));
  const trusting = load(stringify({ actions }) + snippet);
  expect(trusting.autonomy).toMatchObject([{ action: "scale", mode: "automatic", limits: { runs: 1 } }]);
  expect(await adviceOn(fixed, [], trusting)).toEqual([]);
});
