import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SECOND } from "../../../src/core/time.ts";
import { TOKEN } from "../../support/api.ts";
import { nightdesk, scratch, spawnServer } from "../../support/cli.ts";
import type { Kubernetes } from "../../support/kubernetes.ts";
import { listen } from "../../support/loopback.ts";
import { BAD, GOOD } from "../../support/payments.ts";
import { lineOf, type Sample, startAlertmanager, startPrometheus } from "../../support/prometheus.ts";

const INGEST_TOKEN = "alertmanager-test-token";
const PATIENTLY = { timeout: 120_000, interval: 250 };

const RULE = {
  alert: "HighErrorRate",
  expr: 'sum by (job) (rate(http_requests_total{code="500"}[4s])) / sum by (job) (rate(http_requests_total[4s])) > 0.1',
  for: "4s",
  labels: { severity: "critical" },
  annotations: { summary: "Over 10% of requests fail" },
};

/** The counters of a service that takes 50 requests a second, and fails half of them while it runs the bad version. */
function meter(since: number) {
  const totals = { 200: 0, 500: 0 };
  let last = since;
  return (time: number, version: string): Omit<Sample, "time">[] => {
    const requests = Math.round((time - last) / 20);
    const failures = version === BAD ? Math.round(requests / 2) : 0;
    [totals[200], totals[500], last] = [totals[200] + requests - failures, totals[500] + failures, time];
    return Object.entries(totals).map(([code, value]) => ({ name: "http_requests_total", labels: { code }, value }));
  };
}

export function alertTests(cluster: () => Kubernetes) {
  test("Prometheus fires through Alertmanager, an approval rolls back a Deployment, and fresh data closes the incident", () =>
    alertToRollback(cluster()));
}

async function alertToRollback(cluster: Kubernetes) {
  const space = await cluster.namespace("pay");
  await space.deploy("payments", `payments:${GOOD}`);
  // No pod runs, so the service behaves as the Deployment's image would.
  const running = async () => (await space.image("payments")).replace("payments:", "");
  const began = Date.now() - 300 * SECOND;
  const read = meter(began);
  const exporter = await listen(async (_, response) => {
    const version = await running();
    response.setHeader("content-type", "text/plain; version=0.0.4");
    response.end(`${read(Date.now(), version).map(lineOf).join("\n")}\n`);
  });
  onTestFinished(exporter.close);
  const instance = `127.0.0.1:${exporter.port}`;
  const past = Array.from({ length: 300 }, (_, second) => began + second * SECOND).flatMap((time) =>
    read(time, GOOD).map((one) => ({ ...one, time, labels: { ...one.labels, job: "payments", instance } })),
  );

  // Each of the three needs another's address, so Nightdesk's port is chosen first.
  const desk = await listen();
  const http_config = { authorization: { credentials: INGEST_TOKEN } };
  const alertmanager = await startAlertmanager({
    route: { receiver: "nightdesk", group_wait: "0s", group_interval: "1s", repeat_interval: "2s" },
    receivers: [
      { name: "nightdesk", webhook_configs: [{ url: `${desk.url}/api/v1/alerts/alertmanager`, http_config }] },
    ],
  });
  onTestFinished(alertmanager.close);
  const prometheus = await startPrometheus(
    past,
    {
      global: { scrape_interval: "1s", evaluation_interval: "1s" },
      scrape_configs: [{ job_name: "payments", static_configs: [{ targets: [instance] }] }],
      alerting: { alertmanagers: [{ static_configs: [{ targets: [new URL(alertmanager.url).host] }] }] },
    },
    [RULE],
  );
  onTestFinished(prometheus.close);

  const config = join(scratch(), "nightdesk.yaml");
  const settings = {
    detection: { bucket: "2s", lateness: "1s" },
    prometheus: { url: prometheus.url, scrapeInterval: "1s", detect: false },
    kubernetes: [space.settings],
    actions: [{ name: "roll-back", target: { subject: "payments" }, kubernetes: { do: "rollback" } }],
  };
  writeFileSync(config, JSON.stringify(settings));
  await desk.close();
  const environment = { NIGHTDESK_INGEST_TOKEN: INGEST_TOKEN };
  const { api, url } = await spawnServer(scratch(), ["--config", config], environment, ["--port", `${desk.port}`]);
  const doctor = await nightdesk(["doctor", "--config", config, "--url", url], { NIGHTDESK_TOKEN: TOKEN });
  expect(doctor).toMatchObject({ code: 0, stdout: expect.stringContaining("of 1 subject, such as payments.") });

  expect(doctor.stdout).toContain("roll-back found pay/payments, and may change it.");

  const scraped = async () =>
    await (await fetch(`${prometheus.url}/api/v1/query?query=count_over_time(up[1m])>3`)).text();
  await expect.poll(scraped, PATIENTLY).toContain("payments");
  await space.deploy("payments", `payments:${BAD}`);
  const incident = async () => {
    const { items } = await api.get("/incidents");
    return items.length === 1 ? api.get(`/incidents/${items[0].id}`) : items;
  };
  await expect
    .poll(incident, PATIENTLY)
    .toMatchObject({ title: "Bad release of payments", phase: "awaiting-approval" });
  const { signals, diagnosis, approvals } = await incident();
  expect(signals).toMatchObject([{ origin: "alerts", alert: { vendor: "Alertmanager", name: "HighErrorRate" } }]);
  const cited = await api.get(`/evidence/${diagnosis.symptoms[0].evidence[0]}`);
  expect(cited.queries).toContainEqual(expect.stringContaining("rate(http_requests_total"));

  const { id, digest, request } = approvals.at(-1);
  expect(request.proposal.title).toBe(`Roll payments back to revision 1 (${GOOD})`);
  expect((await api.get(`/evidence/${request.proposal.evidence[0]}`)).outcome.result.live.revisions).toHaveLength(2);
  await api.post(`/approvals/${id}/approve`, { digest });
  await expect.poll(incident, PATIENTLY).toMatchObject({ resolution: "recovered" });
  expect(await running()).toBe(GOOD);
  expect((await space.get("payments")).metadata.annotations["deployment.kubernetes.io/revision"]).toBe("3");
  expect((await incident()).verification.summary).toContain("0% of requests to payments");
}
