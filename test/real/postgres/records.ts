import { randomBytes } from "node:crypto";
import { expect, test, vi } from "vitest";
import { sealRulings } from "../../../src/audit/seals.ts";
import { DAY } from "../../../src/core/time.ts";
import { disarmRestored } from "../../../src/data/restore.ts";
import { applyRetention } from "../../../src/data/retention.ts";
import { reconcileAlarms } from "../../../src/health/alarms.ts";
import { tablesOfPostgres } from "../../../src/state/postgres/copy.ts";
import { alertOf, messageOf } from "../../support/alerts.ts";
import { apiAt } from "../../support/api.ts";
import { openNight } from "../../support/night.ts";
import { traces } from "../../support/otlp.ts";
import type { Postgres } from "../../support/postgres.ts";
import { openStage } from "../../support/stage.ts";

const EMAIL = "zq.customer@example.com";
const OTHER = "bystander@example.org";

/** For features whose own tests read the data folder's files, or cost too much to run twice. */
export function testRecords(postgres: Postgres) {
  test("sessions, alarms, seals, erasure, disarming and retention work, and leave the chain whole", async () => {
    const environment = { NIGHTDESK_DATABASE_URL: await postgres.newDatabase() };
    const { stage, agent, pending, config: settings } = await openNight({}, environment);
    let { journal, config } = stage.server.nightdesk;
    const everything = async () => {
      const tables = await tablesOfPostgres(journal.db);
      return JSON.stringify(await Promise.all(tables.map((name) => journal.db.selectFrom(name).selectAll().execute())));
    };
    const verify = () => stage.api.post("/audit/verify");

    const code = (await stage.api.post("/sign-in-links", { name: "on-call" })).url.split("#code=")[1];
    const { token } = await stage.api.post("/sessions", { code });
    const person = apiAt(stage.server.url, token);
    expect(await person.get("/session")).toMatchObject({ actor: "on-call", role: "approver" });
    expect((await stage.api.send("POST", "/sessions", { code })).status).toBe(401);

    const trouble = { key: "step", kind: "step", title: "Stuck", text: "It is stuck.", isOverdue: true } as const;
    const moment = { now: stage.now(), startedAt: 0, newId: () => "alarm-1" };
    for (const _ of [1, 2]) await journal.transact((db) => reconcileAlarms(db, [trouble], moment));
    expect((await stage.api.get("/health")).alarms).toMatchObject([{ title: "Stuck" }]);

    await agent.ask("refund", { customer: EMAIL, amount: 200 });
    await stage.decide(await pending("call"), "reject");
    const held = await agent.ask("refund", { customer: OTHER, amount: 200 });
    await stage.api.post("/changes", { subject: "mailer", kind: "config", description: `unblock ${EMAIL}` });
    const alert = alertOf({ service: "mailer", to: EMAIL }, stage.now(), { fingerprint: "1" });
    await stage.api.post("/alerts/alertmanager", messageOf([alert]));
    await stage.settle();
    for (const { id } of await stage.incidents()) await person.post(`/incidents/${id}/close`, { note: EMAIL });
    await sealRulings(journal, stage.now);

    const report = await stage.api.post("/erasures", { values: [EMAIL] });
    expect(report).toMatchObject({ found: { calls: 1, alerts: 1 }, waiting: [] });
    expect(await everything()).not.toContain(EMAIL);
    expect(await verify()).toMatchObject({ intact: true, rulings: { checked: 2 } });

    const stamp = { at: new Date(stage.now()).toISOString(), actor: "on-call" };
    const disarm = () => disarmRestored(stage.dataDir, environment, true, stamp);
    await expect(disarm()).rejects.toThrow("stop every replica");
    await stage.restart(settings, async () => {
      // PostgreSQL takes a moment to see that a connection has closed.
      expect(await vi.waitFor(disarm, 30_000)).toMatchObject({ heldCalls: 1, auditProblems: [] });
    });
    ({ journal, config } = stage.server.nightdesk);
    expect((await agent.wait(held)).decision).toBe("deny");
    expect((await apiAt(stage.server.url, token).send("GET", "/session")).status).toBe(401);

    expect(await everything()).toContain(OTHER);
    await applyRetention({ journal, config, clock: () => stage.now() + 401 * DAY });
    expect(await everything()).not.toContain(OTHER);
    expect(await verify()).toMatchObject({ intact: true, rulings: { expired: 2 } });
  });

  test("the ledger takes an agent's name of any length, and finds capitals beyond ASCII", async () => {
    const stage = await openStage({});
    const attributes = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.agent.name": randomBytes(3000).toString("hex"),
      "gen_ai.tool.name": "look_up",
      "gen_ai.tool.call.arguments": JSON.stringify({ customer: "Émile Ünal" }),
    };
    const { telemetry, filler } = stage.server.nightdesk;
    await telemetry.ingest(traces({ service: "shop", trace: 1, id: 1, start: stage.now(), ms: 5, attributes }));
    await filler.fill({ final: true });
    const found = await stage.api.get(`/ledger?search=${encodeURIComponent("ÉMILE Ünal")}`);
    expect(found.items).toMatchObject([{ tool: "look_up" }]);
  });
}
