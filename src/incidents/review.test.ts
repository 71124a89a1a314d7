import { expect, test } from "vitest";
import { nightdesk } from "../../test/support/cli.ts";
import { carefulModel, ONSET, PRIVATE, recordOutage } from "../../test/support/inquiry.ts";
import { type Script, startModelServer } from "../../test/support/model-servers.ts";
import { BAD, GOOD, startPayments } from "../../test/support/payments.ts";
import { openStage } from "../../test/support/stage.ts";
import { MINUTE, toInstant } from "../core/time.ts";

const RIVALS = ["payments-web"];

/** A healthy system, with two fixes that suit a bad release and a model to test diagnoses. */
async function desk(script: Script, model = {}) {
  const payments = await startPayments();
  const server = await startModelServer("google", script);
  const { probes, actions } = payments.declared();
  const settings = { probes, actions: [...actions, { ...actions[0], name: "other-way-back" }], model };
  const environment = { ...server.environment, NIGHTDESK_STRONG_MODEL: "google/gemini-4-argon" };
  const stage = await openStage(settings, [payments], environment);
  await stage.pass(10 * MINUTE);
  const timeline = async (id: string) => (await stage.api.get(`/incidents/${id}/events`)).items;
  return { payments, server, stage, timeline };
}

test("a model tests the diagnosis once, is corrected by a stronger one, and picks among the fixes", async () => {
  const script = carefulModel(RIVALS, ({ model }) =>
    model === "gemini-4-argon" ? { action: "other-way-back" } : { summary: "payments lost 777 orders." },
  );
  const { payments, server, stage, timeline } = await desk(script);
  payments.release(BAD);
  await stage.pass(2 * MINUTE, MINUTE);
  expect(server.heard.map(({ model }) => model.slice(7))).toEqual(["3.7-flash", "3.7-flash", "4-argon", "4-argon"]);
  expect(server.heard[2].prompt).toContain("The summary gives 777");

  await stage.pass(12 * MINUTE, 3 * MINUTE);
  const { id, diagnosis, approvals } = await stage.incident();
  expect(server.heard).toHaveLength(4);
  expect(diagnosis).toMatchObject({ selfCheck: { verdict: "pass" }, review: { outcome: "confirmed", attempts: 2 } });
  expect(approvals.map(({ status, request }) => [request.proposal.action, status])).toEqual([
    ["roll-back-payments", "withdrawn"],
    ["other-way-back", "pending"],
  ]);
  for (const cited of diagnosis.review.claims.flatMap(({ evidence }) => evidence)) {
    expect((await stage.api.get(`/evidence/${cited}`)).outcome.kind).toBe("found");
  }

  const events = await timeline(id);
  const first = (type: string) => events.findIndex((event) => event.type === type);
  expect(first("approval.requested")).toBeLessThan(first("model.called"));
  const verdicts = events.filter(({ type }) => type === "self-check.finished");
  expect(verdicts.map(({ attempt, check }) => [attempt, check.verdict, check.toolCount])).toEqual([
    [1, "fail", 3],
    [2, "pass", 3],
  ]);
  const postmortem = await stage.api.text(`/incidents/${id}/postmortem`);
  expect(postmortem).toMatch(/Self-check passed[\s\S]*gemini-4-argon agrees/);
  expect(JSON.stringify(events) + postmortem).not.toContain("777 orders");
});

test("an approval never waits for a model that hangs, and the day's cap survives a restart", async () => {
  const { payments, server, stage, timeline } = await desk(() => "hang", { perDay: { steps: 1 } });
  payments.release(BAD);
  const passing = stage.pass(2 * MINUTE);
  await expect.poll(() => server.heard.length, { timeout: 40_000 }).toBe(1);
  const { id, approvals, diagnosis } = await stage.incident();
  expect(diagnosis.suspects[0].subject).toBe("payments");
  await stage.decide(approvals[0], "approve");
  await passing;
  expect(payments.version).toBe(GOOD);
  expect((await timeline(id)).find(({ type }) => type === "model.called").text).toContain("the incident moved on");

  await stage.pass(8 * MINUTE, 4 * MINUTE);
  await stage.restart();
  server.script = carefulModel(RIVALS, () => ({}), [["incidents", { subject: "payments" }]]);
  await stage.pass(30 * MINUTE);
  payments.release(BAD);
  await stage.pass(2 * MINUTE);
  const second = (await stage.incidents()).at(-1);
  expect(second.diagnosis.review).toMatchObject({
    outcome: "unavailable",
    reason: expect.stringContaining("1 step for one day"),
  });
  expect(second.phase).toBe("awaiting-approval");
  expect(server.heard).toHaveLength(1);

  const past = await stage.api.post("/reads/incidents", { subject: "payments" });
  expect(past.result.items).toMatchObject([
    { id, fixes: [{ title: "Roll payments back to 1.0.0", result: "recovered" }] },
  ]);
});

const recording = recordOutage();

test("`diagnose` shows the computed answer, then the model's, and a dead model costs nothing but the reason", async () => {
  const server = await startModelServer(
    "openai",
    carefulModel(["web", "bank"], () => ({}), [["logs", {}]]),
  );
  const args = ["diagnose", recording, "--at", toInstant(ONSET)];
  const { stdout } = await nightdesk(args, server.environment);
  expect(stdout).toMatch(/^The cause is payments[\s\S]*Self-check passed[\s\S]*gemini-3.8-flash agrees/);
  expect(server.heard[1].raw).toContain("[email] paid with [card]");
  expect(PRIVATE.filter((text) => server.heard.some(({ raw }) => raw.includes(text)))).toEqual([]);

  server.script = () => ({ status: 503, message: "Overloaded" });
  const fallback = await nightdesk([...args, "--json"], server.environment);
  expect(fallback.code).toBe(0);
  const { suspects, review } = JSON.parse(fallback.stdout);
  expect([suspects[0].subject, review.outcome, review.reason]).toEqual([
    "payments",
    "unavailable",
    "HTTP 503, Overloaded",
  ]);
});
