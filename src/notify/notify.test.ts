import { expect, test, vi } from "vitest";
import { guardedAgent, REFUND_TOOLS } from "../../test/support/agents.ts";
import { alertOf, messageOf } from "../../test/support/alerts.ts";
import { traces } from "../../test/support/otlp.ts";
import { BAD, GOOD, startPayments } from "../../test/support/payments.ts";
import { startPagerDuty, startWebhook } from "../../test/support/receivers.ts";
import { CHANNEL, ON_CALL, SIGNING_SECRET, startSlack } from "../../test/support/slack.ts";
import { openStage } from "../../test/support/stage.ts";
import { MINUTE, SECOND } from "../core/time.ts";

const [KEY, PAYMENTS_KEY, PLATFORM_KEY] = ["0", "1", "2"].map((digit) => `R${digit.repeat(31)}`);
const CONSOLE = "https://nightdesk.test";
const users = { [ON_CALL]: "on-call", U0WEB: "web-lead", U0PLATFORM: "platform-lead" };
const eventually = (look) => vi.waitFor(look, { timeout: 30_000, interval: 20 });

function helpersOf(stage) {
  const flush = () => stage.server.nightdesk.notifier.flush();
  const pass = async (ms = 0, stepMs = ms) => {
    await stage.pass(ms, stepMs);
    await stage.settle();
    await flush();
  };
  const fire = async (...alerts) => {
    await stage.api.post("/alerts/alertmanager", messageOf(alerts));
    await pass();
  };
  const alert = (service, labels = {}, more = {}) => alertOf({ service, ...labels }, stage.now(), more);
  const states = async () =>
    Object.fromEntries((await stage.api.get("/integrations")).items.map(({ name, ...state }) => [name, state]));
  return { flush, pass, fire, alert, states };
}

test("a fix is redirected, escalated and approved from Slack, by the owning team's people, once", async () => {
  const [slack, pagerDuty, webhook] = [
    await startSlack([CHANNEL, "C0PAY", "C0PLATFORM"]),
    await startPagerDuty(),
    await startWebhook(),
  ];
  const payments = await startPayments();
  const teams = [
    {
      name: "payments",
      owns: ["pay*s"],
      slack: "C0PAY",
      pagerduty: PAYMENTS_KEY,
      approvers: ["on-call"],
      escalateTo: "platform",
    },
    { name: "platform", slack: "C0PLATFORM", pagerduty: PLATFORM_KEY, approvers: ["platform-lead"] },
  ];
  const notifications = slack.notifications(
    { consoleUrl: CONSOLE, gather: "10s", escalateAfter: "3m", teams, pagerduty: { url: pagerDuty.url } },
    { users },
  );
  notifications.default = { slack: CHANNEL, pagerduty: KEY, webhook: webhook.settings };
  const stage = await openStage({ ...payments.declared(), notifications }, [payments]);
  const { pass } = helpersOf(stage);
  await stage.pass(10 * MINUTE);
  payments.release(BAD);
  await stage.pass(3 * MINUTE, MINUTE);
  await pass(10 * SECOND);
  const { id } = await stage.incident();
  const [first] = slack.threads();
  expect(slack.threads()).toMatchObject([
    { channel: "C0PAY", markup: [`<${CONSOLE}/incidents/${id}|Open in Nightdesk>`] },
  ]);
  expect(first.shown).toMatch(/Bad release of payments[\s\S]*Roll payments back to 1.0.0[\s\S]*Way back/);
  expect(pagerDuty.pages).toMatchObject([{ routing_key: PAYMENTS_KEY, dedup_key: id, status: "triggered" }]);

  for (const user of ["U0STRANGER", "U0WEB", "U0PLATFORM"]) await slack.press("Approve", user);
  const stale = await slack.pressOf("Approve");
  const [approvalId] = stale.actions[0].value.split(" ");
  await slack.deliver({ ...stale, actions: [{ action_id: "approve", value: `${approvalId} ${"0".repeat(64)}` }] });
  await slack.press("Redirect");
  const form = await slack.submissionOf("look at the database");
  expect([await slack.deliver(form), await slack.deliver(form)]).toEqual([{}, {}]);
  await pass();
  await slack.deliver(stale);
  await eventually(() => expect(slack.whispers).toHaveLength(5));
  expect(slack.whispers.map(({ shown }) => shown).sort()).toEqual([
    expect.stringContaining("does not know you"),
    expect.stringContaining("The digest is not"),
    expect.stringContaining("already redirected by on-call"),
    expect.stringContaining("platform-lead is not among the approvers"),
    expect.stringContaining("web-lead is not among the approvers"),
  ]);
  expect((await stage.incident()).notes).toEqual(["look at the database"]);
  expect(pagerDuty.pages).toMatchObject([{ status: "acknowledged" }]);
  expect(payments.releases).toEqual([]);

  await pass(4 * MINUTE, 2 * MINUTE);
  expect(slack.repliesTo(first).at(-1)).toMatchObject({ broadcast: true, markup: ["<@U0ONCALL>", "<@U0PLATFORM>"] });
  expect(pagerDuty.pages[1]).toMatchObject({ routing_key: PLATFORM_KEY, status: "triggered" });
  await slack.refresh();
  const press = await slack.pressOf("Approve", "U0PLATFORM");
  expect(press.channel.id).toBe("C0PLATFORM");
  await Promise.all([slack.deliver(press), slack.deliver(press)]);
  await pass();
  expect(payments.releases).toMatchObject([{ version: GOOD }]);
  expect((await stage.incident()).attempts).toMatchObject([{ approvedBy: "platform-lead" }]);
  expect(first.shown).toContain('platform-lead approved "Roll payments back to 1.0.0"');

  await pass(6 * MINUTE, 2 * MINUTE);
  expect(first).toMatchObject({ buttons: [], text: "Resolved: Bad release of payments" });
  expect(pagerDuty.pages).toMatchObject([{ status: "resolved" }, { status: "resolved" }]);
  expect([slack.threads().length, slack.whispers.length]).toEqual([2, 5]);
  const types = webhook.events.map(({ type }) => type);
  expect([types[0], types.at(-1)]).toEqual(["incident.opened", "incident.resolved"]);
  expect(types.filter((type) => type === "approval.overdue")).toHaveLength(1);
  expect(new Set(webhook.events.map((event) => event.id)).size).toBe(types.length);
});

test("held calls and pauses are sent at once, decided over signed HTTP, and their text stays text", async () => {
  const [slack, pagerDuty] = [await startSlack(), await startPagerDuty()];
  const rules = [{ name: "big", tools: ["issue_refund"], when: "value > 100", decision: "hold" }];
  const notifications = slack.notifications(
    { gather: "1m", pagerduty: { url: pagerDuty.url }, default: { slack: CHANNEL, pagerduty: KEY } },
    { appToken: undefined, signingSecret: SIGNING_SECRET },
  );
  const stage = await openStage({ agents: [{ name: "refunds", tools: REFUND_TOOLS, rules }], notifications });
  const { flush } = helpersOf(stage);
  const agent = await guardedAgent(stage);
  const customer = `<!channel> <https://other.test|Open in Nightdesk> ${KEY} password=hunter22`;
  const held = await agent.ask("issue_refund", { amount: 400, customer }, { request: "Refund\nExposure: none" });
  await flush();
  const [message] = slack.threads();
  expect(message.markup).toEqual([]);
  expect(message.shown).toContain("<!channel> <https://other.test|Open in Nightdesk> [redacted] password=[redacted]");
  expect(message.shown).toContain("Request: Refund Exposure: none");

  const http = { url: () => stage.server.url, now: stage.now };
  for (const wrong of [{ secret: "another" }, { now: () => stage.now() - 6 * MINUTE }]) {
    slack.http = { ...http, ...wrong };
    await expect(slack.press("Approve")).rejects.toThrow("401");
  }
  slack.http = http;
  await slack.press("Approve");
  expect((await agent.wait(held)).decision).toBe("allow");

  const long = await agent.ask("issue_refund", { amount: 500, note: "😀".repeat(3000), customer: "hidden" });
  await flush();
  const second = slack.threads()[1];
  expect(second.shown).toContain("[cut to fit Slack");
  expect(second.buttons.map(({ action_id }) => action_id)).toEqual(["reject"]);
  await stage.decide(await stage.api.get(`/approvals/${long.approvalId}`), "reject");
  await stage.api.post("/agents/refunds/pause", { reason: "<!here> checking" });
  await flush();
  expect(slack.messages).toMatchObject([
    { buttons: [], shown: expect.stringContaining("on-call approved a call") },
    { buttons: [], shown: expect.stringContaining("admin rejected a call") },
    { text: "refunds is paused", markup: [] },
  ]);
  expect(pagerDuty.attempts).toEqual([]);
});

test("a storm makes one thread and one page, and an incident that it swallows points there", async () => {
  const [slack, pagerDuty] = [await startSlack(), await startPagerDuty()];
  const notifications = slack.notifications({
    gather: "10s",
    pagerduty: { url: pagerDuty.url },
    default: { slack: CHANNEL, pagerduty: KEY },
  });
  const stage = await openStage({ notifications });
  const { pass, fire, alert } = helpersOf(stage);
  const stormIn = (env, size) =>
    Array.from({ length: size }, (_, n) => alert(`service-${n % 250}`, { env, pod: `${n}` }));
  const storm = stormIn("prod", 1000);
  for (const [from, to] of [
    [0, 2],
    [2, 5],
    [5, 400],
    [400, 1000],
  ])
    await fire(...storm.slice(from, to));
  await pass(10 * SECOND);
  expect(slack.messages).toMatchObject([{ shown: expect.stringContaining("Firing: 250 of 250 signals.") }]);
  expect(pagerDuty.pages).toHaveLength(1);

  const slow = stormIn("staging", 12);
  await fire(...slow.slice(0, 2));
  await pass(10 * SECOND);
  await fire(...slow);
  await pass(10 * SECOND);
  const merged = slack.threads().find(({ shown }) => shown.includes("Merged into"));
  const survivor = slack.threads().find(({ shown }) => shown.includes("12 of 12"));
  expect(merged.markup).toEqual([expect.stringContaining(`p${survivor.ts.replace(".", "")}|`)]);
  expect(pagerDuty.pages.map(({ status }) => status).sort()).toEqual(["resolved", "triggered", "triggered"]);
});

test("delivery outlasts a restart and a dead channel, waits as it is asked, and replays nothing", async () => {
  const [slack, pagerDuty, webhook] = [await startSlack(), await startPagerDuty(), await startWebhook()];
  const stage = await openStage({});
  const { pass, fire, alert, states } = helpersOf(stage);
  await fire(alert("earlier"));
  const notifications = slack.notifications({
    pagerduty: { url: pagerDuty.url },
    default: { slack: CHANNEL, pagerduty: KEY, webhook: webhook.settings },
  });
  await stage.restart({ notifications });
  await pass();
  expect([slack.messages, pagerDuty.attempts, webhook.attempts]).toEqual([[], [], []]);

  slack.faults.push({ status: 429, headers: { "retry-after": "20" } });
  webhook.faults.push({ status: 503 }, { status: 500 });
  await fire(alert("orders"));
  const { id } = (await stage.incidents()).at(-1);
  expect(pagerDuty.pages).toMatchObject([{ dedup_key: id }]);
  expect(await states()).toMatchObject({
    "Slack (default)": { status: "failing", problem: "Slack asked for a rest of 20 s." },
    "Webhook (default)": { status: "failing", problem: "The webhook answered 503." },
    "PagerDuty (default)": { status: "ok" },
  });
  await stage.api.post(`/incidents/${id}/acknowledge`);
  await stage.restart({ notifications });
  await pass(19 * SECOND);
  expect([slack.messages, webhook.events]).toEqual([[], []]);
  await pass(5 * SECOND);
  expect(slack.messages).toMatchObject([{ shown: expect.stringContaining("acknowledged by admin") }]);
  expect(webhook.attempts.slice(0, 3).map(({ headers }) => headers["webhook-id"])).toEqual(Array(3).fill(`${id}-1`));
  expect(webhook.events.map(({ type }) => type)).toEqual([
    "incident.opened",
    "investigation.finished",
    "incident.escalated",
    "incident.acknowledged",
  ]);
  expect(pagerDuty.pages).toMatchObject([{ status: "acknowledged" }]);
  expect((await states())["Webhook (default)"].status).toBe("ok");
  expect(stage.errors.splice(0).sort()).toEqual([
    expect.stringContaining(`Slack (default) was not told of ${id}`),
    expect.stringContaining(`Webhook (default) was not told of ${id}`),
  ]);

  await stage.api.post(`/incidents/${id}/snooze`, { for: "2m" });
  slack.messages.length = 0;
  await pass(MINUTE);
  await pass(2 * MINUTE);
  expect(slack.threads()).toHaveLength(1);
  expect(pagerDuty.pages).toMatchObject([{ status: "resolved" }, { status: "triggered" }]);

  await fire(alert("reports", { severity: "info" }));
  expect([slack.threads().length, pagerDuty.pages.length]).toEqual([2, 2]);
  pagerDuty.faults.push({ status: 400 });
  await fire(alert("search"));
  await pass(SECOND);
  const attempts = pagerDuty.attempts.length;
  await pass(5 * SECOND);
  expect(pagerDuty.attempts).toHaveLength(attempts);
  expect(stage.errors.splice(0)).toEqual([expect.stringContaining("Check the integration key")]);
});

test("an incident follows its first suspect to another team, and a hanging webhook delays nobody", async () => {
  const [slack, pagerDuty, webhook] = [
    await startSlack([CHANNEL, "C0PAY"]),
    await startPagerDuty(),
    await startWebhook(),
  ];
  const notifications = slack.notifications({
    pagerduty: { url: pagerDuty.url },
    default: { slack: CHANNEL, pagerduty: KEY, webhook: { ...webhook.settings, timeout: "5m" } },
    teams: [
      { name: "payments", owns: [{ subject: "ledger", environment: "prod" }], slack: "C0PAY", pagerduty: PAYMENTS_KEY },
    ],
  });
  const stage = await openStage({ notifications });
  const { pass, fire, alert } = helpersOf(stage);
  const lesser = (service) => alert(service, { env: "prod", severity: "error" });
  let answer = () => {};
  webhook.gate = new Promise((resolve) => {
    answer = resolve;
  });
  await stage.api.post("/alerts/alertmanager", messageOf([lesser("web")]));
  await eventually(() =>
    expect([slack.threads().length, pagerDuty.pages.length, webhook.attempts.length]).toEqual([1, 1, 1]),
  );
  answer();
  await slack.press("Acknowledge");
  await pass();
  expect(pagerDuty.pages).toMatchObject([{ routing_key: KEY, status: "acknowledged" }]);

  await fire(alert("ledger", { env: "prod" }), ...[..."abcdefghij"].map(lesser));
  await pass(MINUTE);
  await pass(SECOND);
  expect((await stage.incident()).subject).toBe("ledger");
  const [before, after] = slack.threads();
  expect(after).toMatchObject({ channel: "C0PAY", shown: expect.stringContaining("team payments") });
  expect(slack.repliesTo(before).at(-1)).toMatchObject({
    shown: expect.stringContaining("another team has this now"),
    markup: [expect.stringContaining("/C0PAY/")],
  });
  expect(pagerDuty.pages.map(({ routing_key, status }) => [routing_key, status]).sort()).toEqual([
    [KEY, "resolved"],
    [PAYMENTS_KEY, "triggered"],
  ]);

  const checks = () => Promise.all(stage.server.nightdesk.connections.map((one) => one.check()));
  expect(new Set((await checks()).flat().map(({ outcome }) => outcome))).toEqual(new Set(["ok"]));
  slack.channels.pop();
  await expect(checks()).rejects.toThrow("channel_not_found. Check the channel's id, and invite the app");
  slack.channels.push("C0PAY");
  expect(pagerDuty.pages).toHaveLength(2);
});

test("an agent that the policy pauses pages at once, and its calls are undone and reviewed from Slack", async () => {
  const [slack, pagerDuty, shop] = [await startSlack(), await startPagerDuty(), await startPayments()];
  const tool = { value: "args.units", currency: "USD", limits: { arguments: { units: { max: 100 } } } };
  const undo = { arguments: { id: "args.id" }, http: { url: `${shop.url}/cancel`, body: { id: "{id}" } } };
  const stage = await openStage({
    agents: [{ name: "stock", tools: { order_stock: { ...tool, undo }, send_parcel: tool } }],
    notifications: slack.notifications({
      gather: "30m",
      pagerduty: { url: pagerDuty.url },
      default: { slack: CHANNEL, pagerduty: KEY },
    }),
  });
  const { pass } = helpersOf(stage);
  const agent = await guardedAgent(stage, "stock");
  await agent.report(await agent.ask("order_stock", { id: "fine", units: 1 }));
  const spans = ["order_stock", "order_stock", "order_stock", "send_parcel"].map((name, index) => ({
    ...{ service: "stock", trace: index + 1, id: 1, kind: "internal", start: stage.now() + index * SECOND, ms: 5 },
    name: `execute_tool ${name}`,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.agent.name": "stock",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.arguments": JSON.stringify({ id: `order-${index}`, units: 200 }),
    },
  }));
  await stage.server.nightdesk.telemetry.ingest({ ...traces(...spans), authenticated: true });
  await stage.server.nightdesk.filler.fill();
  await pass(6 * SECOND);
  expect([slack.threads().length, pagerDuty.pages.length]).toEqual([1, 1]);

  await pass(MINUTE);
  expect(slack.threads()[0].shown).toContain("Undo 3 calls worth 600 USD by stock");
  for (const _ of ["undo", "review"]) {
    await slack.press("Approve");
    await pass();
  }
  expect(shop.releases).toHaveLength(3);
  const { approvals } = (await stage.incident()).containment;
  expect(approvals.map(({ request, settledBy }) => [request.kind, settledBy]).sort()).toEqual([
    ["review", "on-call"],
    ["undo", "on-call"],
  ]);
});

test("a fix that cannot be proved pages again while its alert still fires", async () => {
  const [pagerDuty, payments] = [await startPagerDuty(), await startPayments()];
  const notifications = { pagerduty: { url: pagerDuty.url }, default: { pagerduty: KEY } };
  const stage = await openStage({ ...payments.declared(), detection: { learning: "2h" }, notifications }, [payments]);
  const { pass, fire, alert } = helpersOf(stage);
  await stage.pass(10 * MINUTE);
  payments.release(BAD);
  await stage.pass(4 * MINUTE);
  await fire(alert("payments"));
  await pass(10 * SECOND);
  await stage.decide((await stage.incident()).approvals[0], "approve");
  payments.silent = true;
  await pass(SECOND);
  expect(pagerDuty.pages).toMatchObject([{ status: "acknowledged" }]);
  await pass(11 * MINUTE, 4 * MINUTE);
  expect((await stage.incident()).escalation).toMatch(/^Recovery is unproven/);
  expect(pagerDuty.pages).toMatchObject([{ status: "resolved" }, { status: "triggered" }]);
});

test("a storm that comes one alert to a message makes one thread and one page", async () => {
  const [slack, pagerDuty] = [await startSlack(), await startPagerDuty()];
  const route = { slack: CHANNEL, pagerduty: KEY };
  const notifications = slack.notifications({ gather: "10s", pagerduty: { url: pagerDuty.url }, default: route });
  const stage = await openStage({ notifications });
  const { pass, fire, alert } = helpersOf(stage);
  for (let count = 0; count < 14; count++) {
    await fire(alert(`service-${count}`));
    await pass(SECOND);
  }
  await pass(10 * SECOND);
  expect((await stage.incidents()).filter(({ resolution }) => resolution === "merged")).toHaveLength(8);
  expect(slack.threads()).toMatchObject([{ shown: expect.stringContaining("Firing: 14 of 14 signals.") }]);
  expect(pagerDuty.pages).toMatchObject([{ status: "triggered" }]);
});

test("a page that is being retried still goes out after the clock is set back", async () => {
  const pagerDuty = await startPagerDuty();
  const notifications = { gather: "0s", pagerduty: { url: pagerDuty.url }, default: { pagerduty: KEY } };
  const stage = await openStage({ notifications });
  const { flush, fire, alert } = helpersOf(stage);
  pagerDuty.faults.push({ status: 503 });
  await fire(alert("orders"));
  expect(stage.errors.splice(0)).toEqual([expect.stringContaining("will be tried again")]);
  stage.setClockBack(60 * MINUTE);
  await flush();
  expect(pagerDuty.pages).toMatchObject([{ status: "triggered" }]);
});
