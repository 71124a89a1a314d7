import { expect, test } from "vitest";
import { guardedAgent } from "../../../test/support/agents.ts";
import { traces } from "../../../test/support/otlp.ts";
import { openStage } from "../../../test/support/stage.ts";
import { toInstant } from "../../core/time.ts";
import { correlate } from "../../detect/correlate.ts";

const ref = (subject: string) => ({ subject, environment: "", namespace: "" });
const signal = (subject: string, what: string, minute: number) => ({
  ...{ ...ref(subject), key: subject, severity: "high", onsetAt: toInstant(minute * 60_000), summary: "" },
  ...(what.includes("-") ? { kind: "behaviour", conduct: { failure: what } } : { kind: what }),
});
const edges = ["a", "b"].map((agent) => ({ caller: ref(agent), callee: ref("pay"), calls: 1, errors: 0 }));

test.each([
  [
    "a slow service and the agents that it makes loop",
    [
      ["pay", "latency", 0],
      ["a", "stuck-loop", 1],
      ["b", "stuck-loop", 1],
    ],
    1,
  ],
  [
    "a rogue agent and the service that it strains",
    [
      ["a", "outsized-amount", 0],
      ["pay", "latency", 1],
    ],
    1,
  ],
  [
    "two rogue agents that strain one service",
    [
      ["a", "outsized-amount", 0],
      ["b", "one-beneficiary", 0],
      ["pay", "latency", 1],
    ],
    2,
  ],
  [
    "two looping agents whose service is only busier",
    [
      ["a", "stuck-loop", 0],
      ["b", "stuck-loop", 0],
      ["pay", "traffic", 0],
    ],
    2,
  ],
  [
    "a fraud and a service that starts to fail just then",
    [
      ["a", "outsized-amount", 0],
      ["pay", "errors", 0],
    ],
    2,
  ],
  [
    "a fraud during an older outage",
    [
      ["pay", "errors", 0],
      ["a", "outsized-amount", 8],
    ],
    2,
  ],
])("%s: %j makes %i incidents", (_, raised, count) => {
  expect(correlate({ fresh: raised.map((one) => signal(...one)), open: [], edges })).toHaveLength(count);
});

test("the guard holds the first outsized refund after a restart, and repeats open one diagnosed incident", async () => {
  const stage = await openStage({});
  const agent = await guardedAgent(stage);
  const refund = (order: number, amount: number) => agent.ask("issue_refund", { order_id: `o${order}`, amount });
  await Promise.all(Array.from({ length: 60 }, async (_, order) => agent.report(await refund(order, 10 + order))));
  await stage.pass(1000);
  await stage.restart();

  expect(await refund(100, 75)).toMatchObject({ decision: "allow" });
  for (const order of [101, 102, 103]) {
    expect(await refund(order, 20 * order)).toMatchObject({ decision: "hold", reasons: [{ check: "learned" }] });
  }
  await stage.pass(1000);
  const incident = await stage.incident();
  expect(incident).toMatchObject({
    subject: "refunds",
    severity: "critical",
    diagnosis: { faultClass: "outsized-amount" },
  });
  expect(incident.diagnosis.summary).toContain("amount 2,060");
  expect(JSON.stringify(incident.diagnosis.selfCheck)).not.toContain('"passed":false');
  expect(await refund(104, 20)).toMatchObject({ decision: "deny", reasons: [{ check: "pause" }] });
  expect((await stage.api.get("/subjects")).items).toMatchObject([{ name: "refunds", health: "failing" }]);
});

test("a model's provider that an agent stops calling has no outage", async () => {
  let [trace, isQuiet] = [0, false];
  const traffic = (from: number) =>
    traces(
      ...Array.from({ length: 20 }, (_, index) => {
        const common = { service: "helper", trace: ++trace, id: 1, start: from + index * 1000, ms: 400 };
        return index % 2 === 0
          ? { ...common, service: "web" }
          : { ...common, kind: "client", name: "chat gpt", peer: "provider.example" };
      }).filter((_, index) => index % 2 === 0 || !isQuiet),
    );
  const stage = await openStage({}, [{ traffic }]);
  await stage.pass(40 * 60_000);
  expect((await stage.api.get("/subjects")).items.map(({ name }) => name)).toContain("provider.example");
  isQuiet = true;
  await stage.pass(10 * 60_000, 5 * 60_000);
  expect(await stage.incidents()).toEqual([]);
});
