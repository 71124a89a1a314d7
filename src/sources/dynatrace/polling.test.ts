import { expect, onTestFinished, test } from "vitest";
import { startTenant } from "../../../test/support/dynatrace.ts";
import { type TestSpan, traces } from "../../../test/support/otlp.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../core/time.ts";
import { Reader } from "../../investigate/reader.ts";
import { countersInMemory } from "../../state/cursors.ts";
import { combine } from "../combined.ts";
import { asSource } from "../outside.ts";
import { AgentSpanFeed } from "./agent-spans.ts";
import { DqlPort } from "./port.ts";
import { Problems } from "./problems.ts";
import { dynatraceSchema } from "./settings.ts";
import { DynatraceSource, WATCHED } from "./source.ts";

const T0 = Date.parse("2027-03-01T12:00:00Z");

async function connect(spans: TestSpan[], more: object = {}) {
  const time = { now: T0 + 12 * MINUTE };
  const clock = () => time.now;
  const tenant = await startTenant({ clock });
  await tenant.send(traces(...spans));
  const settings = dynatraceSchema.parse(tenant.settings({ metrics: [], ...more }));
  const counters = countersInMemory();
  const port = new DqlPort(settings, counters, clock);
  onTestFinished(() => port.close().then(tenant.close));
  const feed = () => new AgentSpanFeed(port, settings, counters, clock);
  const problems = new Problems(port, settings, clock);
  return { tenant, time, feed, problems, source: new DynatraceSource(port, settings, 30 * SECOND, clock) };
}

const eachMinute = (service = "a"): TestSpan[] =>
  Array.from({ length: 11 }, (_, n) => ({ service, trace: n + 1, id: 1, start: T0 + n * MINUTE, ms: 5 }));
const counted = ({ items }) => items.flatMap(({ values }) => values.count).length;

test("each closed bucket is fetched once, however it is asked for, and none before the lag has passed", async () => {
  const { source, tenant, time } = await connect(eachMinute());
  const sofar = () => ({ from: T0, to: time.now, families: WATCHED });
  const [reading] = await Promise.all([source.series(sofar()), source.edges(sofar()), source.subjects(sofar())]);
  expect([counted(reading), reading.completeThrough]).toEqual([10, T0 + 10 * MINUTE]);
  for (; time.now < T0 + 13 * MINUTE; time.now += SECOND / 2) await source.series({ ...sofar(), stepMs: MINUTE });
  expect(await source.subjects({ from: 0, to: time.now + DAY })).toMatchObject({ items: [{ subject: "a" }] });
  expect(tenant.asked).toHaveLength(3);

  expect(counted(await source.series(sofar()))).toBe(11);
  expect(
    tenant.asked
      .slice(3)
      .map((one) => /timeframe: "\S*T(\S+)Z\/\S*T(\S+)Z", scanLimitGBytes: 50/.exec(one)?.slice(1).join()),
  ).toEqual(expect.arrayContaining(["12:09:55.000,12:11:05.000", "12:10:00.000,12:11:00.000"]));
});

test("a failure is not remembered as an empty stretch, and a window that is too much is read in halves", async () => {
  const { source, tenant, time } = await connect(eachMinute());
  const query = { from: T0, to: T0 + 10 * MINUTE, families: ["requests"] } as const;
  tenant.intercept = (_, reply) => reply.code(503).send("down");
  await expect(source.series(query)).rejects.toThrow("503");

  time.now += 10 * SECOND;
  tenant.intercept = (_, reply, statement = "") => {
    const [from, to] = /"(\S+Z)\/(\S+Z)"/.exec(statement)?.slice(1).map(Date.parse) ?? [0, 0];
    const grail = { notifications: [{ notificationType: "SCAN_LIMIT_GBYTES" }] };
    return to - from > 4 * MINUTE && reply.send({ state: "SUCCEEDED", result: { records: [], metadata: { grail } } });
  };
  const reading = await source.series(query);
  expect([counted(reading), reading.truncated]).toEqual([10, false]);
});

test("a read of weeks is held to a day, and says that it was cut", async () => {
  const { source, tenant } = await connect(eachMinute());
  expect(await source.series({ from: T0 - 30 * DAY, to: T0, families: ["logs"] })).toMatchObject({ truncated: true });
  expect(tenant.asked).toEqual([expect.stringContaining("2027-02-28T12:00:00.000Z/2027-03-01T12:00:00.000Z")]);
});

test("the DQL that a series shows gives its figures", async () => {
  const { source, tenant } = await connect([...eachMinute(), ...eachMinute("b")], { filter: 'service.name != "c"' });
  const [{ query, subject, times }] = (await source.series({ from: T0, to: T0 + 2 * MINUTE })).items;
  const reply = await tenant.post("/platform/storage/query/v1/query:execute", { query, requestTimeoutMilliseconds: 1 });
  expect(query).toContain('| filter service.name != "c"');
  expect((await reply.json()).result.records).toMatchObject(
    times.map((time) => ({ subject, bucket: `${time}`, count: "1" })),
  );
});

test("calls that go unanswered are put down to the service that used to answer", async () => {
  const call = {
    service: "web",
    id: 1,
    kind: "client",
    peer: "10.0.0.1",
    attributes: { "server.port": 80 },
    ms: 9,
  } as const;
  const { source } = await connect([
    { ...call, trace: 1, start: T0 },
    { service: "api", trace: 1, id: 2, parent: 1, start: T0 + 1, ms: 5 },
    { ...call, trace: 2, start: T0 + MINUTE, error: "refused" },
  ]);
  await source.edges({ from: T0, to: T0 + MINUTE });
  expect((await source.series({ from: T0 + MINUTE, to: T0 + 2 * MINUTE, families: ["calls"] })).items).toMatchObject([
    { detail: "api", values: { unanswered: [1], errors: [1] } },
  ]);
});

test("a deployment event is a change of the one subject that it names", async () => {
  const { source, tenant, time } = await connect(eachMinute().map((span) => ({ ...span, environment: "prod" })));
  const properties = { "service.name": "a", "dt.event.deployment.version": "7" };
  await tenant.event({ eventType: "CUSTOM_DEPLOYMENT", title: "Release 7", properties });
  await tenant.event({ eventType: "CUSTOM_INFO", title: "A note", properties });
  time.now += 3 * MINUTE;
  expect((await source.changes({ from: T0, to: time.now })).items).toMatchObject([
    { subject: "a", environment: "prod", kind: "deployment", version: "7", time: T0 + 12 * MINUTE },
  ]);
});

const toolCall = (trace: number, start: number, ms = 1): TestSpan => ({
  service: "bot",
  kind: "internal",
  attributes: { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay" },
  ...{ trace, id: 1, start, ms },
});

test("agents' spans come once each and in order, across pages, long spans and a restart", async () => {
  const many = Array.from({ length: 1300 }, (_, n) => toolCall(n + 1, T0 + Math.floor(n / 7)));
  const { feed, time } = await connect([...many, ...eachMinute(), toolCall(5000, T0 + 8 * MINUTE, 3 * MINUTE)]);
  const seen = await feed().agentSpans(0, 500);
  const restarted = feed();
  const rest = () => restarted.agentSpans(seen.at(-1)?.position ?? 0, 400);
  for (const minutes of [0, 0, 0, 2]) {
    time.now += minutes * MINUTE;
    seen.push(...(await rest()));
  }
  expect(new Set(seen.map(({ traceId }) => traceId)).size).toBe(1301);
  expect(seen.map(({ position }) => position)).toEqual([...new Set(seen.map(({ position }) => position))].sort());
  expect(seen.at(-1)).toMatchObject({ authenticated: true, agentAttributes: { "gen_ai.tool.name": "pay" } });
});

test("with no agents, each new minute is looked at once, whichever replica or restart looks", async () => {
  const { feed, tenant, time } = await connect(eachMinute());
  const first = feed();
  for (const _ of [1, 2, 3]) await first.agentSpans(0, 400);
  time.now += HOUR;
  await feed().agentSpans(0, 400);
  time.now += MINUTE;
  await first.agentSpans(0, 400);
  expect(tenant.asked.map((one) => /T(\S+):00\.000Z\/\S*T(\S+):00\.000Z/.exec(one)?.slice(1).join())).toEqual([
    "11:10,12:10",
    "12:10,13:10",
    "13:10,13:11",
  ]);
});

test("a window that timed out is asked for in halves the next time", async () => {
  const { source, tenant, time } = await connect(eachMinute());
  const query = { from: T0, to: T0 + 10 * MINUTE, families: ["logs"] } as const;
  tenant.intercept = (_, reply) => tenant.asked.length === 1 && reply.code(504).send("Gateway Timeout");
  await expect(source.series(query)).rejects.toThrow("504");
  time.now += 10 * SECOND;
  await source.series(query);
  expect(tenant.asked.map((one) => /:(\d\d):00.000Z\/\S*:(\d\d):00/.exec(one)?.slice(1).join())).toEqual([
    "00,10",
    "00,05",
    "05,10",
  ]);
});

test("a failed read keeps its own DQL as evidence, also while Dynatrace is left to rest", async () => {
  const { source, tenant, time } = await connect([]);
  tenant.intercept = (_, reply) => reply.code(503).send("down");
  const own = asSource({ reads: {}, families: [] }, MINUTE);
  const together = combine(own, [{ name: "Dynatrace", reads: source, families: WATCHED, lagMs: 0 }], MINUTE);
  const input = { subject: "a", from: "2027-03-01T12:00:00Z", to: "2027-03-01T12:05:00Z" };
  for (const one of [source, together]) {
    const reader = new Reader({ source: one, clock: () => time.now, newId: () => "ev" });
    for (const read of ["logs", "spans"] as const) {
      expect(await reader.read(read, input)).toMatchObject({
        outcome: { kind: "failed", reason: expect.stringContaining("503") },
        queries: [expect.stringContaining(`fetch ${read}`)],
      });
    }
  }
});

test("a search that a scan limit ends before its first record has failed", async () => {
  const { source, problems, tenant, time } = await connect([]);
  const grail = { notifications: [{ notificationType: "SCAN_LIMIT_GBYTES" }] };
  tenant.intercept = (_, reply) => reply.send({ state: "SUCCEEDED", result: { records: [], metadata: { grail } } });
  const reader = new Reader({ source, clock: () => time.now, newId: () => "ev" });
  const { outcome } = await reader.read("logs", { subject: "a", from: "2027-03-01T12:00Z", to: "2027-03-01T12:05Z" });
  expect(outcome).toEqual({ kind: "failed", reason: expect.stringContaining("stopped at a limit") });
  await expect(problems.poll()).rejects.toThrow("stopped before");
});
