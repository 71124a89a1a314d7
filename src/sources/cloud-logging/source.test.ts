import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { type LogEntry, startCloudLogging } from "../../../test/support/cloud-logging.ts";
import { openSource } from "../../../test/support/integrations.ts";
import { sourceContract } from "../../../test/support/source-contract.ts";
import { MINUTE, toInstant } from "../../core/time.ts";

const NOW = Date.now();
const WINDOW = { from: NOW - 10 * MINUTE, to: NOW };
const ORDERS = { subject: "orders", environment: "", namespace: "" };

function entry(service_name: string, more: object, time = NOW - MINUTE): LogEntry {
  return { timestamp: toInstant(time), resource: { type: "cloud_run_revision", labels: { service_name } }, ...more };
}

sourceContract("Cloud Logging", {
  has: ["logLines"],
  async load({ logs }) {
    // A project holds one environment.
    const entries = logs
      .filter(({ environment }) => environment === "prod")
      .map(({ service, body, time, severity }) =>
        entry(service, { textPayload: body, severity: severity && "ERROR" }, time),
      );
    const stand = await startCloudLogging(entries);
    const { source } = await openSource(
      { cloudLogging: { ...stand.settings, environment: "prod" } },
      stand.environment,
    );
    return { ...source, close: stand.close };
  },
});

async function open(entries: LogEntry[], more: object = {}) {
  const stand = await startCloudLogging(entries);
  onTestFinished(stand.close);
  return { stand, ...(await openSource({ cloudLogging: stand.settings, ...more }, stand.environment)) };
}

test("each kind of payload is read, under the subject's aliases, and warnings are counted", async () => {
  const trace = "0123456789abcdef0123456789abcdef";
  const { source } = await open(
    [
      entry("orders", { severity: "ERROR", jsonPayload: { message: "Charge 1 failed" } }, NOW - 3 * MINUTE),
      entry("orders-v2", { severity: "CRITICAL", textPayload: "Charge 2 failed" }, NOW - 2 * MINUTE),
      entry("orders", {
        httpRequest: { requestMethod: "GET", requestUrl: "/", status: 200 },
        trace: `projects/p/traces/${trace}`,
      }),
      entry("payments", { severity: "ERROR", textPayload: "other" }),
    ],
    { subjects: { aliases: { "orders-v2": "orders" } } },
  );
  expect((await source.logs({ ...WINDOW, subject: ORDERS, limit: 9 })).items).toMatchObject([
    { ...ORDERS, body: "GET / 200", severity: 9, traceId: trace },
    { ...ORDERS, body: "Charge 2 failed", severity: 21 },
    { ...ORDERS, body: "Charge 1 failed", severity: 17 },
  ]);
  expect((await source.series({ ...WINDOW, subjects: [ORDERS] })).items).toMatchObject([
    {
      name: "Charge <*> failed",
      detail: "error",
      values: { count: [1, 1] },
      query: expect.stringContaining("WARNING"),
    },
  ]);
});

test("whatever is searched for stays text", async () => {
  const entries: LogEntry[] = [];
  const { source, stand } = await open(entries);
  stand.emptyPages = 0;
  const piece = fc.constantFrom('"', "\\", " OR ", ")", "\n", "--", "x", "severity>=");
  const text = fc.array(piece, { minLength: 1, maxLength: 6 }).map((pieces) => `a${pieces.join("")}z`);
  await fc.assert(
    fc.asyncProperty(text, async (odd) => {
      entries.splice(0, 2, entry(odd, { textPayload: odd }), entry("orders", { textPayload: "plain" }));
      const { items } = await source.logs({ ...WINDOW, subject: { ...ORDERS, subject: odd }, contains: odd, limit: 9 });
      expect(items.map(({ body }) => body)).toEqual([odd]);
    }),
    { seed: 6, numRuns: 25 },
  );
});

test("an unfinished search, a quota and a refused credential never read as nothing", async () => {
  const { source, stand, connection } = await open([entry("orders", { severity: "ERROR", textPayload: "down" })]);
  const query = { ...WINDOW, limit: 9 };
  stand.refusals = [429];
  expect((await source.logs(query)).items).toHaveLength(1);
  stand.emptyPages = 100;
  for (const reading of [await source.logs(query), await source.series(WINDOW)]) {
    expect(reading).toMatchObject({ items: [], truncated: true, failures: [expect.stringContaining("5 pages")] });
  }
  stand.refusals = [401, 403];
  await expect(source.logs(query)).rejects.toThrow("revoked or expired");
  await expect(connection.check()).rejects.toThrow("roles/logging.viewer");
  expect(connection.state()).toMatchObject({ status: "failing" });
});
