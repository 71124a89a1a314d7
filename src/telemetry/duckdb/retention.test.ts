import { randomBytes } from "node:crypto";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { logs, metrics, traces } from "../../../test/support/otlp.ts";
import { ALWAYS, at, countOf, dataFolder, openStore } from "../../../test/support/otlp-store.ts";
import { DAY, HOUR, MINUTE } from "../../core/time.ts";
import { retentionSchema } from "../settings.ts";

const toolCall = (trace, start) => ({
  service: "bot",
  trace,
  id: 1,
  start,
  ms: 5,
  attributes: { "gen_ai.tool.name": "x" },
});

test("records expire before their rollups, and positions are never used again", async () => {
  const directory = await dataFolder();
  let now = at(10);
  const options = { directory, clock: () => now };
  let store = await openStore(options);
  await store.ingest(traces(toolCall(1, at(0))));
  await store.ingest(logs({ service: "bot", time: at(0), body: "hello" }));
  await store.ingest(metrics({ service: "bot", time: at(0), name: "heat", value: 1 }));
  expect((await store.series(ALWAYS)).completeThrough).toBe(at(-30));
  expect((await store.ingest(traces(toolCall(2, now + 2 * HOUR)))).reason).toContain("check its clock");
  const [{ position }] = await store.agentSpans(0, 1);
  const { items: rollups } = await store.series(ALWAYS);

  now += 4 * DAY;
  const query = { ...ALWAYS, order: "oldest", limit: 1 };
  expect([...(await store.spans(query)).items, ...(await store.logs(query)).items]).toEqual([]);
  expect(await store.agentSpans(0, 1)).toEqual([]);
  await store.close();
  store = await openStore(options);
  expect((await store.ingest(traces(toolCall(3, at(1))))).reason).toContain("too old");
  expect((await store.series(ALWAYS)).items).toEqual(rollups);

  now += 12 * DAY;
  expect((await store.series(ALWAYS)).items).toEqual([]);
  expect((await store.subjects(ALWAYS)).items).toEqual([]);
  expect(await store.extent()).toBeUndefined();
  await store.ingest(traces(toolCall(4, now)));
  expect(await store.agentSpans(position, 9)).toMatchObject([{ start: now }]);
  expect(await countOf(store, "requests", "bot")).toBe(1);
});

async function sizeOf(directory) {
  const sizes = (await readdir(directory)).map(async (name) => (await stat(join(directory, name))).size);
  return (await Promise.all(sizes)).reduce((sum, size) => sum + size, 0);
}

/** About a megabyte that does not compress. */
const noise = (time) =>
  logs(
    ...Array.from({ length: 100 }, () => ({
      service: "loud",
      time,
      body: `noise\n${randomBytes(7500).toString("base64")}`,
    })),
  );

test("the folder stays within its size, and keeps the newest records and all the rollups", async () => {
  const directory = await dataFolder();
  let now = at(0);
  const store = await openStore({ directory, clock: () => now, retention: retentionSchema.parse({ size: "20MB" }) });
  for (let minute = 0; minute < 28; minute++) {
    now += MINUTE;
    expect(await store.ingest(noise(now))).toMatchObject({ count: 0 });
    expect(await sizeOf(directory)).toBeLessThan(20e6);
    const { items } = await store.logs({ from: now - 2 * MINUTE, to: now - MINUTE, limit: 1 });
    expect(items).toHaveLength(minute < 2 ? 0 : 1);
  }
  expect(await countOf(store, "logs", "loud")).toBe(2800);
});

test("when the newest telemetry alone fills the store, more is refused until that can go", async () => {
  const directory = await dataFolder();
  let now = at(0);
  const store = await openStore({ directory, clock: () => now, retention: retentionSchema.parse({ size: "20MB" }) });
  const flood = async () => {
    for (let batch = 0; batch < 20; batch++) await store.ingest(noise(now));
  };
  await expect(flood()).rejects.toMatchObject({ kind: "busy", message: expect.stringContaining("retention size") });
  expect(await sizeOf(directory)).toBeLessThan(20e6);
  now += 2 * MINUTE;
  expect(await store.ingest(noise(now))).toMatchObject({ count: 0 });
});
