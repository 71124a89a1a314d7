import { describe, expect, test } from "vitest";
import { z } from "zod";
import { MODEL_KEY, type Script, startModelServer, VENDORS, type Vendor } from "../../../test/support/model-servers.ts";
import { parseConfig } from "../../config/load.ts";
import { MINUTE } from "../../core/time.ts";
import type { ModelCall } from "./call.ts";
import { fitTo } from "./fit.ts";
import { openModels } from "./models.ts";

const answer = z.object({ verdict: z.enum(["up", "down"]) });
const UP = { calls: [["submit", { verdict: "up" }]] };

async function setUp(vendor: Vendor, script: Script, settings = {}, variables = {}) {
  const server = await startModelServer(vendor, script);
  const time = { now: Date.parse("2027-03-01T12:00:00Z") };
  const config = { ...parseConfig(JSON.stringify(settings), "nightdesk.yaml", {}), secrets: ["a-configured-secret"] };
  const models = await openModels({
    environment: { ...server.environment, ...variables },
    config,
    clock: () => time.now,
  });
  const calls: (ModelCall & { owner: string })[] = [];
  const ask = ({ owner = "one", run = async () => ({ fine: true }), ...more } = {}) =>
    models.ask({
      purpose: "test",
      instructions: "Say whether it is up.",
      prompt: { Question: "Is it up?" },
      tools: [{ name: "look", description: "Looks.", parameters: { type: "object", properties: {} }, run }],
      answer,
      account: {
        owner,
        spent: async () => ({ owner: calls.filter((call) => call.owner === owner), today: [...calls] }),
        record: async (call) => calls.push({ ...call, owner }),
      },
      ...more,
    });
  return { server, models, calls, ask, time };
}

function inTurn(...moves): Script {
  return () => (moves.length > 1 ? moves.shift() : moves[0]);
}

describe.each(VENDORS)("%s", (vendor) => {
  test("runs tools until it answers, and each call is priced as the version that replied", async () => {
    const twice = {
      calls: [
        ["look", { at: 1 }],
        ["look", { at: 2 }],
      ],
    };
    const { server, calls, ask } = await setUp(vendor, inTurn(twice, { calls: [["delete", {}]] }, UP));
    expect(await ask()).toEqual({ answer: { verdict: "up" }, model: "gemini-3.8-flash" });
    expect(server.heard.at(-1).results.map(({ result }) => result)).toEqual([
      { fine: true },
      { fine: true },
      { error: "There is no such tool." },
    ]);
    expect(calls).toHaveLength(3);
    expect(calls[0]).toMatchObject({
      requestedModel: "gemini-3.7-flash",
      model: "gemini-3.8-flash",
      inputTokens: 1000,
      cachedTokens: 400,
      outputTokens: 100,
      estimated: false,
    });
    expect(calls[0].costUsd).toBeCloseTo((600 * 1.5 + 400 * 0.15 + 100 * 7.5) / 1e6, 10);
  });

  test("gets one retry for an invalid answer, with the errors", async () => {
    const invalid = { calls: [["submit", { verdict: "sideways" }]] };
    const { server, ask } = await setUp(
      vendor,
      inTurn(invalid, { text: '<think>{</think>```json\n{"verdict": "down"}\n```' }, { text: "It is up." }),
    );
    expect((await ask()).answer).toEqual({ verdict: "down" });
    expect(server.heard[1].prompt).toMatch(/invalid: verdict: .*"up"/);
    await expect(ask()).rejects.toThrow("invalid twice (it was not a JSON object)");
    expect(server.heard).toHaveLength(4);
  });

  test("retries a 429, and names every other failure", async () => {
    const busy = { status: 429, message: "Quota exceeded" };
    const { server, calls, ask } = await setUp(vendor, inTurn(busy, UP));
    expect((await ask()).answer.verdict).toBe("up");
    for (const [move, reason] of [
      [busy, "HTTP 429, Quota exceeded"],
      [{ text: "", finish: "blocked" }, "the reply was blocked"],
      [{ text: '{"verd', finish: "cut" }, "the reply was cut short"],
      [{ status: 400, message: `Bad key ${MODEL_KEY}` }, "HTTP 400, Bad key [redacted]"],
      [{ text: '{"verd', finish: "continuation" }, "the reply was cut short"],
    ]) {
      server.script = () => move;
      await expect(ask()).rejects.toThrow(reason);
      expect(calls.at(-1).failure).toContain(reason);
    }
    expect(server.heard).toHaveLength(2 + 3 + 4);
    expect(calls.slice(1, 4).map(({ outputTokens }) => outputTokens)).toEqual([0, 100, 100]);
  });

  test("is sent no secret and no personal data, in any field, while ids and numbers come through", async () => {
    const hidden = ["a-configured-secret", MODEL_KEY, "ada@customer.example", "4111111111111111", "hunter2", "987654"];
    const kept = ["ev-0123456789ab", "4bf92f3577b34da6a3ce929d0e0e4736", "1803902400000", "342.5"];
    const payload = { text: hidden.slice(0, 4).join(" "), [hidden[2]]: { password: "hunter2", api_key: 987654 }, kept };
    const runs = [async () => payload, () => Promise.reject(new Error(`refused ${hidden[0]}`))];
    const look = { calls: [["look", { note: "token=its-own-words" }]] };
    const { server, ask } = await setUp(vendor, inTurn(look, look, UP));
    await ask({ prompt: { Data: payload }, run: () => runs.shift()() });
    const { raw, results } = server.heard.at(-1);
    expect(hidden.filter((text) => raw.includes(text))).toEqual([]);
    expect(results.map(({ result }) => result.kept ?? result.error)).toEqual([kept, "refused [redacted]"]);
  });
});

describe("bounds", () => {
  const LOOK = { calls: [["look", {}]] };

  test("a model that never stops reading is made to answer", async () => {
    const { server, ask } = await setUp("google", ({ tools }) =>
      tools.length > 0 ? LOOK : { text: '{"verdict":"up"}' },
    );
    expect((await ask()).answer.verdict).toBe("up");
    expect(server.heard).toHaveLength(9);
  });

  test.each([
    [{ steps: 2 }, "2 steps", 2],
    [{ tokens: 4000 }, "4,000 tokens", 3],
    [{ dollars: 0.011 }, "$0.011", 2],
  ])("no call is made that could pass %o", async (caps, name, made) => {
    for (const [key, period] of [
      ["perIncident", "incident"],
      ["perDay", "day"],
    ]) {
      const { server, ask } = await setUp("openai", () => LOOK, { model: { maxOutputTokens: 1000, [key]: caps } });
      await expect(ask()).rejects.toThrow(`the cap of ${name} for one ${period}`);
      expect(server.heard).toHaveLength(made);
      await expect(ask({ owner: "another" })).rejects.toThrow(name);
      expect(server.heard).toHaveLength(period === "day" ? made : 2 * made);
    }
  });

  test("calls side by side cannot pass the day's cap together", async () => {
    const { server, ask } = await setUp("openai", () => UP, { model: { perDay: { steps: 3 } } });
    await Promise.allSettled([..."abcdefgh"].map((owner) => ask({ owner })));
    expect(server.heard).toHaveLength(3);
  });

  test("a call that hangs ends at the time cap, and counts as its worst case", async () => {
    const { calls, ask } = await setUp("google", () => "hang", { model: { perIncident: { time: "200ms" } } });
    await expect(ask()).rejects.toThrow("no reply within 200 ms");
    expect(calls[0]).toMatchObject({ estimated: true, outputTokens: 8192 });
  });

  test("closing ends a question whose tool hangs", async () => {
    const { models, ask } = await setUp("openai", () => LOOK);
    const run = () => new Promise(() => models.close());
    await expect(ask({ run })).rejects.toThrow("shutting down");
  });

  test("a dead model is left alone, and tried again later", async () => {
    const { server, models, ask, time } = await setUp("google", () => ({ status: 403, message: "Billing is off" }));
    expect(models.states()).toMatchObject([{ role: "model", status: "untried" }]);
    for (const _ of [1, 2, 3]) await expect(ask()).rejects.toThrow("HTTP 403");
    await expect(ask()).rejects.toThrow(/left alone.*Billing is off/);
    expect(server.heard).toHaveLength(3);
    expect(models.states()).toMatchObject([{ status: "failing", problem: expect.stringContaining("Billing is off") }]);
    server.script = () => UP;
    time.now += 5 * MINUTE;
    expect((await ask()).answer.verdict).toBe("up");
    expect(models.states()).toMatchObject([{ status: "ok" }]);
  });

  test("an unknown model is unpriced until the operator prices it", async () => {
    const local = { NIGHTDESK_MODEL: "openai/our-own" };
    const unpriced = await setUp("openai", () => UP, {}, local);
    const priced = await setUp("openai", () => UP, { prices: [{ model: "our-own", input: "1", output: "10" }] }, local);
    await Promise.all([unpriced.ask(), priced.ask()]);
    expect([unpriced.calls[0].costUsd, priced.calls[0].costUsd]).toEqual([undefined, 0.002]);
  });

  test("an 11 MB result is cut, and says so", async () => {
    const { server, ask } = await setUp("openai", inTurn(LOOK, UP));
    await ask({ run: async () => ({ evidence: "ev-1", output: "a line of log\n".repeat(800_000) }) });
    expect(server.heard[1].raw.length).toBeLessThan(10_000);
    expect(server.heard[1].results[0].result).toEqual({
      evidence: "ev-1",
      output: expect.stringMatching(/\[cut: [\d,]+ more characters\]$/),
    });
    expect(fitTo({ items: Array(5000).fill({ n: 1 }) }, 1000).items.at(-1)).toMatch(/^\[cut: \d+ more\]$/);
  });
});

test.each([
  [{ NIGHTDESK_MODEL: "gemini-3.8-flash" }, "Write google/ID"],
  [{ NIGHTDESK_MODEL: "google/gemini-3.8-flash" }, "needs GEMINI_API_KEY"],
  [{ NIGHTDESK_MODEL: "vertex/gemini-3.8-flash" }, "needs GOOGLE_CLOUD_PROJECT"],
  [{ NIGHTDESK_MODEL: "openai/qwen" }, "needs OPENAI_BASE_URL"],
])("%o is refused with what to set", async (environment, message) => {
  await expect(openModels({ environment, config: parseConfig("", "", {}), clock: Date.now })).rejects.toThrow(message);
});
