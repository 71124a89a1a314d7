import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { requireLease } from "../../../src/core/lease.ts";
import { accountInJournal } from "../../../src/investigate/model/spending.ts";
import { joinReplicas } from "../../../src/replicas/replicas.ts";
import { cursorOf, setCursor } from "../../../src/state/cursors.ts";
import { TOKEN } from "../../support/api.ts";
import { eventually } from "../../support/cluster.ts";
import { traces } from "../../support/otlp.ts";
import { BAD, startPayments } from "../../support/payments.ts";
import { type Postgres, queryAt } from "../../support/postgres.ts";
import { openStage } from "../../support/stage.ts";
import { journalAt } from "./state.ts";

const MINUTE = 60_000;

function sendToolCall({ server, now }, trace: number) {
  const attributes = { "gen_ai.operation.name": "execute_tool", "gen_ai.agent.name": "a", "gen_ai.tool.name": "look" };
  const { body } = traces({ service: "shop", trace, id: 1, start: now(), ms: 5, attributes });
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  return fetch(`${server.url}/v1/traces`, { method: "POST", headers, body });
}

export function testSharing(postgres: Postgres) {
  test("work runs in one place, and once it is handed on, its first holder can neither write nor act", async () => {
    const url = await postgres.newDatabase();
    const [thaw, errors] = [new EventTarget(), []];
    const outcomes: unknown[] = [];
    const replica = async (number: number) => {
      const journal = await journalAt(url);
      const replicas = await joinReplicas(url, journal, (error) => errors.push(error));
      onTestFinished(() => replicas.close());
      const queue = replicas.steps(async () => {
        outcomes.push(`${number} begins`);
        if (number === 1) await once(thaw, "thaw");
        await setCursor(journal.db, "writer", number).catch(() => outcomes.push(`${number} cannot write`));
        requireLease();
        outcomes.push(`${number} acts`);
      });
      return { journal, queue };
    };
    const [first, second] = await Promise.all([replica(1), replica(2)]);
    await first.queue.offer(["step"]);
    await second.queue.offer(["step"]);
    await second.queue.idle();
    expect(outcomes).toEqual(["1 begins"]);

    // What pg-boss does to a job that is not renewed.
    await queryAt(url, "update nightdesk_jobs.job set state = 'retry'");
    await second.queue.offer(["step"]);
    await second.queue.idle();
    thaw.dispatchEvent(new Event("thaw"));
    await first.queue.idle();
    expect(outcomes).toEqual(["1 begins", "2 begins", "2 acts", "1 cannot write"]);
    expect(errors.map(String)).toEqual([expect.stringContaining('lease on "step" ran out')]);
    expect(await cursorOf(first.journal.db, "writer")).toBe(2);
  });

  test("a model call under way on one replica counts against the day's cap on another", async () => {
    const url = await postgres.newDatabase();
    const [here, there] = [await journalAt(url), await journalAt(url)];
    const spend = { inputTokens: 900, outputTokens: 100, costUsd: 0.25, durationMs: 0 };
    const release = await accountInJournal(here.db, "inc-1").reserve(spend, 0);
    const other = accountInJournal(there.db, "inc-2");
    expect(await other.spent(0)).toEqual({ owner: [], today: [spend] });
    await release();
    expect(await other.spent(0)).toEqual({ owner: [], today: [] });
  });

  test("with no ClickHouse, telemetry is taken only by a replica that is alone, and the rest is shared", async () => {
    const environment = { NIGHTDESK_DATABASE_URL: await postgres.newDatabase() };
    const payments = await startPayments();
    const first = await openStage({}, [payments], environment);
    const ledgerHas = (stage, calls: number) =>
      eventually(async () => {
        await stage.server.nightdesk.filler.fill({ final: true });
        expect((await stage.api.get("/ledger")).items).toHaveLength(calls);
      });
    expect((await sendToolCall(first, 1)).status).toBe(200);
    await ledgerHas(first, 1);
    await first.pass(6 * MINUTE);
    payments.release(BAD);
    await first.pass(3 * MINUTE);

    const second = await openStage({}, [], environment);
    const refused = await sendToolCall(second, 2);
    expect([refused.status, await refused.text()]).toEqual([503, expect.stringContaining("NIGHTDESK_CLICKHOUSE_URL")]);
    await eventually(() => expect(first.server.nightdesk.replicas.count()).toBe(2));
    expect((await sendToolCall(first, 2)).status).toBe(503);

    await first.api.post("/changes", { subject: "orders", version: "3.1" });
    const changes = await second.server.nightdesk.source.changes({ from: 0, to: first.now() + 1 });
    expect(changes.items).toMatchObject([{ subject: "orders", version: "3.1" }]);

    // Detection runs on the first, and hears what a person tells the second.
    expect(first.server.nightdesk.detection.firing()).not.toEqual([]);
    await second.api.post(`/incidents/${(await second.incident()).id}/expected`);
    await eventually(() => expect(first.server.nightdesk.detection.firing()).toEqual([]));

    // The second's store numbers its spans from 1 again, below the first's cursor.
    await first.server.close();
    first.server = { ...first.server, close: async () => {} };
    await eventually(async () => expect((await sendToolCall(second, 2)).status).toBe(200));
    await ledgerHas(second, 2);
    await eventually(() => expect(second.server.nightdesk.detection.isHere()).toBe(true));
  });
}
