import { expect, onTestFinished, test } from "vitest";
import { DT_TOKEN, startTenant } from "../../../test/support/dynatrace.ts";
import { BAD, startPayments } from "../../../test/support/payments.ts";
import { openStage } from "../../../test/support/stage.ts";
import { actionSchema } from "../../actions/catalogue.ts";
import { MINUTE } from "../../core/time.ts";

const ACTION = {
  name: "tell",
  target: { subject: "orders" },
  suits: ["outage"],
  arguments: { note: { type: "string", value: '"x"' } },
};
const ALL_TIME = { from: 0, to: Infinity };

async function declare(kind: string, fields: object) {
  const tenant = await startTenant();
  onTestFinished(tenant.close);
  return { tenant, effect: actionSchema.parse({ ...ACTION, [kind]: tenant.settings(fields) }).effect };
}

test("an event is posted as Nightdesk's own, and opens no problem", async () => {
  const { tenant, effect } = await declare("dynatraceEvent", { title: "Noted {note}", properties: { by: "{note}" } });
  expect(effect.preview({ note: "it" })).toContain('"title":"Nightdesk: Noted it"');
  expect(await effect.apply({ note: "it" }, "key-1")).toMatchObject({ kind: "done" });
  expect(tenant.grail.scan("events", ALL_TIME)).toMatchObject([{ row: { by: "it", "nightdesk.key": "key-1" } }]);
  expect(tenant.grail.scan("dt.davis.problems", ALL_TIME)).toEqual([]);
  expect(() =>
    actionSchema.parse({ ...ACTION, dynatraceEvent: tenant.settings({ title: "x", type: "CUSTOM_ALERT" }) }),
  ).toThrow();
});

test("an event that Dynatrace did not keep has failed, and one that it may have kept is unknown", async () => {
  const { tenant, effect } = await declare("dynatraceEvent", { title: "x" });
  tenant.intercept = (_, reply) => reply.code(201).send({ reportCount: 0, eventIngestResults: [] });
  expect(await effect.apply({}, "a")).toEqual({
    kind: "failed",
    detail: "Dynatrace kept no event: no entity matches.",
  });
  tenant.intercept = (_, reply) => reply.code(504).send("");
  expect(await effect.apply({}, "b")).toMatchObject({ kind: "unknown" });
  tenant.tokens.set(DT_TOKEN, []);
  expect(await effect.apply({}, "c")).toEqual({
    kind: "failed",
    detail: expect.stringContaining("storage:events:write"),
  });
});

test("a workflow is created once and run once for each approval, and its message stays text", async () => {
  const slack = { connection: "c-1", channel: "#shop" };
  const { tenant, effect } = await declare("dynatraceWorkflow", { message: "Look: {note}", slack });
  const note = "<!channel> {{ secret() }}";
  for (const key of ["a", "a", "b"]) expect(await effect.apply({ note }, key)).toMatchObject({ kind: "done" });
  expect(tenant.workflows.size).toBe(1);
  expect(JSON.stringify([...tenant.workflows])).not.toContain("Look");
  const sent = { tasks: { notify: { input: { ...slack, message: "Look: &lt;!channel&gt; {{ secret() }}" } } } };
  expect(tenant.executions).toMatchObject([sent, sent]);
});

test.each([
  ["dynatraceEvent", { title: "Payments fails" }],
  ["dynatraceWorkflow", { message: "Payments fails", email: ["oncall@example.com"] }],
])("a %s waits for its approval, runs once, and shows no token", async (kind, fields) => {
  const [tenant, payments] = [await startTenant(), await startPayments()];
  onTestFinished(tenant.close);
  const target = { subject: "payments" };
  const actions = [{ name: "tell", target, suits: ["bad-release"], [kind]: tenant.settings(fields) }];
  const stage = await openStage({ actions }, [payments]);
  const effects = () => tenant.grail.scan("events", ALL_TIME).length + tenant.executions.length;
  await stage.pass(10 * MINUTE);
  payments.release(BAD);
  await stage.pass(3 * MINUTE, MINUTE);
  const [approval] = (await stage.incident()).approvals;
  expect(effects()).toBe(0);

  await stage.decide(approval, "approve");
  await expect(stage.decide(approval, "approve")).rejects.toThrow("409");
  await stage.restart();
  const incident = await stage.incident();
  expect(incident.attempts).toMatchObject([{ outcome: { kind: "done" } }]);
  expect(effects()).toBe(1);
  expect(JSON.stringify(incident)).not.toContain(DT_TOKEN);
});
