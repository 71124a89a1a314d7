import { existsSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { openState, type StateDatabase } from "../../../src/state/database.ts";
import { appendNext, Journal } from "../../../src/state/journal.ts";
import { moveState } from "../../../src/state/postgres/move.ts";
import { guardedAgent, REFUND_TOOLS } from "../../support/agents.ts";
import { nightdesk, scratch } from "../../support/cli.ts";
import { BAD, GOOD, startPayments } from "../../support/payments.ts";
import { type Postgres, queryAt } from "../../support/postgres.ts";
import { openStage } from "../../support/stage.ts";
import { journalAt } from "./state.ts";

const MINUTE = 60_000;

/** The driver keeps a closed file locked until its statements are collected, or its process ends. */
async function releaseFiles() {
  setFlagsFromString("--expose-gc");
  for (let round = 0; round < 3; round++, await setImmediate()) runInNewContext("gc")();
}

async function contentsOf(db: StateDatabase, tables: string[]) {
  const rowsOf = async (table) => (await db.selectFrom(table).selectAll().execute()).map((row) => JSON.stringify(row));
  return Promise.all(tables.map(async (table) => [table, (await rowsOf(table)).sort()]));
}

async function smallInstall() {
  const dataDir = scratch();
  const db = await openState(join(dataDir, "state.sqlite"));
  const stamp = { at: "2027-03-01T12:00:00.000Z", actor: "admin" };
  await new Journal(db).transact((transaction) => appendNext(transaction, "notes", { type: "noted" }, stamp));
  return { dataDir, db };
}

export function testMigrate(postgres: Postgres) {
  test("an install moves whole, carries on where it was, and cannot then run twice", async () => {
    const url = await postgres.newDatabase();
    const payments = await startPayments();
    const agents = [{ name: "refunds", tools: REFUND_TOOLS, budgets: [{ name: "d", window: "24h", value: "3 USD" }] }];
    const environment = { NIGHTDESK_DATABASE_URL: "" };
    const stage = await openStage({ ...payments.declared(), agents }, [payments], environment);
    const agent = await guardedAgent(stage);
    const refund = async (amount) => (await agent.ask("issue_refund", { amount, customer: "c\0" })).decision;
    expect(await refund(2)).toBe("allow");
    await stage.pass(6 * MINUTE);
    payments.release(BAD);
    await stage.pass(3 * MINUTE);
    const approval = (await stage.incident()).approvals.at(-1);

    const migrate = () =>
      nightdesk(["migrate", "--data-dir", stage.dataDir, "--json"], { NIGHTDESK_DATABASE_URL: url });
    expect((await migrate()).stderr).toContain("is in use. Stop that Nightdesk first.");
    await stage.server.close();
    stage.server = { ...stage.server, close: async () => {} };
    environment.NIGHTDESK_DATABASE_URL = url;
    await expect(stage.restart()).rejects.toThrow("Move that with `nightdesk migrate`");

    await releaseFiles();
    const moved = await migrate();
    expect(moved).toMatchObject({ code: 0, stderr: "" });
    const source = await openState(join(stage.dataDir, "state.sqlite"));
    onTestFinished(() => source.destroy());
    const tables = (await source.introspection.getTables()).map(({ name }) => name);
    expect(await contentsOf((await journalAt(url)).db, tables)).toEqual(await contentsOf(source, tables));

    environment.NIGHTDESK_DATABASE_URL = "";
    await expect(stage.restart()).rejects.toThrow("was moved to PostgreSQL");
    await expect(moveState(stage.dataDir, await postgres.newDatabase())).rejects.toThrow("already moved");

    environment.NIGHTDESK_DATABASE_URL = url;
    await stage.restart();
    expect([await refund(1), await refund(0.01)]).toEqual(["allow", "deny"]);
    await stage.decide(approval, "approve");
    await stage.pass(6 * MINUTE);
    expect(await stage.incident()).toMatchObject({ resolution: "recovered" });
    expect(payments.releases).toEqual([{ version: GOOD, key: approval.id }]);
    const verdict = await stage.api.post("/audit/verify", { heads: [JSON.parse(moved.stdout).head] });
    expect(verdict).toMatchObject({ intact: true });
  });

  test("a broken chain, or a database that holds data, leaves both sides as they were", async () => {
    const [url, broken, sound] = [await postgres.newDatabase(), await smallInstall(), await smallInstall()];
    await broken.db.updateTable("events").set({ actor: "someone else" }).execute();
    await Promise.all([broken.db.destroy(), sound.db.destroy()]);
    await releaseFiles();
    await expect(moveState(broken.dataDir, url)).rejects.toThrow("the audit chain is broken");
    expect(await queryAt(url, "select from pg_namespace where nspname = 'nightdesk'")).toEqual([]);

    await (await journalAt(url)).db.insertInto("cursors").values({ name: "feed", position: 7 }).execute();
    await expect(moveState(sound.dataDir, url)).rejects.toThrow("already holds a Nightdesk's data");
    expect(await queryAt(url, "select name from nightdesk.cursors")).toEqual([{ name: "feed" }]);
    for (const { dataDir } of [broken, sound]) expect(existsSync(join(dataDir, "state.moved"))).toBe(false);
  });
}
