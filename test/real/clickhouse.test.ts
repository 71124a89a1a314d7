import { afterAll, describe } from "vitest";
import { openState } from "../../src/state/database.ts";
import { Journal } from "../../src/state/journal.ts";
import { openClickHouseStore } from "../../src/telemetry/clickhouse/open.ts";
import { retentionSchema } from "../../src/telemetry/settings.ts";
import { startClickHouse } from "../support/clickhouse.ts";
import { logs, metrics, traces } from "../support/otlp.ts";
import { at } from "../support/otlp-store.ts";
import { EVERYTHING, sourceContract } from "../support/source-contract.ts";
import { intakeContract } from "../support/store-contract/intake.ts";
import { rollupsContract } from "../support/store-contract/rollups.ts";

const clickhouse = await startClickHouse();
const journal = new Journal(await openState());
/** The engine expires rows by the real clock, and the tests' records have fixed dates. */
const retention = retentionSchema.parse({ records: "15000d", rollups: "15000d" });
const open = (url, more = {}) =>
  openClickHouseStore({
    url,
    journal,
    bucketMs: 30_000,
    latenessMs: 15_000,
    retention,
    clock: () => at(3600),
    ...more,
  });

const url = clickhouse.newDatabase();
const stores = await Promise.all([open(url), open(url)]);
let turn = 0;
/** Each call goes to another replica than the last. */
const anyReplica = new Proxy({}, { get: (_, method) => stores[turn++ % stores.length][method] });

afterAll(async () => {
  await Promise.all(stores.map((store) => store.close()));
  await clickhouse.close();
});

sourceContract("ClickHouse", {
  has: EVERYTHING,
  async load(telemetry) {
    const store = await open(clickhouse.newDatabase(), { clock: Date.now });
    for (const payload of [traces(...telemetry.spans), logs(...telemetry.logs), metrics(...telemetry.points)]) {
      await store.ingest(payload);
    }
    return store;
  },
});

describe("rollups, with each call on another replica", () => rollupsContract(anyReplica));
describe("intake", async () => {
  const store = await open(clickhouse.newDatabase());
  afterAll(() => store.close());
  intakeContract(store);
});
