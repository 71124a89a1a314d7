import { expect, test } from "vitest";
import { traces } from "../../test/support/otlp.ts";
import { parseConfig } from "../config/load.ts";
import { decodePayload } from "../telemetry/otlp/decode.ts";
import { undoOf } from "./appraise.ts";
import { replayDecisions } from "./replay.ts";
import { settingsOf } from "./settings.ts";

const CONFIG = `
agents:
  - name: shop
    tools:
      refund:
        value: args.amount
        currency: args.currency
        beneficiary: args.customer
        limits: { value: [500 USD, 400 eur] }
      order_stock:
        limits: { arguments: { lines.units: { min: 1, max: 100 } }, decision: hold }
        undo:
          arguments: { order: result.id }
          http: { method: DELETE, url: "http://shop.test/orders/{order}" }
    rules:
      - { name: no-gifts, tools: [send_voucher], when: "args.kind == 'gift'", message: Gifts need a manager. }
    budgets:
      - { name: each, per: beneficiary, window: 1h, calls: 2 }
`;
const { agents } = parseConfig(CONFIG, "nightdesk.yaml", {});

/** Rules on calls made a quarter of an hour apart. */
function rulings(...calls) {
  const spans = calls.map(([tool, args], at) => ({
    service: "shop",
    trace: at + 1,
    id: 1,
    start: 1.8e12 + at * 900_000,
    ms: 5,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": tool,
      "gen_ai.tool.call.arguments": JSON.stringify(args),
    },
  }));
  return [...replayDecisions(decodePayload(traces(...spans)).spans, undefined, agents)].map(
    ({ decision, reasons }) => `${decision} ${reasons[0]?.message ?? ""}`,
  );
}

const refund = (amount, more) => ["refund", { amount, currency: "USD", customer: "ann", ...more }];

test.each([
  [refund(500), "allow"],
  [refund("500.01"), "deny 500.01 USD is over the limit of 500 USD"],
  [refund(-900), "deny 900 USD is over"],
  [refund(401, { currency: "eur" }), "deny 401 EUR is over the limit of 400 EUR"],
  [refund(1, { currency: "JPY" }), "hold The limit on refund could not be checked: it gives no amount in JPY"],
  [refund("lots"), "hold The limit on refund could not be checked: the call's value is unknown"],
  [refund(5, { customer: undefined }), "beneficiary is unknown"],
  [["order_stock", { lines: [{ units: 100 }, { units: "1" }] }], "allow"],
  [["order_stock", { lines: [{ units: 5 }, { units: 101 }] }], 'hold "lines[1].units" is 101, over its limit of 100'],
  [["order_stock", { lines: [{ units: 0 }] }], "under its limit of 1"],
  [["order_stock", { lines: [{ units: "many" }] }], "it is not a number"],
  [["send_voucher", { kind: "gift" }], 'deny The rule "no-gifts" applies: Gifts need a manager.'],
  [["send_voucher", {}], 'hold The rule "no-gifts" could not be checked'],
  [["get_order", { kind: "gift" }], "allow"],
])("%j: %s", (call, expected) => {
  expect(rulings(call)[0]).toContain(expected);
});

test("in replay a budget rolls, for each beneficiary, and a denied call takes nothing from it", () => {
  const decisions = rulings(
    refund(1),
    refund(1, { customer: " ANN" }),
    refund(1),
    refund(1, { customer: "bo" }),
    refund(1),
  );
  expect(decisions.map((text) => text.split(" ")[0])).toEqual(["allow", "allow", "deny", "allow", "allow"]);
});

test("an undo is filled from the result, stays text, and serves only its own environment", () => {
  const agent = { subject: "shop", environment: "", namespace: "" };
  const undo = (call) =>
    undoOf({ agent, tool: "order_stock", args: {}, ...call }, settingsOf(agents, agent)).undo?.preview;
  expect(undo({ result: { id: "a/../b?c" } })).toBe("DELETE http://shop.test/orders/a%2F..%2Fb%3Fc");
  expect(undo({ result: { id: ".." } })).toBeUndefined();
  expect(undo({ result: {} })).toBeUndefined();
  expect(undo({ result: { id: 1 }, agent: { ...agent, environment: "staging" } })).toBeUndefined();
});

test.each([
  ["tools: { t: { value: args.x } }", "tools.t.value: this needs a `currency`"],
  ["tools: { t: { value: args.x, currency: USD, limits: { value: 500 } } }", "expected an amount, such as 500 USD"],
  ["tools: { t: { value: args.x, currency: USD, autoUndo: { limit: 5, currency: USD } } }", "needs the tool's `undo`"],
  ["tools: { t: { undo: { http: { url: 'http://a.test/{id}' } } } }", "{id} has no value"],
  ["tools: { t: { sideeffect: true } }", "write `sideEffect`"],
  ["budgets: [{ name: b, window: 1h, value: 5 USD, tools: [t] }]", "declare the `value` of t"],
  ["budgets: [{ name: b, window: 1h }]", "give `calls`, `value` or both"],
  ["rules: [{ name: r, when: 'args.x >' }]", "not valid CEL"],
  ["tools: { t: { value: arg.amount, currency: USD } }", "tools.t.value: `arg` is unknown here; read args, result"],
  ["rules: [{ name: r, when: 'args.reason == goodwill' }]", `or write text as "'goodwill'"`],
  ["rules: [{ name: r, when: 'args.lines.all(line, line > 0) && line > 1' }]", "`line` is unknown"],
])("%s is refused", (setting, message) => {
  expect(() => parseConfig(`agents:\n  - name: a\n    ${setting}`, "nightdesk.yaml", {})).toThrow(message);
});

test("an expression may name types, and what its macros bind", () => {
  const when = "args.lines.exists(line, type(line.units) == string && line.tags.all(tag, tag != tool))";
  const settings = { agents: [{ name: "a", rules: [{ name: "r", when }] }] };
  expect(parseConfig(JSON.stringify(settings), "nightdesk.yaml", {}).agents[0]?.rules[0]?.when.text).toBe(when);
});
