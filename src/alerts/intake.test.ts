import { createHmac } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { alertOf, messageOf } from "../../test/support/alerts.ts";
import { apiAt } from "../../test/support/api.ts";
import { BAD, GOOD, startPayments } from "../../test/support/payments.ts";
import { BUCKET, INGEST_TOKEN, openStage } from "../../test/support/stage.ts";
import { HOUR, MINUTE } from "../core/time.ts";
import { itemsOrNone } from "../sources/combined.ts";

type Stage = Awaited<ReturnType<typeof openStage>>;

async function notify(stage: Stage, alerts: object[], more: object = {}) {
  await apiAt(stage.server.url, INGEST_TOKEN).post("/alerts/alertmanager", messageOf(alerts, more));
  await stage.settle();
}

const resolved = (alert: object) => ({ ...alert, status: "resolved" });

test("with no telemetry, an alert has one incident through repeats, restarts and a closing", async () => {
  const stage = await openStage({});
  const alert = alertOf({ service: "orders" }, stage.now() - 3 * MINUTE);
  await stage.api.post("/alerts/alertmanager", messageOf([alert]));
  await stage.restart();
  const { id, ...opened } = await stage.incident();
  expect(opened).toMatchObject({
    subject: "orders",
    onsetAt: alert.startsAt,
    severity: "critical",
    phase: "escalated",
  });
  expect(opened.title).toBe("Alertmanager reports HighErrorRate on orders: Too many requests fail.");

  await stage.api.post(`/incidents/${id}/acknowledge`);
  await notify(stage, [alert]);
  expect(await stage.incident()).toMatchObject({ acknowledgedBy: expect.any(String), investigations: 1 });

  await notify(stage, [resolved(alert)]);
  await notify(stage, [alert]);
  expect(await stage.incident()).toMatchObject({ phase: "verifying" });
  await stage.pass(11 * MINUTE, 2 * MINUTE);
  expect(await stage.incident()).toMatchObject({
    phase: "escalated",
    escalation: "Recovery is unproven. There is no telemetry of orders to judge it by.",
  });

  const again = alertOf({ service: "orders" }, stage.now());
  await notify(stage, [again]);
  await notify(stage, [resolved(alert)]);
  expect((await stage.incident()).signals[0].clearedAt).toBeUndefined();
  await stage.pass(MINUTE);
  await stage.api.post(`/incidents/${id}/close`);
  await notify(stage, [again]);
  expect(await stage.incident()).toMatchObject({ phase: "resolved" });

  await stage.pass(MINUTE);
  await notify(stage, [alertOf({ service: "orders" }, stage.now())]);
  expect((await stage.incidents()).map(({ phase }) => phase)).toEqual(["resolved", "escalated"]);
  await stage.pass(26 * HOUR);
  expect((await stage.incidents())[1].signals).toMatchObject([{ lapsed: true }]);
});

test("a storm is one incident, whether cut short or sent in pieces, and other trouble stays apart", async () => {
  const stage = await openStage({});
  const storm = Array.from({ length: 1000 }, (_, index) =>
    alertOf({ service: `service-${index % 250}`, pod: `pod-${index}`, env: "prod" }, stage.now() - index * 100),
  );
  await notify(stage, storm.slice(0, 3));
  expect(await stage.incidents()).toHaveLength(3);
  const apart = [
    alertOf({ service: "service-1", env: "staging" }, stage.now()),
    alertOf({ service: "archive", env: "prod" }, stage.now() - HOUR),
  ];
  await notify(stage, apart, { groupKey: "other" });
  await notify(stage, storm);
  await notify(stage, storm.slice(0, 10), { truncatedAlerts: 990 });

  const open = async () => (await stage.incidents()).filter(({ resolution }) => !resolution);
  const firing = ({ signals }: { signals: { clearedAt?: string }[] }) => signals.filter((one) => !one.clearedAt).length;
  expect((await open()).map(firing)).toEqual([250, 1, 1]);
  expect((await open())[0].title).toMatch(/With it came 249 alerts on other subjects\.$/);
  await notify(stage, storm.slice(0, 10).map(resolved), { truncatedAlerts: 990 });
  expect((await open()).map(firing)).toEqual([0, 1, 1]);
});

test("an alert is investigated from before it fired, and only healthy traffic closes it", async () => {
  const payments = await startPayments("payments", "prod");
  // Detection is still learning, so the alert is all that tells of the trouble.
  const stage = await openStage({ ...payments.declared(), detection: { learning: "2h" } }, [payments]);
  await stage.pass(10 * MINUTE);
  payments.release(BAD);
  await stage.pass(6 * MINUTE);
  const alert = alertOf({ service: "payments" }, stage.now() - BUCKET);
  await notify(stage, [alert]);
  expect(await stage.incident()).toMatchObject({
    title: "Bad release of payments",
    environment: "prod",
    phase: "awaiting-approval",
    signals: [{ origin: "alerts" }],
  });

  await notify(stage, [resolved(alert)]);
  await stage.pass(11 * MINUTE, 2 * MINUTE);
  expect((await stage.incident()).escalation).toMatch(/^It has not recovered\. 100% of requests to payments/);
  payments.release(GOOD);
  await stage.pass(5 * MINUTE);
  expect(await stage.incident()).toMatchObject({ resolution: "healed", verification: { verdict: "recovered" } });
});

test("Grafana is let in by a token or its signature, and maintenance holds an alert back until it ends", async () => {
  const maintenance = [{ subject: "orders", from: "2027-03-01T11:00:00Z", to: "2027-03-01T12:10:00Z" }];
  const grafana = { secret: "shared-with-grafana", timestampHeader: "X-Sent" };
  const stage = await openStage({ grafana, detection: { maintenance } });
  const message = messageOf([alertOf({ service: "orders" }, stage.now(), { values: null })], { version: "1" });
  const body = JSON.stringify(message, null, 1);
  const signed = async (secret: string, sentAt: number) => {
    const signature = createHmac("sha256", secret)
      .update(`${sentAt / 1000}:${body}`)
      .digest("hex");
    const headers = { "x-grafana-alerting-signature": signature, "x-sent": String(sentAt / 1000) };
    return (await fetch(`${stage.server.url}/api/v1/alerts/grafana`, { method: "POST", headers, body })).status;
  };
  expect(await signed("another", stage.now())).toBe(401);
  expect(await signed(grafana.secret, stage.now() - HOUR)).toBe(401);
  for (const vendor of ["grafana", "alertmanager"]) {
    expect((await apiAt(stage.server.url, null).send("POST", `/alerts/${vendor}`, message)).status).toBe(401);
  }
  expect(await signed(grafana.secret, stage.now())).toBe(200);
  expect(await stage.api.post("/alerts/grafana", message)).toEqual({ accepted: 1 });
  await stage.pass(5 * MINUTE);
  expect(await stage.incidents()).toEqual([]);
  await stage.pass(5 * MINUTE);
  expect(await stage.incident()).toMatchObject({ subject: "orders", signals: [{ alert: { vendor: "Grafana" } }] });
});

/** Only an alert tells of a bad release, and its rollback has just been approved. */
async function rolledBack() {
  const payments = await startPayments();
  const stage = await openStage({ ...payments.declared(), detection: { learning: "2h" } }, [payments]);
  await stage.pass(10 * MINUTE);
  payments.release(BAD);
  await stage.pass(4 * MINUTE);
  const alert = alertOf({ service: "payments" }, stage.now() - BUCKET);
  await notify(stage, [alert]);
  await stage.decide((await stage.incident()).approvals[0], "approve");
  return { payments, stage, alert };
}

test("a fix that leaves both the alert and the data bad is offered for undoing on time", async () => {
  const { payments, stage } = await rolledBack();
  payments.failing = true;
  await stage.pass(11 * MINUTE, 6 * MINUTE);
  expect((await stage.incident()).approvals.at(-1).request.proposal).toMatchObject({ purpose: "undo" });
});

test.each([
  { late: 16, resolution: "recovered", escalation: undefined },
  { late: 32, resolution: "healed", escalation: expect.stringContaining("A signal is still firing") },
])("a good fix is never offered for undoing when its alert resolves $late minutes late", async (row) => {
  const { stage, alert } = await rolledBack();
  await stage.pass(row.late * MINUTE, 8 * MINUTE);
  expect((await stage.incident()).escalation).toEqual(row.escalation);

  await notify(stage, [resolved(alert)]);
  await stage.pass(4 * MINUTE, 2 * MINUTE);
  expect(await stage.incident()).toMatchObject({ resolution: row.resolution, approvals: [{ status: "approved" }] });
});

test("an alert opens its incident while the telemetry store is down", async () => {
  const stage = await openStage({});
  for (const read of ["subjects", "edges"] as const)
    vi.spyOn(stage.server.nightdesk.telemetry, read).mockRejectedValue(new Error("The store does not answer."));
  await notify(stage, [alertOf({ service: "orders" }, stage.now())]);
  expect(await stage.incident()).toMatchObject({ subject: "orders", phase: "escalated" });
});

test("a store that hangs is not waited for", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const items = itemsOrNone(new Promise(() => {}));
  vi.advanceTimersByTime(MINUTE / 4);
  expect(await items).toEqual([]);
});
