import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../test/support/loopback.ts";
import { startPayments } from "../../test/support/payments.ts";
import { startPagerDuty } from "../../test/support/receivers.ts";
import { INGEST_TOKEN, openStage } from "../../test/support/stage.ts";
import { parseConfig } from "../config/load.ts";
import { randomId } from "../core/digest.ts";
import { Refusal } from "../core/errors.ts";
import { DAY, MINUTE } from "../core/time.ts";
import { openState } from "../state/database.ts";
import { eventsAfter, Journal } from "../state/journal.ts";
import { Health } from "./health.ts";

const never = () => new Promise<void>(() => {});

/** Replicas on one database and one clock. */
async function cluster(settings = {}) {
  const journal = new Journal(await openState());
  onTestFinished(() => journal.db.destroy());
  const config = parseConfig(JSON.stringify({ health: settings }), "nightdesk.yaml", {});
  const world = { now: DAY, skew: 0, through: undefined, inMaintenance: false, fault: undefined, outside: [] };
  const replicas: Health[] = [];
  const store = {
    agentSpans: async () => [],
    ingest: async () => (world.fault ? Promise.reject(world.fault) : { count: 0 }),
  };
  const clock = () => world.now + world.skew;
  return {
    world,
    replicas,
    config,
    journal,
    start() {
      const health = new Health({
        ...{ config, journal, store, clock, newId: randomId, redact: String, elapsed: () => world.now },
        detection: { through: () => world.through ?? clock(), outside: world.outside },
        maintenance: { covers: () => world.inMaintenance },
      });
      replicas.push(health);
      const send = () => health.receiving(store).ingest({ signal: "traces", body: new Uint8Array(1) });
      return Object.assign(health, { send });
    },
    async pass(minutes: number, each = async (): Promise<unknown> => {}) {
      for (let step = 0; step < 2 * minutes; step++) {
        await each().catch(() => {});
        world.now += MINUTE / 2;
        for (const replica of replicas) await replica.check();
      }
    },
    events: async () => (await eventsAfter(journal.db, 0, 100)).map(({ type, text }) => `${type} ${text}`),
  };
}

test("a loop that fails on two replicas is one alarm, which stops the heartbeat and clears when both are well", async () => {
  let beats = 0;
  const { url, close } = await listen((_request, response) => void response.end(String(++beats)));
  onTestFinished(close);
  const { start, pass, events, config } = await cluster({ heartbeat: { url } });
  const [a, b, bystander] = [start(), start(), start()];
  const turn = (health, isWell) => health.watchdog.round("alerts", async () => isWell || Promise.reject(Error("no")))();
  await pass(4, () => Promise.allSettled([turn(a, false), turn(b, false)]));
  await bystander.beat(config.health.heartbeat);
  expect([await events(), beats]).toEqual([[], 1]);

  await pass(3, () => Promise.allSettled([turn(a, false), turn(b, false)]));
  await pass(3, () => Promise.allSettled([turn(a, true), turn(b, false)]));
  await bystander.beat(config.health.heartbeat);
  expect([await events(), beats]).toEqual([['alarm.raised The loop "alerts" has not worked for 5 min 30 s: no'], 1]);

  await pass(3, () => turn(b, true));
  await bystander.beat(config.health.heartbeat);
  expect([(await events()).map((text) => text.split(" ")[0]), beats]).toEqual([["alarm.raised", "alarm.cleared"], 2]);
});

test("a step is given up at its own deadline, and its alarm lasts until it works", async () => {
  const { start, pass, events, world } = await cluster();
  const health = start();
  const endings = [];
  for (const step of ["verify", "investigate"]) health.supervise(step, "inc-1", never).catch(() => endings.push(step));
  world.skew = 3 * DAY;
  await pass(1);
  expect([endings, await events()]).toEqual([[], []]);
  await pass(4);
  expect(endings).toEqual(["verify"]);
  health.supervise("verify", "inc-1", never).catch(() => {});
  await pass(7);
  expect([endings, await events()]).toEqual([["verify", "investigate"], [expect.stringMatching(/"verify" of inc-1/)]]);
  await health.supervise("verify", "inc-1", async () => {});
  await pass(3);
  expect((await health.view()).alarms).toEqual([]);
});

test("detection that no replica moves on is an alarm", async () => {
  const { start, pass, events, world } = await cluster();
  start();
  world.through = world.now;
  await pass(8);
  expect(await events()).toEqual([expect.stringMatching(/Detection is .* behind/)]);
});

test("only a source that was steady is missed, and not for Nightdesk's own downtime or in maintenance", async () => {
  const { start, pass, events, world, replicas } = await cluster({ quietAfter: "2m" });
  const [a, b] = [start(), start()];
  await pass(5);
  await pass(2, a.send);
  await pass(5);
  await pass(7, b.send);
  await pass(3, a.send);
  world.now += DAY;
  replicas.length = 0;
  start();
  await pass(1);
  world.inMaintenance = true;
  await pass(5);
  expect(await events()).toEqual([]);

  world.inMaintenance = false;
  await pass(3);
  replicas.length = 0;
  const restarted = start();
  await pass(3);
  expect(await events()).toEqual([expect.stringMatching(/^alarm.raised No data has come for 1 d/)]);
  await pass(2, restarted.send);
  expect(await events()).toHaveLength(2);
});

test("a vendor that answers with nothing is missed by name", async () => {
  const { start, pass, world } = await cluster({ quietAfter: "1m" });
  let health = "healthy";
  world.outside.push({ name: "Prometheus", fold: { through: () => world.now, health: () => [{ health }] } });
  const replica = start();
  await pass(4);
  health = "stale";
  await pass(2);
  expect((await replica.view()).alarms).toMatchObject([{ title: "Nightdesk is getting nothing from Prometheus" }]);
});

test("readiness names the store that fails, ignores a sender's mistakes, and mends with no traffic", async () => {
  const { start, world, journal } = await cluster();
  const health = start();
  const after = async (fault) => {
    world.fault = fault;
    if (fault) await health.send().catch(() => {});
    await health.checkTelemetry().catch(() => {});
    return health.readiness();
  };
  expect(await after(new Refusal("invalid", "Not OTLP."))).toEqual({ status: "ok" });
  const causes = [{ part: "telemetry", problem: "The disk is full." }];
  expect(await after(new Refusal("busy", "The disk is full."))).toEqual({ status: "unavailable", causes });
  expect(await after(undefined)).toEqual({ status: "ok" });
  journal.transact = never;
  void health.check();
  const later = () => {
    world.now += MINUTE;
    return health.readiness().causes?.[0].part;
  };
  await expect.poll(later).toBe("state");
});

test("a server pages once for exporters that stop, shows it everywhere, and is not ready while it drains", async () => {
  const [pagerDuty, payments] = [await startPagerDuty(), await startPayments()];
  const teams = [{ name: "ops", owns: ["payments"], pagerduty: "k".repeat(32) }];
  const stage = await openStage({
    health: { quietAfter: "1m" },
    notifications: { pagerduty: { url: pagerDuty.url }, teams },
  });
  const { health, notifier } = stage.server.nightdesk;
  const call = (path, token, more = {}) =>
    fetch(stage.server.url + path, {
      headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
      ...more,
    });
  async function pass(halfMinutes: number, isSending: boolean) {
    for (let step = 0; step < halfMinutes; step++) {
      const { body } = payments.traffic(stage.now(), stage.now() + 1000, 1);
      if (isSending) await call("/v1/traces", INGEST_TOKEN, { method: "POST", body });
      await health.check();
      await stage.pass(MINUTE / 2);
    }
    await health.check();
    await notifier.flush();
  }
  await pass(7, true);
  await pass(3, false);
  expect(pagerDuty.pages).toMatchObject([
    { status: "triggered", payload: { summary: expect.stringMatching(/nothing from OpenTelemetry/) } },
  ]);
  expect((await stage.api.get("/health")).alarms).toHaveLength(1);
  const { secret: token } = await stage.api.post("/tokens", { name: "prometheus", role: "viewer" });
  const text = await (await call("/metrics", token)).text();
  expect(text).toContain('nightdesk_alarms{kind="source"} 1');
  expect(text).toContain('nightdesk_ingest_batches_total{signal="traces",outcome="stored"} 7');
  expect([(await call("/metrics")).status, (await call("/metrics", INGEST_TOKEN)).status]).toEqual([401, 403]);
  await pass(3, true);
  expect(pagerDuty.pages).toMatchObject([{ status: "resolved" }]);

  const probes = ["/health", "/health?ignore=telemetry", "/health/live"];
  const statuses = () => Promise.all(probes.map(async (path) => (await call(path)).status));
  expect(await statuses()).toEqual([200, 200, 200]);
  const down = new Error("The store does not answer.");
  const { telemetry } = stage.server.nightdesk;
  const read = telemetry.agentSpans;
  telemetry.agentSpans = () => Promise.reject(down);
  await expect.poll(() => health.checkTelemetry().catch(statuses), { timeout: 30_000 }).toEqual([503, 200, 200]);
  telemetry.agentSpans = read;
  // The server's own loops may have seen the failure too.
  stage.errors.splice(0, Infinity, ...stage.errors.filter((error) => error !== down.message));
  health.drain();
  expect(await statuses()).toEqual([503, 503, 200]);
});
