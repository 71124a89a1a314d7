import type { ServerResponse } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { alertOf, messageOf } from "../../../test/support/alerts.ts";
import { openSource } from "../../../test/support/integrations.ts";
import { listen } from "../../../test/support/loopback.ts";
import { BAD, startPayments } from "../../../test/support/payments.ts";
import { openStage } from "../../../test/support/stage.ts";
import { MINUTE, SECOND, toInstant } from "../../core/time.ts";
import { checkRecovery } from "../../detect/recovery.ts";
import { Reader } from "../../investigate/reader.ts";

/** What a real Prometheus cannot be made to do on cue. Its answers are tested in test/real. */

const NOW = Date.parse("2027-03-01T12:00:00Z");
const QUERY = { from: NOW - 2 * MINUTE, to: NOW, name: "depth" };
const metrics = [{ name: "depth", query: "queue_depth" }];

type Answer = (asked: URLSearchParams, response: ServerResponse) => unknown;

async function standIn(answer: Answer) {
  const stand = { answer, calls: 0 };
  const server = await listen((request, response) => {
    stand.calls += 1;
    stand.answer(new URL(request.url ?? "", "http://stand-in").searchParams, response);
  });
  onTestFinished(server.close);
  return Object.assign(stand, { url: server.url });
}

function matrix(valuesFor: (asked: URLSearchParams) => unknown[], more: object = {}): Answer {
  return (asked, response) => {
    const result = [{ metric: { service: "orders" }, values: valuesFor(asked) }];
    response.end(JSON.stringify({ status: "success", data: { resultType: "matrix", result }, ...more }));
  };
}

test("what is no number is a gap, a warning marks the answer as partial, and a long range is paged", async () => {
  const values = ["NaN", "+Inf", "4"].map((value, index) => [NOW / SECOND - 60 + 30 * index, value]);
  const stand = await standIn(matrix(() => values, { warnings: ["store 2 is down", "PromQL info: not a counter"] }));
  const { source } = await openSource({ prometheus: { url: stand.url, metrics } }, {}, () => NOW);
  expect(await source.series(QUERY)).toMatchObject({
    items: [{ times: [NOW - 30 * SECOND], values: { value: [4] }, query: "queue_depth" }],
    truncated: true,
    failures: ["Prometheus answered in part: store 2 is down"],
  });

  stand.answer = matrix((asked) => {
    const [start = 0, end = 0] = ["start", "end"].map((name) => Number(asked.get(name)));
    return (end - start) / 30 > 11_000 ? [] : [start, end].map((time) => [time, "1"]);
  });
  const { items } = await source.series({ ...QUERY, from: NOW - 15_000 * 30 * SECOND });
  expect(items.map(({ times }) => times.map((time) => (NOW - time) / 30_000))).toEqual([[15_000, 5001, 5000, 1]]);
});

test("each failure names its cause, and a server that asks for a rest gets one", async () => {
  let now = NOW;
  const stand = await standIn(() => {});
  const { source, connection } = await openSource({ prometheus: { url: stand.url, metrics } }, {}, () => now);
  for (const [status, body, cause] of [
    [401, "", "missing, wrong or expired"],
    [422, '{"status":"error","error":"too many samples"}', "422: too many samples"],
    [200, "<html>Sign in</html>", "check the URL"],
    [429, "slow down", "429: slow down"],
  ] as const) {
    stand.answer = (_, response) => response.writeHead(status, { "retry-after": "60" }).end(body);
    await expect(source.series(QUERY)).rejects.toThrow(cause);
  }
  stand.answer = matrix(() => [[NOW / SECOND, "1"]]);
  await expect(source.series(QUERY)).rejects.toThrow("429");
  expect([stand.calls, connection.state().status]).toEqual([4, "failing"]);
  now += MINUTE;
  expect((await source.series(QUERY)).items).toHaveLength(1);
  expect(connection.state().status).toBe("ok");
});

test("while a source hangs, the server starts, alerts get in, and our own telemetry is still diagnosed", async () => {
  const stand = await standIn(() => {});
  const payments = await startPayments();
  const stage = await openStage({ prometheus: { url: stand.url, timeout: "50ms" } }, [payments]);
  await stage.pass(5 * MINUTE);
  payments.release(BAD);
  await stage.pass(3 * MINUTE);
  await stage.api.post("/alerts/alertmanager", messageOf([alertOf({ service: "payments" }, stage.now())]));
  await stage.settle();

  const { title, diagnosis, signals } = await stage.incident();
  expect(title).toBe("Bad release of payments");
  expect(diagnosis.gaps).toContain("Prometheus could not be read: it gave no answer in 50 ms");
  expect(signals).toContainEqual(expect.objectContaining({ origin: "alerts" }));
  const read = { subject: "ledger", family: "metrics", from: "2027-03-01T12:00:00Z", to: "2027-03-01T12:05:00Z" };
  expect(await stage.api.post("/reads/series", read)).toMatchObject({ kind: "failed" });
  expect((await stage.api.get("/integrations")).items).toMatchObject([{ name: "Prometheus", status: "failing" }]);
  await stage.restart({});
  expect(new Set(stage.errors.splice(0))).toEqual(
    new Set(["Prometheus could not be read: it gave no answer in 50 ms"]),
  );
});

test.each([
  { warnings: [], verdict: "recovered", says: "back to normal" },
  { warnings: ["store 2 is down"], verdict: "no-data", says: "only in part" },
])("healthy figures with the warnings $warnings give $verdict", async ({ warnings, verdict, says }) => {
  const steady = (asked: URLSearchParams) => {
    const [start = 0, end = 0] = ["start", "end"].map((name) => Number(asked.get(name)));
    return Array.from({ length: (end - start) / 30 + 1 }, (_, index) => [start + 30 * index, "4"]);
  };
  const stand = await standIn((asked, response) =>
    asked.has("query") ? matrix(steady, { warnings })(asked, response) : response.end('{"status":"success"}'),
  );
  const depth = [{ name: "queue_depth", query: "queue_depth" }];
  const { source } = await openSource({ prometheus: { url: stand.url, metrics: depth } }, {}, () => NOW);
  const reader = new Reader({ source, clock: () => NOW, newId: () => "ev" });
  const alert = { subject: "orders", environment: "", namespace: "", onsetAt: toInstant(NOW - 20 * MINUTE) };
  const window = { from: NOW - 10 * MINUTE, to: NOW };
  expect(await checkRecovery([alert], window, reader, { bucket: 30 * SECOND })).toMatchObject({
    verdict,
    summary: expect.stringContaining(says),
  });
});
