import { rm } from "node:fs/promises";
import { dirname } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { generateOutage } from "../../bench/outages/generate.ts";
import { DAY, HOUR, MINUTE, SECOND, toMs } from "../../src/core/time.ts";
import { openState } from "../../src/state/database.ts";
import { Journal } from "../../src/state/journal.ts";
import { openClickHouseStore } from "../../src/telemetry/clickhouse/open.ts";
import { openTelemetryStore } from "../../src/telemetry/duckdb/open.ts";
import { retentionSchema } from "../../src/telemetry/settings.ts";
import { CLICKHOUSE_PASSWORD, startClickHouse } from "../support/clickhouse.ts";
import { logs, metrics, traceId, traces } from "../support/otlp.ts";
import { ALWAYS, at, countOf, named } from "../support/otlp-store.ts";
import { EVERYTHING, sourceContract } from "../support/source-contract.ts";
import { intakeContract } from "../support/store-contract/intake.ts";
import { rollupsContract } from "../support/store-contract/rollups.ts";
import { deal, diagnosisIn } from "./clickhouse/diagnosis.ts";
import { shardedDatabase, twoShardsConfig } from "./clickhouse/shards.ts";

const config = twoShardsConfig();
const clickhouse = await startClickHouse([`--config-file=${config}`]);
const journal = new Journal(await openState());
/** The engine expires rows by the real clock, and the tests' records have fixed dates. */
const retention = retentionSchema.parse({ records: "15000d", rollups: "15000d" });
let now = at(3600);
const defaults = { journal, bucketMs: 30 * SECOND, latenessMs: 15 * SECOND, retention, clock: () => now };
const open = (url, more = {}) => openClickHouseStore({ url, ...defaults, ...more });

// Two replicas that start at once on an empty server. Tests share them, since each new one costs two threads.
const url = clickhouse.newDatabase();
const [one, other] = await Promise.all([open(url), open(url)]);
let turn = 0;
const eitherReplica = new Proxy({}, { get: (_, method) => [one, other][turn++ % 2][method] });

afterAll(async () => {
  await Promise.all([one.close(), other.close()]);
  await clickhouse.close();
  await rm(dirname(config), { recursive: true });
});

const span = (service, trace, more = {}) => ({ service, trace, id: 1, start: at(1), ms: 5, ...more });
const toolCall = (service, trace, more = {}) =>
  span(service, trace, { attributes: { "gen_ai.tool.name": "refund", ...more } });
const busy = { kind: "busy", message: expect.stringContaining("ClickHouse") };

describe("rollups, with each call on the other replica", () => rollupsContract(eitherReplica));

describe("replicas", () => {
  test("agree on the store's id", () => {
    expect(one.id).toBe(other.id);
  });

  test.each(["dictionary", "sightings", "agent_spans"])(
    "count a batch once when the first try failed at %s and the next reached another",
    async (table) => {
      const trace = 20_000 + table.length;
      const line = { service: table, time: at(1), body: "again" };
      const batch = () => [traces(toolCall(table, trace)), logs(line, line)];
      await clickhouse.breakInserts(table);
      const [first] = await Promise.allSettled(batch().map((payload) => one.ingest(payload)));
      await clickhouse.breakInserts();
      expect(first).toMatchObject({ reason: busy });

      for (const replica of [other, one]) await Promise.all(batch().map((payload) => replica.ingest(payload)));
      const { items } = await one.series({ ...ALWAYS, subjects: [named(table)], families: ["requests", "logs"] });
      expect(items.map(({ values }) => values.count)).toEqual([[1], [2]]);
      expect((await other.logs({ ...ALWAYS, subject: named(table), limit: 9 })).items).toHaveLength(2);
      const stored = await other.agentSpans(0, 100);
      expect(stored.filter((one) => one.traceId === traceId(trace))).toHaveLength(1);
    },
  );

  test("give a cursor every agent span once, while they store them side by side", async () => {
    let cursor = (await one.agentSpans(0, 1000)).at(-1)?.position ?? 0;
    const read = [];
    const follow = async () => {
      const page = await eitherReplica.agentSpans(cursor, 7);
      cursor = page.at(-1)?.position ?? cursor;
      read.push(...page.map((one) => one.traceId));
      return page.length === 7;
    };
    const ids = Array.from({ length: 30 }, (_, index) => 30_000 + index);
    // Each batch repeats half of the one before, which the other replica took.
    const send = async (replica, starts) => {
      for (const start of starts) {
        await replica.ingest(traces(...ids.slice(start, start + 10).map((id) => toolCall("bot", id))));
      }
    };
    let sending = true;
    const sent = Promise.all([send(one, [0, 10, 20]), send(other, [5, 15])]).finally(() => (sending = false));
    while (sending) await Promise.all([follow(), new Promise((resolve) => setTimeout(resolve, 20))]);
    await sent;
    while (await follow());
    expect(read.toSorted()).toEqual(ids.map(traceId));
  });

  test("lose an erased text together, and keep their counts", async () => {
    const secret = "Zoë.o'hara@example.com";
    const failed = span("private", 40_001, { name: `mail ${secret}`, error: `no user ${secret}` });
    await one.ingest(traces(failed, toolCall("private", 40_002, { to: secret }), toolCall("private", 40_003)));
    await one.ingest(logs({ service: "private", time: at(1), body: `wrote to ${secret.toUpperCase()}` }));
    const change = { ...named("private"), kind: "config", time: at(1), version: "", previousVersion: "" };
    await one.recordChange({ ...change, description: `by ${secret}` });
    const query = { ...ALWAYS, subject: named("private"), subjects: [named("private")], order: "oldest", limit: 9 };
    const everything = async () => {
      const reads = ["series", "spans", "logs", "changes"].map((read) => other[read](query));
      return JSON.stringify(await Promise.all([...reads, other.agentSpans(0, 1000)]));
    };
    expect(await everything()).toMatch(/hara@/);

    const erasure = { values: [secret], traceIds: [traceId(40_003)] };
    const found = await one.erase({ ...erasure, dryRun: true });
    expect(found).toBeGreaterThanOrEqual(5);
    expect(await one.erase({ ...erasure, dryRun: false })).toBe(found);
    expect(await everything()).not.toMatch(/hara@/i);
    expect((await other.agentSpans(0, 1000)).filter(({ resource }) => resource.subject === "private")).toEqual([]);
    expect(await countOf(other, "requests", "private")).toBe(3);
    expect(await clickhouse.query(url, "SELECT count() FROM system.mutations WHERE command ILIKE '%hara@%'")).toEqual([
      [0],
    ]);
  });

  test("refuse and fail while ClickHouse is down, then wait for what senders have kept", async () => {
    await one.ingest(traces(span("steady", 50_001)));
    const { completeThrough } = await other.edges(ALWAYS);
    await clickhouse.stop();
    now += 5 * MINUTE;
    await expect(one.ingest(traces(span("steady", 50_002)))).rejects.toMatchObject(busy);
    for (const read of ["subjects", "series", "edges", "spans", "logs", "changes", "extent"]) {
      await expect(other[read]({ ...ALWAYS, order: "oldest", limit: 1 })).rejects.toMatchObject(busy);
    }
    await expect(other.agentSpans(0, 1)).rejects.toMatchObject(busy);
    await expect(open(url)).rejects.toMatchObject(busy);

    await clickhouse.start();
    await one.ingest(traces(span("steady", 50_002)));
    const query = { ...ALWAYS, subjects: [named("steady")], families: ["requests"] };
    expect(await other.series(query)).toMatchObject({ completeThrough, items: [{ values: { count: [2] } }] });
    now += MINUTE;
    expect((await other.series(query)).completeThrough).toBe(completeThrough + 6 * MINUTE);
  });
});

sourceContract("ClickHouse", {
  has: EVERYTHING,
  async load(telemetry) {
    const store = await open(clickhouse.newDatabase(), { clock: Date.now });
    const payloads = [traces(...telemetry.spans), logs(...telemetry.logs), metrics(...telemetry.points)];
    await Promise.all(payloads.map((payload) => store.ingest(payload)));
    return store;
  },
});

describe("intake", async () => {
  const store = await open(clickhouse.newDatabase());
  afterAll(() => store.close());
  intakeContract(store);
});

test("a store with other buckets, of a newer format or of another program is refused and left as it was", async () => {
  const foreign = clickhouse.newDatabase();
  const database = new URL(foreign).pathname.slice(1);
  await clickhouse.query(url, `CREATE DATABASE ${database}`);
  await clickhouse.query(foreign, "CREATE TABLE logs (line String) ENGINE = Memory");
  await expect(open(foreign)).rejects.toThrow("a table logs that is not Nightdesk's");
  await clickhouse.query(foreign, "CREATE VIEW nightdesk_store AS SELECT 2 AS format");
  await expect(open(foreign)).rejects.toThrow("written by a newer Nightdesk");
  expect(await clickhouse.query(foreign, "SHOW TABLES")).toEqual([["logs"], ["nightdesk_store"]]);
  await expect(open(url, { bucketMs: 5000 })).rejects.toThrow("has buckets of 30");
});

test("a wrong connection string is refused without being quoted", async () => {
  const refusalOf = (wrong) => open(wrong).catch(({ message }) => message);
  expect(await refusalOf(url.replace("@", "-not@"))).toMatch(/Authentication failed/);
  for (const wrong of [url.replace("http", "clickhouse"), `${url};DROP`, CLICKHOUSE_PASSWORD]) {
    expect(await refusalOf(wrong)).toMatch(/^NIGHTDESK_CLICKHOUSE_URL must look like http:\/\/USER:PASSWORD@/);
  }
});

test("records expire before their rollups, by the retention last set", async () => {
  const own = clickhouse.newDatabase();
  const start = Date.now() - 5 * DAY;
  let time = start;
  const first = await open(own, { clock: () => time });
  await first.ingest(traces({ ...toolCall("old", 1), start }));
  await first.close();
  // Its records are past the new retention, and have been read by no one.
  await clickhouse.query(own, "SYSTEM STOP TTL MERGES spans");
  time += 5 * DAY;
  const store = await open(own, { clock: () => time, retention: retentionSchema.parse({}) });
  onTestFinished(() => store.close());
  const window = { from: start - HOUR, to: start + HOUR };
  expect((await store.spans({ ...window, order: "oldest", limit: 1 })).items).toEqual([]);
  expect(await store.agentSpans(0, 1)).toEqual([]);
  expect((await store.ingest(traces({ ...span("old", 2), start }))).reason).toContain("too old");

  await clickhouse.query(own, "SYSTEM START TTL MERGES spans");
  await clickhouse.query(own, "OPTIMIZE TABLE spans FINAL");
  await expect.poll(() => clickhouse.query(own, "SELECT count() FROM spans"), { timeout: MINUTE }).toEqual([[0]]);
  expect((await store.series({ ...window, families: ["requests"] })).items).toMatchObject([{ values: { count: [1] } }]);
  time += 11 * DAY;
  expect((await store.series(window)).items).toEqual([]);
  expect(await store.extent()).toBeUndefined();
});

test("recorded outages get the same diagnosis on two replicas and two shards as in the embedded store", async () => {
  const { bucketMs } = defaults;
  const sharded = await shardedDatabase(clickhouse, bucketMs, retention);
  const [embedded, ...replicas] = await Promise.all([openTelemetryStore(), open(sharded), open(sharded)]);
  onTestFinished(() => Promise.all([embedded, ...replicas].map((store) => store.close())));
  for (const [seed, fault] of [
    [3, "network-delay"],
    [4, "cpu-hog"],
  ]) {
    const { lines, truth, window } = generateOutage({
      seed,
      faults: [fault],
      services: 10,
      minutes: 14,
      faultMinutes: 4,
    });
    const recorded = [...lines];
    await Promise.all([deal(recorded, [embedded]), deal(recorded, replicas)]);
    const asked = { onset: toMs(truth[0].onset), earliest: window.from, until: window.to };
    const expected = await diagnosisIn(embedded, asked);
    expect(expected.suspects[0].subject).toBe(truth[0].subject);
    expect(await diagnosisIn(replicas[0], asked)).toEqual(expected);
  }
  const byShard = await clickhouse.query(sharded, "SELECT count() FROM spans GROUP BY _shard_num");
  expect(byShard).toHaveLength(2);
  expect(await clickhouse.query(sharded, "SELECT count() FROM spans_local")).toEqual([[byShard[0][0] + byShard[1][0]]]);
});
