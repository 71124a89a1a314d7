import { expect, test, vi } from "vitest";
import { guardedAgent } from "../../test/support/agents.ts";
import { apiAt } from "../../test/support/api.ts";
import { listen } from "../../test/support/loopback.ts";
import { traces } from "../../test/support/otlp.ts";
import { BAD, GOOD, startPayments } from "../../test/support/payments.ts";
import { startSlack } from "../../test/support/slack.ts";
import { BUCKET, openStage } from "../../test/support/stage.ts";
import { maybeSame } from "../access/person.ts";
import { parseConfig } from "../config/load.ts";
import { MINUTE } from "../core/time.ts";

const HOLD_ALL = [{ name: "all", when: "true", decision: "hold" }];

async function approver(stage, name: string, more = {}) {
  const { secret } = await stage.api.post("/tokens", { name, role: "approver", person: name, ...more });
  const api = () => apiAt(stage.server.url, secret);
  const decide =
    (verb: string) =>
    ({ id, digest }, body = {}) =>
      api().post(`/approvals/${id}/${verb}`, { digest, ...body });
  return { api, approve: decide("approve"), reject: decide("reject") };
}

const pending = async (stage) => (await stage.api.get("/approvals?status=pending")).items;

test("a fix runs once two people of its team approve, however many ways one of them tries", async () => {
  const [slack, payments] = [await startSlack(), await startPayments()];
  const users = { U0LEAD: "Lead@example.com", U0DEPUTY: "deputy@example.com", U0WEB: "web@example.com" };
  const teams = [{ name: "payments", owns: ["payments"], approvers: [users.U0LEAD, users.U0DEPUTY] }];
  const approvals = [{ subject: "pay*", ownerOnly: true }, { people: 2 }];
  const notifications = slack.notifications({ teams }, { users });
  const stage = await openStage({ ...payments.declared(), notifications, approvals }, [payments]);
  const shown = async () => {
    await stage.server.nightdesk.notifier.flush();
    return slack.threads()[0].shown;
  };
  const refusalTo = async (member: string) => {
    await slack.press("Approve", member);
    return (await vi.waitUntil(() => slack.whispers.shift(), 30_000)).shown;
  };
  await stage.pass(20 * BUCKET);
  payments.release(BAD);
  await stage.pass(6 * BUCKET, 2 * BUCKET);
  const [fix] = await pending(stage);
  expect(await shown()).toMatch("Needs two people from the team payments.");

  const outsider = await approver(stage, "outsider", { role: "administrator" });
  for (const decide of [outsider.approve, outsider.reject])
    await expect(decide(fix)).rejects.toThrow(/403.*Only the team payments/);
  expect(await refusalTo("U0WEB")).toMatch("not among the approvers");
  const shared = await approver(stage, "shared", { person: undefined, teams: ["payments"] });
  await expect(shared.approve(fix)).rejects.toThrow(/403.*nobody in particular/);

  const lead = await approver(stage, "lead", { role: "administrator", teams: ["payments"] });
  await expect(lead.approve({ ...fix, digest: "other" })).rejects.toThrow("The digest is not");
  expect(await lead.approve(fix)).toMatchObject({ status: "pending", quorum: { approvedBy: ["lead"] } });
  await stage.restart();
  const spare = await lead.api().post("/tokens", { name: "spare", role: "approver", teams: ["payments"] });
  const [, code] = (await lead.api().post("/sign-in-links")).url.split("#code=");
  for (const token of [spare.secret, (await stage.api.post("/sessions", { code })).token]) {
    const again = apiAt(stage.server.url, token).post(`/approvals/${fix.id}/approve`, { digest: fix.digest });
    await expect(again).rejects.toThrow(/409.*lead has already approved/);
  }
  expect(await refusalTo("U0LEAD")).toMatch("already approved this, as lead");
  expect(await shown()).toMatch("Approved by lead. Needs one more person from the team payments.");
  expect(slack.repliesTo(slack.threads()[0]).at(-1).shown).toMatch("lead gave the first of two approvals");
  expect((await stage.incident()).approvals[0].quorum.approvedBy).toEqual(["lead"]);
  expect(payments.releases).toEqual([]);

  await slack.press("Approve", "U0DEPUTY");
  await stage.settle();
  expect(payments.releases).toMatchObject([{ version: GOOD }]);
  expect(await shown()).toMatch('deputy@example.com approved "Roll payments back to 1.0.0" after lead.');
});

test("a held call needs its two people too, by the rules and the credentials of the moment", async () => {
  const teams = [{ name: "billing", owns: ["refunds"] }, { name: "web" }];
  const settings = (approvals) => ({
    agents: ["refunds", "stray"].map((name) => ({ name, rules: HOLD_ALL })),
    notifications: { teams },
    approvals,
  });
  const stage = await openStage(settings([{ people: 2 }, { subject: "stray", ownerOnly: true }]));
  const [one, two, three] = await Promise.all(
    ["one", "two", "three"].map((name) => approver(stage, name, { teams: [name === "one" ? "web" : "billing"] })),
  );
  const agent = await guardedAgent(stage);
  const hold = async (by = agent) => {
    const verdict = await by.ask("pay", {});
    const approval = await stage.api.get(`/approvals/${verdict.approvalId}`);
    return { ...approval, ruling: async () => (await by.wait(verdict)).decision };
  };

  const raced = await hold();
  const answers = await Promise.allSettled([one, one, one].map((person) => person.approve(raced)));
  expect([answers.filter(({ status }) => status === "fulfilled").length, await raced.ruling()]).toEqual([1, "hold"]);
  const together = await hold();
  await Promise.all([one.approve(together), two.approve(together)]);
  expect(await together.ruling()).toBe("allow");

  const rejected = await hold();
  await one.approve(rejected);
  await one.reject(rejected);
  await expect(two.approve(rejected)).rejects.toThrow("already rejected");
  expect(await rejected.ruling()).toBe("deny");

  const unowned = await hold(await guardedAgent(stage, "stray"));
  await expect(two.approve(unowned)).rejects.toThrow("falls to an administrator");

  const stolen = await hold();
  await three.approve(stolen);
  await stage.api.send("DELETE", "/tokens/three");
  expect(await two.approve(stolen)).toMatchObject({ status: "pending", quorum: { approvedBy: ["two"] } });

  await stage.restart(settings([{ people: 2, ownerOnly: true, kinds: ["call"] }]));
  expect(await two.approve(raced)).toMatchObject({ status: "pending", quorum: { approvedBy: ["two"] } });
  await stage.restart(settings([{ people: 2, ownerOnly: true, kinds: ["fix"] }]));
  await two.approve(raced);
  expect(await raced.ruling()).toBe("allow");
});

test("of an agent's calls, none is undone unasked, and only those that both people approved", async ({
  onTestFinished,
}) => {
  const undone: string[] = [];
  const shop = await listen((request, response) => response.end(String(undone.push(request.url))));
  onTestFinished(shop.close);
  const undo = { arguments: { id: "args.id" }, http: { url: `${shop.url}/{id}` } };
  const tools = {
    order: {
      autoUndo: { limit: 1000, currency: "USD" },
      value: "args.units",
      currency: "USD",
      limits: { arguments: { units: { max: 100 } } },
      undo,
    },
  };
  const stage = await openStage({ agents: [{ name: "stock", tools }], approvals: [{ people: 2, kinds: ["undo"] }] });
  const spans = ["a", "b", "c"].map((id, index) => ({
    ...{ service: "stock", trace: index + 1, id: 1, kind: "internal", start: stage.now() + index * 1000, ms: 5 },
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.agent.name": "stock",
      "gen_ai.tool.name": "order",
      "gen_ai.tool.call.arguments": JSON.stringify({ id, units: 200 }),
    },
  }));
  await stage.server.nightdesk.telemetry.ingest({ ...traces(...spans), authenticated: true });
  await stage.server.nightdesk.filler.fill();
  await stage.pass(2 * MINUTE, BUCKET);
  const [asked] = await pending(stage);
  const without = (id) => ({ except: [asked.request.calls.find(({ args }) => args.id === id).id] });

  await (await approver(stage, "one")).approve(asked, without("a"));
  await stage.settle();
  expect(undone).toEqual([]);
  await (await approver(stage, "two")).approve(asked, without("c"));
  await stage.settle();
  expect(undone).toEqual(["/b"]);
});

test("names that may be one person's count as one", () => {
  const same = (one, other, accounts = []) =>
    maybeSame({ name: one, account: accounts[0] }, { name: other, account: accounts[1] });
  expect([
    same("Lead", "ｌead"),
    same("lead", "lead@example.com"),
    same("lead+night@example.com", "LEAD@example.com"),
    same("before@example.com", "after@example.com", ["17", "17"]),
    same("lead@example.com", "lead@example.com", ["17", "18"]),
  ]).not.toContain(false);
  expect([same("lead", "leader"), same("lead@example.com", "lead@example.org")]).not.toContain(true);
});

test("rules that could not hold are refused at start-up", () => {
  const load = (settings) => () => parseConfig(JSON.stringify(settings), "nightdesk.yaml", {});
  expect(load({ approvals: [{ ownerOnly: true }] })).toThrow("no team owns anything");
  expect(load({ approvals: [{ people: 3 }] })).toThrow("expected 1 or 2");
  const target = { subject: "orders", environment: "prod" };
  const actions = [{ name: "restart", target, suits: ["errors"], http: { url: "https://orders.example.com" } }];
  const twoFor = (environment, kinds) => load({ actions, approvals: [{ environment, kinds, people: 2 }] });
  expect(twoFor("production", ["fix", "undo"])).toThrow("would cover no fix, since `actions` has only orders (prod)");
  expect(twoFor("prod*", ["fix", "undo"])).not.toThrow();
  expect(twoFor("production", ["fix", "call"])).not.toThrow();
  const slack = { botToken: "xoxb-1", appToken: "xapp-1", users: { U0LEAD: "The Lead" } };
  const sso = { issuer: "https://id.example.com", clientId: "nightdesk", roles: { approver: "on-call" } };
  const notifications = { slack, default: { slack: "C0ONCALL" }, consoleUrl: "https://nightdesk.example.com" };
  expect(load({ approvals: [{ people: 2 }], sso, notifications })).toThrow("could approve twice");
});
