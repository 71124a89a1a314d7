import { afterAll, expect, test } from "vitest";
import { DT_INGEST_TOKEN, DT_TOKEN, startTenant } from "../../test/support/dynatrace.ts";
import { logs, metrics } from "../../test/support/otlp.ts";

let now = Date.parse("2027-03-01T12:00:00Z");
const tenant = await startTenant({ clock: () => now, lagMs: 45_000 });
afterAll(tenant.close);

async function ask(query: string) {
  const reply = await tenant.post("/platform/storage/query/v1/query:execute", { query, requestTimeoutMilliseconds: 1 });
  const { result, error } = await reply.json();
  return result?.records ?? error.details.errorType;
}

test.for([
  [415, `Api-Token ${DT_INGEST_TOKEN}`, "application/json", "{}"],
  [400, `Api-Token ${DT_INGEST_TOKEN}`, "application/x-protobuf", "not protobuf"],
  [401, `Bearer ${DT_INGEST_TOKEN}`, "application/x-protobuf", ""],
  [401, `Api-Token ${DT_TOKEN}`, "application/x-protobuf", ""],
  [200, `Bearer ${DT_TOKEN}`, "application/x-protobuf", ""],
] as const)("OTLP gets %i with %s and %s", async ([status, authorization, type, body]) => {
  const headers = { authorization, "content-type": type };
  expect((await fetch(`${tenant.url}/api/v2/otlp/v1/traces`, { method: "POST", headers, body })).status).toBe(status);
});

test("a cumulative counter is rejected", async () => {
  const point = { service: "a", name: "sales", time: now, value: 1 };
  expect((await tenant.send(metrics({ ...point, type: "cumulative" }))).status).toBe(400);
  expect((await tenant.send(metrics({ ...point, type: "delta" }))).status).toBe(200);
});

test("what it is sent can be read only after the lag, with DQL's types", async () => {
  await tenant.send(logs({ service: "a", time: now - 1, body: "hello" }));
  const query = "fetch logs | fields content, half = 7 / 2, exact = 7.0 / 2, mixed = content == 1, timestamp";
  expect(await ask(query)).toEqual([]);
  now += 45_000;
  expect(await ask(query)).toEqual([
    { content: "hello", half: "3", exact: 3.5, mixed: null, timestamp: "2027-03-01T11:59:59.999000000Z" },
  ]);
});

test.for([
  ['fetch logs | filter content = = "a"', "PARSE_ERROR"],
  ['fetch logs | filter content == "a', "PARSE_ERROR"],
  ["fetch dt.metric", "UNKNOWN_DATA_OBJECT"],
  ["fetch logs | fields content | sort timestamp", "FIELD_DOES_NOT_EXIST"],
  ["fetch spans | summarize slow = percentile(duration, 95, rollup: avg)", "UNKNOWN_PARAMETER_DEFINED"],
  ['fetch logs, timeframe: "2027-03-01T12:00:00Z/2027-03-01T11:00:00Z"', "INVALID_TIMEFRAME"],
  ["fetch logs | fields n = length(content)", "NOT_IN_STAND_IN"],
])("%s is refused", async ([query, type]) => {
  expect(await ask(query)).toBe(type);
});
