import { expect, onTestFinished, test } from "vitest";
import { guardedAgent } from "../../../test/support/agents.ts";
import { apiAt } from "../../../test/support/api.ts";
import { startTenant } from "../../../test/support/dynatrace.ts";
import { traces } from "../../../test/support/otlp.ts";
import { INGEST_TOKEN, openStage } from "../../../test/support/stage.ts";
import { MINUTE } from "../../core/time.ts";
import { parseProblem } from "./webhook.ts";

const PATIENCE = { timeout: 60_000 };
const CLASSIC = {
  PID: "-42_17V2",
  ProblemID: "P-7",
  State: "OPEN",
  ProblemTitle: "Failure rate increase",
  ProblemSeverity: "ERROR",
  ProblemURL: "https://abc.live.dynatrace.com/#problems/problemdetails;pid=-42_17V2",
  Tags: "[Kubernetes]environment:prod, canary",
  ImpactedEntities: [
    { type: "HOST", name: "node-1", entity: "HOST-1" },
    { type: "SERVICE", name: "orders", entity: "SERVICE-1" },
  ],
};

test("a notification names the service that suffers, and an odd optional field loses nothing", () => {
  const problem = {
    id: "-42_17V2",
    status: "firing",
    entity: "orders",
    kind: "errors",
    labels: { environment: "prod" },
  };
  expect(parseProblem(CLASSIC)).toMatchObject([problem]);
  expect(parseProblem({ ...CLASSIC, Tags: "service:checkout" })).toMatchObject([{ entity: "checkout" }]);
  const odd = {
    State: "Resolved",
    Tags: null,
    ImpactedEntities: "{ImpactedEntities}",
    ProblemURL: "javascript:x",
    ProblemDetailsJSONv2: 1,
  };
  expect(parseProblem({ ...CLASSIC, ...odd })).toMatchObject([{ id: problem.id, status: "resolved", url: undefined }]);
  for (const body of [{}, null, [], { PID: "{PID}" }]) expect(() => parseProblem(body)).toThrow("no Dynatrace problem");
});

test.for([
  [{ "event.name": "Nightdesk: Rolled back" }, []],
  [{ "nightdesk.key": "k" }, []],
  [{ affected_entity_names: ["nightdesk"] }, []],
  [{ "dt.davis.is_duplicate": true }, ["resolved"]],
  [{ "dt.davis.mute.status": "MUTED" }, ["resolved"]],
  [{ "dt.davis.is_duplicate": null, "event.category": "NEW_KIND" }, ["firing"]],
] as const)("a record with %j gives %j", ([fields, statuses]) => {
  const record = { "event.id": "1", "event.status": "ACTIVE", "event.name": "x", ...fields };
  expect(parseProblem(record).map(({ status }) => status)).toEqual(statuses);
});

test("a problem that comes by poll and by webhook is one incident, and the last like it is recalled", async () => {
  let now = () => Date.parse("2027-02-20T12:00:00Z");
  const tenant = await startTenant({ clock: () => now() });
  const event = {
    eventType: "ERROR_EVENT",
    title: CLASSIC.ProblemTitle,
    entitySelector: 'type(SERVICE),entityName("orders")',
  };
  await tenant.event({ ...event, endTime: now() + MINUTE });
  onTestFinished(tenant.close);
  const stage = await openStage({ dynatrace: tenant.settings() });
  now = stage.now;
  await tenant.event(event);
  await tenant.event({ ...event, title: "Nightdesk: an event that someone's rule made a problem of" });
  await stage.pass(MINUTE);
  await expect.poll(async () => (await stage.incidents()).length, PATIENCE).toBe(1);

  const [, { row }] = tenant.grail.scan("dt.davis.problems", { from: 0, to: Infinity });
  await apiAt(stage.server.url, INGEST_TOKEN).post("/alerts/dynatrace", { ...CLASSIC, PID: row["event.id"] });
  await stage.settle();
  const { id, signals } = await stage.incident();
  expect(signals).toMatchObject([{ subject: "orders", alert: { count: 1, url: expect.stringContaining(tenant.url) } }]);
  expect(await stage.api.get(`/incidents/${id}/similar`)).toMatchObject({
    items: [{ id: "P-1", archive: "Dynatrace" }],
    gaps: [],
  });

  await tenant.event({ ...event, endTime: now() });
  await stage.pass(MINUTE);
  await expect.poll(async () => (await stage.incident()).signals[0].clearedAt, PATIENCE).toBeDefined();
  expect((await stage.incident()).resolution).toBeUndefined();
});

test("with Dynatrace hanging, the server starts, and a rogue agent is paused", async () => {
  const tenant = await startTenant();
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  tenant.intercept = () => released;
  onTestFinished(tenant.close);
  const agents = [{ name: "bot", tools: { order_stock: { limits: { arguments: { units: { max: 9 } } } } } }];
  const stage = await openStage({ dynatrace: tenant.settings({ timeout: "1h" }), agents });
  onTestFinished(release);
  await expect.poll(() => tenant.asked.length, PATIENCE).toBeGreaterThan(2);

  const { ask } = await guardedAgent(stage, "bot");
  expect((await ask("order_stock", { units: 1 })).decision).toBe("allow");
  const call = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "order_stock" };
  const attributes = { ...call, "gen_ai.agent.name": "bot", "gen_ai.tool.call.arguments": '{"units": 500}' };
  const spans = [1, 2, 3].map((trace) => ({ service: "bot", trace, id: 1, start: stage.now(), ms: 1, attributes }));
  await stage.server.nightdesk.telemetry.ingest(traces(...spans));
  await expect.poll(async () => (await ask("order_stock", { units: 1 })).decision, PATIENCE).toBe("deny");
});

test("the assistant is asked with no secret, and its answer is kept", async () => {
  const tenant = await startTenant();
  onTestFinished(tenant.close);
  const stage = await openStage({ dynatrace: tenant.settings({ via: "remote-mcp" }) });
  const sent: string[] = [];
  tenant.intercept = ({ body }) => void sent.push(JSON.stringify(body));
  const answer = await stage.api.post("/reads/advice", { question: `Why is ${INGEST_TOKEN} refused?` });
  expect(answer).toMatchObject({ kind: "found", result: { output: expect.stringContaining("refused?") } });
  expect(sent.join()).not.toContain(INGEST_TOKEN);
});
