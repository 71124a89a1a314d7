import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { verifyStore } from "../../../src/audit/verify.ts";
import { cursorOf, setCursor } from "../../../src/state/cursors.ts";
import { openState } from "../../../src/state/database.ts";
import { appendNext, Journal, readStream } from "../../../src/state/journal.ts";
import { openPostgres } from "../../../src/state/postgres/open.ts";
import { REFUND_TOOLS } from "../../support/agents.ts";
import { alertOf, messageOf } from "../../support/alerts.ts";
import { PASSWORD, type Postgres, queryAt } from "../../support/postgres.ts";
import { openStage } from "../../support/stage.ts";

const STAMP = { at: "2027-03-01T12:00:00.000Z", actor: "nightdesk" };

export async function journalAt(url?: string) {
  const db = await (url ? openPostgres(url) : openState());
  onTestFinished(() => db.destroy());
  return new Journal(db);
}

export function testState(postgres: Postgres) {
  test("text and numbers come back, and sort, as they do from SQLite", async () => {
    const names = ["b", "B", "a-b", "ab", "a b", "é", "Z", "_", "😀", "\uFFFD"];
    const found = [];
    for (const { db } of [await journalAt(), await journalAt(await postgres.newDatabase())]) {
      for (const [index, name] of names.entries()) await setCursor(db, name, Number.MAX_SAFE_INTEGER - index);
      found.push(await db.selectFrom("cursors").selectAll().orderBy("name").execute());
    }
    expect(found[1]).toEqual(found[0]);
  });

  test("any text is kept as it is, NUL and half a surrogate pair too", async () => {
    const journal = await journalAt(await postgres.newDatabase());
    const unit = fc.constantFrom("\0", "\uD83D", "\uDE00", "\uFDD0", "0", "d83d", "'", "\\");
    for (const stream of new Set(fc.sample(fc.string({ unit }), { seed: 9, numRuns: 40 }))) {
      await journal.transact((db) => appendNext(db, stream, { type: "noted" }, STAMP));
      expect(await readStream(journal.db, stream)).toMatchObject([{ stream }]);
    }
    expect(await verifyStore(journal.db)).toMatchObject({ intact: true });
  });

  test("names too long for an index still make one incident and one budget each", async () => {
    const long = (length: number) =>
      Array.from({ length }, (_, at) => String.fromCharCode(0x4e00 + ((at * at * 7919) % 20_000))).join("");
    const [name, environment] = [long(255), long(254).split("").reverse().join("")];
    const budgets = [{ name: "each", per: "beneficiary", window: "1h", calls: 1 }];
    const stage = await openStage({ agents: [{ name, tools: REFUND_TOOLS, budgets }] });
    const refund = async (callId: string, customer: string) => {
      const call = { agent: name, environment, callId, tool: "issue_refund", args: { amount: 1, customer } };
      return (await stage.api.post("/guard/calls", call)).decision;
    };
    const [one, other] = [`${long(499)}1`, `${long(499)}2`];
    expect([await refund("a", one), await refund("b", other), await refund("c", one)]).toEqual([
      "allow",
      "allow",
      "deny",
    ]);

    const alert = alertOf({ alertname: long(2000), service: name, environment }, stage.now());
    await stage.api.post("/alerts/alertmanager", messageOf([alert, alert]));
    await stage.settle();
    expect((await stage.incident()).signals).toHaveLength(1);
  });

  test("replicas that start together create the tables once, and their writes form one chain", async () => {
    const url = await postgres.newDatabase();
    const journals = await Promise.all([url, url, url].map(journalAt));
    const writes = journals.flatMap((journal) =>
      Array.from({ length: 20 }, () => journal.transact((db) => appendNext(db, "one", { type: "noted" }, STAMP))),
    );
    await Promise.all(writes);
    expect(await verifyStore(journals[0].db)).toMatchObject({ intact: true, entries: 60 });
  });

  test("a replica that stalls in a transaction loses it, and holds up even a lone write only until then", async () => {
    const url = await postgres.newDatabase();
    const [stalled, other] = [await journalAt(url), await journalAt(url)];
    const transaction = stalled.transact(async (db) => {
      await setCursor(db, "stalled", 1);
      await setCursor(other.db, "other", 1);
    });
    await expect(transaction).rejects.toMatchObject({ kind: "busy" });
    expect([await cursorOf(stalled.db, "stalled"), await cursorOf(stalled.db, "other")]).toEqual([0, 1]);
  });

  test("a newer format is refused untouched, and no refusal shows the password", async () => {
    const url = await postgres.newDatabase();
    await journalAt(url);
    await queryAt(url, "update nightdesk.format set version = 99");
    const start = (NIGHTDESK_DATABASE_URL: string) => openStage({}, [], { NIGHTDESK_DATABASE_URL }).catch(String);
    expect(await start(url)).toContain("newer Nightdesk (format 99)");
    expect(await queryAt(url, "select from pg_namespace where nspname = 'nightdesk_jobs'")).toEqual([]);

    const refusals = [await start(`${url}_missing`), await start(url.replace(":test", ":1/test"))];
    expect(refusals).toEqual([expect.stringContaining("does not exist"), expect.stringContaining("must look like")]);
    expect(refusals.join()).not.toContain(PASSWORD);
  });
}
