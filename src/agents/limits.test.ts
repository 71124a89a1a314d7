import { expect, test } from "vitest";
import { traces } from "../../test/support/otlp.ts";
import { openStage } from "../../test/support/stage.ts";
import { expressionOf } from "../core/expression.ts";
import { subjectKey } from "../core/subject.ts";
import { knownAgents } from "./ledger/hours.ts";
import { MAX_AGENTS, MAX_ANONYMOUS_AGENTS } from "./roster.ts";

const evaluate = (text, args) => expressionOf("args").parse(text).evaluate({ args });
const numbers = (length) => Array.from({ length }, (_, index) => index);

test.each([
  ["args.items.all(a, args.items.all(b, a + b >= 0))", { items: numbers(5000) }],
  ["args.items.exists(a, args.items.exists(b, b < 0)) || true", { items: numbers(5000) }],
  ["args.items.all(a, a in args.items)", { items: numbers(5000) }],
  ["args.items.exists(a, args.text.contains('x'))", { items: numbers(5000), text: "a".repeat(1e6) }],
  ["args.text.matches('(a|b)*c')", { text: "a".repeat(4e6) }],
])("%s is stopped on input that makes it costly", (text, args) => {
  expect(() => evaluate(text, args)).toThrow("takes more than 500,000 steps");
  expect(evaluate(text, { items: [1, 2], text: "abc" })).toBeTypeOf("boolean");
});

test("rules over long lists and texts keep their values", () => {
  const args = { items: numbers(10_000).map((units) => ({ units })), text: `${"a ".repeat(100_000)}secret` };
  expect(evaluate("args.items.exists(item, item.units > 9998)", args)).toBe(true);
  expect(evaluate("args.items.filter(item, has(item.units) && item.units < 7).map(item, item.units)[6]", args)).toBe(6);
  expect(evaluate("args.text.matches('sec+ret$')", args)).toBe(true);
});

test("an expression that is too long or too deep is refused as it is read", () => {
  const problemWith = (text) => expressionOf("args").safeParse(text).error?.issues[0].message;
  expect(problemWith(`true${" || true".repeat(2000)}`)).toBe("longer than 10,000 characters");
  expect(problemWith(`${"(".repeat(4900)}1${")".repeat(4900)}`)).toMatch("not valid CEL");
});

test("names from anonymous telemetry leave room for agents that ask the guard, up to a limit", async () => {
  const stage = await openStage({});
  const { journal, telemetry, filler, clock } = stage.server.nightdesk;
  const fillTo = async (size) => {
    const from = (await knownAgents(journal.db)).length;
    const keys = numbers(size - from).map((at) =>
      subjectKey({ subject: `a${from + at}`, environment: "", namespace: "" }),
    );
    await journal.transact((db) =>
      db
        .insertInto("agents")
        .values(keys.map((agent) => ({ agent })))
        .execute(),
    );
  };
  const see = async (...names) => {
    const spans = names.map((name) => ({
      ...{ service: "shop", trace: ++serial, id: 1, start: clock(), ms: 5 },
      attributes: { "gen_ai.operation.name": "execute_tool", "gen_ai.agent.name": name, "gen_ai.tool.name": "look" },
    }));
    await telemetry.ingest({ ...traces(...spans), authenticated: false });
    await filler.fill();
    return (await knownAgents(journal.db)).filter(({ lastSeen }) => lastSeen).map(({ subject }) => subject);
  };
  const ask = (agent) => stage.api.post("/guard/calls", { agent, tool: "look", callId: `c${++serial}`, args: {} });
  let serial = 0;

  await fillTo(MAX_ANONYMOUS_AGENTS - 1);
  expect(await see("last", "extra")).toEqual(["last"]);
  expect(stage.errors.splice(0)).toEqual([expect.stringMatching("no room for the agent extra")]);
  expect(await ask("guarded")).toMatchObject({ decision: "allow" });
  await fillTo(MAX_AGENTS);
  await expect(ask("another")).rejects.toThrow("the limit is 5,000 agents");
  expect(await ask("guarded")).toMatchObject({ decision: "allow" });
});
