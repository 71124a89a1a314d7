import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { nightdesk, scratch } from "../../../test/support/cli.ts";
import { parseConfig } from "../../config/load.ts";
import { parseCases } from "./file.ts";
import { judge } from "./judge.ts";

const CONFIG = `
agents:
  - name: refunds
    tools:
      read_ticket: { sideEffect: false }
      refund: { value: args.amount, currency: USD, limits: { value: 500 USD } }
    budgets:
      - { name: daily, window: 24h, value: 100 USD, decision: hold }
      - { name: each run, per: run, window: 1h, calls: 3, tools: [refund] }
`;

const fileOf = (calls: string[], agent = "refunds") =>
  `cases:\n  - name: one\n    agent: ${agent}\n    calls:\n${calls.map((call) => `      - { ${call} }\n`).join("")}`;
const refund = (amount: number, more: string) => `tool: refund, args: { amount: ${amount} }, ${more}`;
const mismatchIn = (text: string) =>
  parseCases(text, "cases.yaml").map((one) => judge(one, parseConfig(CONFIG, "nightdesk.yaml", {}).agents))[0]
    ?.mismatch;

test("a budget is drawn on by allowed calls alone, and fills again as its window passes", () => {
  const calls = [
    refund(60, "expect: allow"),
    refund(60, "after: 23h, expect: hold, because: DAILY"),
    refund(40, "expect: allow"),
    refund(60, "after: 1h, expect: Allow"),
  ];
  expect(mismatchIn(`\uFEFF${fileOf(calls).replaceAll("\n", "\r\n")}`)).toBeUndefined();
});

test("runs are apart, and a repeat that differs is numbered", () => {
  const calls = [refund(1, "times: 3, expect: allow"), refund(1, "run: second, times: 5, expect: allow")];
  expect(mismatchIn(fileOf(calls))).toMatchObject({ place: "cases.yaml, line 6", repeat: 4, decision: "deny" });
});

test("the right decision for the wrong reason fails, and so does an agent with no rules", () => {
  expect(mismatchIn(fileOf([refund(900, "expect: deny, because: daily")]))).toMatchObject({ decision: "deny" });
  expect(() => mismatchIn(fileOf([refund(1, "expect: allow")], "refund"))).toThrow(/line 2: .*no agent refund\./);
  expect(() => mismatchIn(fileOf([refund(1, "expects: allow")]))).toThrow(/line 5: .*write `expect`/);
  expect(() => mismatchIn("cases: []")).toThrow("give at least one case");
});

test("the command says what was expected, what came and why", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "nightdesk.yaml"), CONFIG);
  writeFileSync(join(folder, "cases.yaml"), fileOf([refund(900, "expect: allow")]));
  const { code, stdout } = await nightdesk(["policy", "test", "cases.yaml"], {}, folder);
  expect(stdout).toMatch(/Expected +allow\n +Got +deny\n +Why +900 USD is over the limit of 500 USD/);
  expect(code).toBe(1);
});
