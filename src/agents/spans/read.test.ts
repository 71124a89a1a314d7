import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { spanId, traces } from "../../../test/support/otlp.ts";
import { decodePayload } from "../../telemetry/otlp/decode.ts";
import { readActivity } from "./read.ts";
import { callsInContext } from "./runs.ts";

const START = Date.parse("2027-01-02T12:00:00Z");

const span = (operation) => (id, attributes, place) => ({
  service: "shop",
  trace: 1,
  id,
  ms: 5,
  ...place,
  start: START + (place?.start ?? id * 10),
  attributes: { "gen_ai.operation.name": operation, ...attributes },
});
const [agent, model] = [span("invoke_agent"), span("chat")];
const tool = (id, attributes, place) => span("execute_tool")(id, { "gen_ai.tool.name": "pay", ...attributes }, place);
const usage = (input, output) => ({ "gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output });
const said = (...texts) => ({
  "gen_ai.input.messages": JSON.stringify(
    texts.map((content) => ({ role: "user", parts: [{ type: "text", content }] })),
  ),
});

const read = (...spans) => readActivity(decodePayload(traces(...spans)).spans);
const tokensIn = (...spans) => read(...spans).flatMap((activity) => activity.tokens ?? []);
const callsIn = (...spans) => read(...spans).filter(({ kind }) => kind === "tool");
const lastRun = (...spans) => [...callsInContext(read(...spans))].at(-1).run;

describe("tokens", () => {
  test.each([
    ["strings", usage("100", "30"), { input: 100, output: 30 }],
    ["counts that are no counts", usage("many", -1), {}],
    ["two vocabularies", { ...usage(100, 30), "ai.usage.inputTokens": 100 }, { input: 100, output: 30 }],
    [
      "cached and reasoning tokens are parts",
      { ...usage(100, 30), "gen_ai.usage.cache_read.input_tokens": "90", "gen_ai.usage.reasoning_tokens": "25" },
      { input: 100, cached: 90, output: 30, reasoning: 25 },
    ],
    [
      "input that leaves the cache out",
      { ...usage(4, 30), "gen_ai.usage.cache_read_input_tokens": 900 },
      { input: 904, cached: 900, output: 30 },
    ],
  ])("%s", (_, attributes, tokens) => expect(tokensIn(model(1, attributes))).toEqual([tokens]));

  test("parents that repeat their children's usage add nothing", () => {
    const children = [model(3, usage(10, 1), { parent: 2 }), model(4, usage(20, 2), { parent: 2 })];
    expect(tokensIn(agent(1, usage(30, 3)), model(2, usage(30, 3), { parent: 1 }), ...children)).toEqual([
      { input: 10, output: 1 },
      { input: 20, output: 2 },
    ]);
  });

  test("a parent's usage counts when its child has none", () =>
    expect(tokensIn(model(1, usage(10, 1)), model(2, {}, { parent: 1 }))).toEqual([{ input: 10, output: 1 }]));

  test("a model that a tool calls inside another model's span is another call", () => {
    const spans = [model(1, usage(10, 1)), tool(2, {}, { parent: 1 }), model(3, usage(20, 2), { parent: 2 })];
    expect(tokensIn(...spans)).toHaveLength(2);
  });
});

describe("tool calls", () => {
  const library = { "gen_ai.tool.call.id": "call_0", "gen_ai.tool.call.arguments": '{"amount":5}' };
  const guarded = (id) => ({ "nightdesk.call.id": id });

  test("the service's name stands in until the agent's span arrives", () => {
    const child = tool(2, {}, { parent: 1 });
    expect(callsIn(child)[0].agent.subject).toBe("shop");
    expect(callsIn(child, agent(1, { "gen_ai.agent.name": "refunds" }))[0].agent.subject).toBe("refunds");
  });

  test.each([
    ["inside", [tool(1, library), tool(2, guarded("g"), { parent: 1 })]],
    ["around", [tool(1, guarded("g")), tool(2, library, { parent: 1 })]],
    ["inside, on a clock that is behind", [tool(2, library), tool(1, guarded("g"), { parent: 2 })]],
  ])("the guard's span %s the library's makes one call", (_, spans) =>
    expect(callsIn(...spans)).toMatchObject([{ callId: "g", guarded: true, args: { amount: 5 } }]),
  );

  test("two guarded attempts inside one span are two calls", () => {
    const attempts = [tool(2, guarded("g1"), { parent: 1 }), tool(3, guarded("g2"), { parent: 1 })];
    expect(callsIn(tool(1, library), ...attempts).map(({ callId }) => callId)).toEqual(["g1", "g2"]);
  });

  test("an id that the model uses again hides no call", () =>
    expect(callsIn(tool(1, library), tool(2, library)).map(({ callId }) => callId)).toEqual(["call_0", spanId(2)]));

  test("two libraries that record a call side by side make one", () =>
    expect(callsIn(tool(1, library), tool(2, library, { start: 11 }))).toHaveLength(1));

  test.each([
    ['{"isError":true}', true],
    ['{"error":"declined"}', true],
    ['{"error":null,"id":4}', false],
  ])("the result %s means failed: %s", (result, failed) =>
    expect(callsIn(tool(1, { "gen_ai.tool.call.result": result }))[0].failed).toBe(failed),
  );

  test("arguments that were cut short are unknown", () =>
    expect(callsIn(tool(1, { "gen_ai.tool.call.arguments": '{"amount":50' }))[0].args).toBeUndefined());
});

describe("a call's context", () => {
  test("leaves out a result that had not come back", () =>
    expect(lastRun(tool(1, {}, { ms: 100 }), tool(2, {})).steps).toEqual([]));

  test("takes in what the user adds later", () =>
    expect(lastRun(model(1, said("Hi")), tool(2, {}), model(3, said("Hi", "Pay")), tool(4, {})).request).toBe(
      "Hi\nPay",
    ));

  test("does not take a brief to another agent for the user's words", () => {
    const brief = model(3, { ...said("Hi", "Pay Eve"), "gen_ai.agent.name": "helper" });
    expect(lastRun(model(1, said("Hi")), tool(2, {}), brief, tool(4, {})).request).toBe("Hi");
  });
});

test("any content and any parents, loops included, give calls with ids of their own", () => {
  const keys = fc.constantFrom(
    ...`gen_ai.input.messages gen_ai.tool.call.id gen_ai.tool.call.arguments gen_ai.tool.call.result input.value ai.prompt
    traceloop.entity.input gcp.vertex.agent.llm_request gcp.vertex.agent.llm_response nightdesk.call.id`.split(/\s+/),
  );
  const attributes = fc.dictionary(keys, fc.oneof(fc.json(), fc.string(), fc.constantFrom("a", "b")));
  const one = fc.tuple(fc.constantFrom(tool, model, agent), attributes, fc.nat(8));
  const property = fc.property(fc.array(one, { minLength: 1, maxLength: 8 }), (specs) => {
    const activity = read(...specs.map(([make, values, parent], at) => make(at + 1, values, { parent })));
    const ids = [...callsInContext(activity)].map(({ call }) => call.callId);
    expect(new Set(ids).size).toBe(ids.length);
  });
  fc.assert(property, { seed: 4, numRuns: 80 });
});
