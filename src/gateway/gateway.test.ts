import { InMemoryTransport } from "@modelcontextprotocol/server";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { guardedAgent } from "../../test/support/agents.ts";
import { openStage } from "../../test/support/stage.ts";
import { excessOf, LIMITS } from "../agents/provenance/limits.ts";
import { Guard } from "../sdk/index.ts";
import { Gateway, Session } from "./gateway.ts";
import { Memory } from "./memory.ts";
import { relay } from "./relay.ts";

const step = (result: string, callId = "c") => ({ callId, tool: "get_page", args: {}, result });
const excessIn = (memory: Memory) => excessOf({ request: undefined, steps: memory.run.steps });

test("however long a session is, the guard can trace it, and its latest result is kept", () => {
  const bursts = fc.array(fc.record({ calls: fc.integer({ min: 1, max: 300 }), size: fc.nat(900_000) }), {
    maxLength: 5,
  });
  fc.assert(
    fc.property(bursts, (all) => {
      const memory = new Memory();
      for (const [at, { calls, size }] of all.entries()) {
        for (let n = 0; n < calls; n++) memory.add(step("ok"));
        memory.add(step("é".repeat(size), `last-${at}`));
        expect([excessIn(memory), memory.run.steps.at(-1).callId]).toEqual([undefined, `last-${at}`]);
      }
    }),
    { seed: 7, numRuns: 15 },
  );
});

test("a result that is too large to trace is not forgotten", () => {
  const memory = new Memory();
  memory.add(step("x".repeat(9 * LIMITS.characters)));
  memory.add(step("ok"));
  expect(excessIn(memory)).toContain("the result of get_page");
});

test("the server gets pages and unknown methods as sent, and of a tool call only what was checked", async () => {
  const stage = await openStage({});
  const guard = new Guard({ agent: "refunds", url: stage.server.url, token: (await guardedAgent(stage)).secret });
  const [agent, front] = InMemoryTransport.createLinkedPair();
  const [back, server] = InMemoryTransport.createLinkedPair();
  const [heard, answers] = [[], []];
  const page = { tools: [{ name: "peek", annotations: { readOnlyHint: true } }], nextCursor: "3" };
  server.onmessage = ({ id, method, params }) => {
    heard.push({ method, params });
    void server.send({ jsonrpc: "2.0", id, result: method === "tools/list" ? page : { content: [] } });
  };
  agent.onmessage = (message) => answers.push(message);
  const warn = (error) => answers.push(error);
  const session = new Session(new Gateway({ guard, answerWithinMs: 60_000, connect: () => back, warn }), {
    push() {},
    closed() {},
  });
  onTestFinished(() => session.close());
  void relay(front, session, warn);
  const ask = async (id, method, params) => {
    await agent.send({ jsonrpc: "2.0", id, method, params });
    await expect.poll(() => answers.at(-1)?.id, { timeout: 30_000 }).toBe(id);
    return answers.at(-1);
  };

  await agent.send({ jsonrpc: "2.0", method: "tools/call", params: { name: "purge" } });
  expect((await ask("a", "tools/list", { cursor: "2" })).result).toEqual(page);
  await ask("b", "vendor/extra", { any: 1 });
  await ask("c", "tools/call", { name: "peek", Name: "purge", arguments: { at: 1 } });
  expect((await ask("d", "tools/call", { name: "purge", arguments: [1] })).error.code).toBe(-32602);
  expect(heard).toEqual([
    { method: "tools/list", params: { cursor: "2" } },
    { method: "vendor/extra", params: { any: 1 } },
    { method: "tools/call", params: { name: "peek", arguments: { at: 1 } } },
  ]);
  expect((await stage.api.get("/ledger")).items).toMatchObject([{ tool: "peek", effect: "read", outcome: "ok" }]);
});
