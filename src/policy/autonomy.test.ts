import { expect, test } from "vitest";
import { BAD, GOOD, startPayments } from "../../test/support/payments.ts";
import { openStage } from "../../test/support/stage.ts";
import { parseConfig } from "../config/load.ts";
import { DAY, HOUR, MINUTE, toInstant } from "../core/time.ts";
import { historyOf } from "../incidents/store.ts";
import { sift } from "../notify/news.ts";
import { authorityOf, autonomySchema } from "./autonomy.ts";
import { objectionTo } from "./objections.ts";

const automatic = (limits = {}) => [{ name: "nights", mode: "automatic", limits }];

async function outage(settings, names = ["payments"], rollback = {}) {
  const services = await Promise.all(names.map((name) => startPayments(name)));
  const declared = services.map((one) => one.declared(rollback));
  const all = { probes: declared.flatMap(({ probes }) => probes), actions: declared.flatMap(({ actions }) => actions) };
  const stage = await openStage({ ...all, ...settings }, services);
  await stage.pass(10 * MINUTE);
  const latest = async () => (await stage.incidents()).at(-1);
  return {
    stage,
    services,
    payments: services[0],
    latest,
    restart: (other) => stage.restart({ ...all, ...other }),
    async breakIt() {
      for (const service of services) service.release(BAD);
      for (const subject of names) await stage.api.post("/changes", { subject, version: BAD, previousVersion: GOOD });
      await stage.pass(3 * MINUTE, MINUTE);
      return latest();
    },
    async told(id) {
      const { incident, events } = await historyOf(stage.server.nightdesk.journal.db, id);
      return sift(incident, events);
    },
  };
}

test("a rule fixes within its limit and says so; past it, a person is asked, and waits out the cool-down", async () => {
  const { stage, payments, breakIt, latest, told } = await outage({
    autonomy: automatic(),
    incidents: { coolDown: "20m", approvalExpiry: "6m" },
  });
  const first = await breakIt();
  expect(payments.releases).toEqual([{ version: GOOD, key: first.approvals[0].id }]);
  expect(await stage.api.get(`/approvals/${first.approvals[0].id}`)).toMatchObject({
    status: "approved",
    settledBy: 'the rule "nights"',
    rule: { name: "nights", terms: "at most 1 fix in 1 d, high confidence, with a way back" },
  });
  const { news, alarm } = await told(first.id);
  expect(news.filter(({ urgent }) => urgent).at(-1).text).toMatch(/^The rule "nights" approved "Roll payments/);
  expect(alarm.answeredAt).toBeUndefined();
  await stage.pass(8 * MINUTE, 2 * MINUTE);
  expect((await latest()).resolution).toBe("recovered");
  expect((await stage.api.get("/autonomy")).items[0]).toMatchObject({
    by: "nights",
    limits: expect.stringMatching(/1 used/),
  });

  const [approval] = (await breakIt()).approvals;
  expect((await stage.api.get(`/approvals/${approval.id}`)).withheld).toMatch(/has run 1 fix within 1 d/);
  await stage.decide(approval, "approve");
  expect((await stage.api.get("/incidents")).items[0].waiting).toMatch(/cooling down/);
  const approveAgain = async () => stage.decide((await latest()).approvals.at(-1), "approve");
  await stage.api.post(`/incidents/${(await latest()).id}/redirect`, { note: "look again" });
  await stage.settle();
  await approveAgain();
  await stage.pass(6 * MINUTE);
  const endings = (await latest()).attempts.map(({ outcome }) => outcome.detail);
  expect(endings).toEqual([expect.stringMatching(/called it off/), expect.stringMatching(/expired/)]);
  await approveAgain();
  expect(payments.releases).toHaveLength(1);
  await stage.pass(4 * MINUTE);
  expect([payments.releases.length, (await latest()).waiting]).toEqual([2, undefined]);
});

test("what a rule approved may not be sent again once two people must approve", async () => {
  const { stage, breakIt, restart } = await outage({ autonomy: automatic() });
  const incident = await breakIt();
  const mayRepeat = () => stage.server.nightdesk.desk.incidents.controlOver(incident).stillAllows(incident.attempts[0]);
  expect(await mayRepeat()).toBe(true);
  await restart({ autonomy: automatic(), approvals: [{ people: 2 }] });
  expect(await mayRepeat()).toBe(false);
});

test("a rule leaves a target in maintenance alone, though its caller's trouble leads to it", async () => {
  const { stage, payments, breakIt } = await outage({ autonomy: automatic() });
  await stage.api.post("/maintenance", { subject: "payments", for: "1h" });
  const { approvals } = await breakIt();
  expect([payments.releases, approvals[0].withheld]).toEqual([[], expect.stringMatching(/maintenance window covers/)]);
});

test("shadow records the call and can run nothing; data with no credential holds a rule back", async () => {
  const { stage, payments, breakIt, latest, restart } = await outage({ autonomy: [{ name: "trial", mode: "shadow" }] });
  const incident = await breakIt();
  expect(incident).toMatchObject({ phase: "escalated", approvals: [], shadowed: { rule: "trial" } });
  const { items } = await stage.api.get(`/incidents/${incident.id}/events`);
  expect(items.findLast(({ type }) => type === "autonomy.shadowed").text).toMatch(/it would have run it unasked/);

  await restart({ autonomy: automatic() });
  async function send(more = {}) {
    const { body } = payments.traffic(stage.now() - 1000, stage.now(), 1);
    const headers = { "content-type": "application/json", ...more };
    expect((await fetch(`${stage.server.url}/v1/traces`, { method: "POST", headers, body })).status).toBe(200);
  }
  const { secret } = await stage.api.post("/tokens", { name: "bot", role: "agent", agent: { name: "bot" } });
  await send({ authorization: `Bearer ${secret}` });
  await stage.pass(2 * MINUTE);
  expect((await latest()).approvals[0].withheld).toMatch(/of payments came with an agent's token/);
  await send();
  await stage.pass(8 * MINUTE);
  const [approval] = (await latest()).approvals;
  expect(approval.withheld).toMatch(/came with no credential/);
  await restart({ autonomy: [{ name: "trial", mode: "shadow" }] });
  await expect(stage.decide(approval, "approve")).rejects.toThrow(/409.*in shadow/);
  expect(payments.releases).toEqual([]);
});

test("what waits is judged by the rule in force, and silence after a fix pages again", async () => {
  const incidents = { coolDown: "20m" };
  const { stage, payments, breakIt, latest, restart, told } = await outage({
    autonomy: automatic({ runs: 5 }),
    incidents,
  });
  await breakIt();
  await stage.pass(8 * MINUTE, 2 * MINUTE);
  expect((await breakIt()).waiting).toMatch(/cooling down/);
  await restart({ incidents: { coolDown: "0s" } });
  const { id, attempts, approvals } = await latest();
  expect(attempts[0].outcome).toEqual({ kind: "refused", detail: expect.stringMatching(/"nights".*removed/) });
  expect(payments.releases).toHaveLength(1);

  await stage.decide(approvals.at(-1), "approve");
  const answered = (await told(id)).alarm;
  payments.silent = true;
  await stage.pass(12 * MINUTE, 4 * MINUTE);
  expect((await latest()).escalation).toMatch(/unproven/);
  expect((await told(id)).alarm).toEqual({ key: expect.not.stringMatching(`^${answered.key}$`) });
});

test("the cap holds an action back, and a freeze stops both it and a second send of the one under way", async () => {
  const { stage, services, breakIt } = await outage({ incidents: { maxSimultaneous: 1 } }, ["payments", "orders"], {
    idempotent: true,
  });
  await breakIt();
  const [first, second] = await stage.incidents();
  const slow = services[first.subject === "payments" ? 0 : 1];
  let drop: () => void;
  slow.onRelease = "lose";
  slow.held = new Promise((resolve) => (drop = resolve));
  const approve = ({ approvals: [{ id, digest }] }) => stage.api.post(`/approvals/${id}/approve`, { digest });
  const now = ({ id }) => stage.api.get(`/incidents/${id}`);
  await approve(first);
  await expect.poll(() => slow.releases.length, { timeout: 20_000 }).toBe(1);
  await approve(second);
  await expect.poll(async () => (await now(second)).waiting, { timeout: 20_000 }).toMatch(/cap of 1 action/);
  await stage.api.post("/freeze", { on: true });
  drop();
  await stage.settle();
  expect([(await now(first)).attempts[0].outcome.kind, (await now(second)).attempts[0].outcome.kind]).toEqual([
    "unknown",
    "refused",
  ]);
  expect(services.flatMap(({ releases }) => releases)).toHaveLength(1);
});

const ORDERS = { subject: "orders", environment: "", namespace: "" };
const sound = { confidence: "high", suspects: [ORDERS], selfCheck: { verdict: "pass" } };
const failedCheck = { verdict: "fail", conditions: [{ passed: false, reason: "Too few tools." }] };

test.each([
  [{}, undefined],
  [{ diagnosis: { confidence: "medium" } }, /medium confidence/],
  [{ diagnosis: { confidence: "medium" }, limits: { confidence: "medium" } }, undefined],
  [{ diagnosis: { confidence: "low" }, limits: { confidence: "medium" } }, /low confidence/],
  [{ diagnosis: { selfCheck: failedCheck } }, /objected. Too few tools/],
  [{ diagnosis: { review: { model: "m", outcome: "revised" } } }, /did not confirm/],
  [{ incident: { investigating: { trigger: "review" } } }, /still testing/],
  [{ incident: { acknowledgedBy: "on-call" } }, /taken this incident up/],
  [{ incident: { attempts: [{ proposal: { title: "Scale" }, outcome: { kind: "done" } }] } }, /did not end/],
  [{ lastFix: { result: "still-failing", incident_id: "inc-0" } }, /inc-0, failed/],
  [{ freeze: { on: true, actor: "on-call" } }, /froze/],
  [{ unvouched: { anonymous: DAY - HOUR } }, /no credential/],
  [{ unvouched: { anonymous: DAY - 3 * HOUR } }, undefined],
  [{ unvouched: { byAgents: DAY }, incident: { signals: [ORDERS] } }, undefined],
  [{ unvouched: { byAgents: DAY }, incident: { signals: [{ ...ORDERS, subject: "web" }] } }, /Only its callers/],
  [{ people: 2 }, /Two people/],
  [{ restoredAt: toInstant(DAY + HOUR) }, /may have run already/],
  [{ restoredAt: toInstant(DAY - HOUR) }, undefined],
  [{ proposal: { undo: null } }, /no way back/],
  [{ proposal: { purpose: "undo" } }, /Only a person/],
  [{ limits: { when: "args.replicas <= 8" } }, undefined],
  [{ limits: { when: "args.replicas < 8" } }, /does not hold/],
  [{ limits: { when: "args.typo < 9" } }, /could not be judged/],
])("a rule's objection to %j", ({ limits, diagnosis, incident, proposal, ...rest }, expected) => {
  const objection = objectionTo({
    rule: autonomySchema.parse(automatic(limits))[0],
    approvalId: "apr-1",
    proposal: { ...ORDERS, purpose: "fix", arguments: { replicas: 8 }, undo: {}, ...proposal },
    incident: {
      ...{ signals: [], notes: [], approvals: [], attempts: [], steering: { doubted: [] }, severity: "high" },
      onsetAt: toInstant(DAY),
      diagnosis: { ...sound, ...diagnosis },
      ...incident,
    },
    freeze: { on: false },
    used: 0,
    unvouched: {},
    ...rest,
  });
  expect(objection).toEqual(expected && expect.stringMatching(expected));
});

test("a rule that could never apply is refused, and an edit to a limit changes its authority", () => {
  const actions = [{ name: "scale", target: ORDERS, suits: ["overload"], http: { url: "http://127.0.0.1:1/" } }];
  const load = (...autonomy) => parseConfig(JSON.stringify({ actions, autonomy }), "nightdesk.yaml", {}).autonomy;
  expect(() => load({ name: "a", subject: "ordres", mode: "shadow" })).toThrow(/matches nothing/);
  expect(() => load(...automatic(), { name: "b", action: "scale", mode: "shadow" })).toThrow(/move it up/);
  const digest = (when) => authorityOf(load(...automatic({ when }))[0]).digest;
  expect(new Set(["true", "true", "false"].map(digest)).size).toBe(2);
});
