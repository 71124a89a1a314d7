import { expect, onTestFinished, test } from "vitest";
import { MINUTE, SECOND } from "../../src/core/time.ts";
import { openSource } from "../support/integrations.ts";
import { type Sample, startPrometheus } from "../support/prometheus.ts";
import { sourceContract } from "../support/source-contract.ts";
import { openStage } from "../support/stage.ts";

sourceContract("Prometheus", {
  has: ["metrics", "subjects", "changes"],
  async load({ points, spans }) {
    const past = [
      ...points.map(({ name, service, environment, instance, labels, time, value }) => ({
        ...{ name, time, value },
        labels: { service, environment, instance, ...labels },
      })),
      ...spans
        .filter(({ kind }) => !kind)
        .flatMap(({ service, environment, version = "1", start: time }) => [
          { name: "app_build_info", labels: { service, environment, version }, time, value: 1 },
          { name: "up", labels: { job: service, environment }, time, value: 1 },
        ]),
    ];
    const { url, close } = await startPrometheus(past);
    const metrics = [
      { name: "queue", by: ["lane"] },
      { name: "sales", kind: "counter" },
      // The contract counts on no metrics but its own, so this only names subjects.
      { name: "up", query: 'up{job!="orders"} or up{environment="staging"}' },
    ];
    return { ...(await openSource({ prometheus: { url, metrics } })).source, close };
  },
});

/** The time at which a stage begins. */
const NOON = Date.parse("2027-03-01T12:00:00Z");

/** Scrapes, 15 s apart, of a service that serves 20 requests a second and goes wrong from 12:05 to 12:15. */
function history(service: string, fault?: "errors" | "slow"): Sample[] {
  const totals = new Map<string, number>();
  const samples: Sample[] = [];
  for (let time = NOON - 20 * MINUTE; time < NOON + 30 * MINUTE; time += 15 * SECOND) {
    const isBad = time > NOON + 5 * MINUTE && time <= NOON + 15 * MINUTE;
    const add = (name: string, more: object, increase: number) => {
      const labels = { job: service, instance: "a", ...more };
      const key = JSON.stringify([name, labels]);
      totals.set(key, (totals.get(key) ?? 0) + increase);
      samples.push({ name, labels, time, value: totals.get(key) ?? 0 });
    };
    const requests = 300 + (time % 7);
    const failures = isBad && fault === "errors" ? 120 : 0;
    const seconds = (isBad && fault === "slow" ? 0.9 : 0.04) + (time % 11) / 5000;
    add("http_requests_total", { code: 200 }, requests - failures);
    // As with real client libraries, the series of failures begins with the first one.
    if (fault === "errors" && time > NOON + 5 * MINUTE) add("http_requests_total", { code: 500 }, failures);
    add("http_request_duration_seconds_count", {}, requests);
    add("http_request_duration_seconds_sum", {}, requests * seconds);
    for (const le of [0.05, 0.25, 1, Infinity]) {
      add("http_request_duration_seconds_bucket", { le: le === Infinity ? "+Inf" : le }, seconds <= le ? requests : 0);
    }
  }
  return samples;
}

test.each([
  ["errors", "Errors in"],
  ["slow", "Slowdown in"],
] as const)("with default metrics, %s is detected, diagnosed and seen to heal", async (fault, title) => {
  const odd = `cart.v1 "(eu)" \\ |`;
  const prometheus = await startPrometheus([...history(odd, fault), ...history("search")]);
  onTestFinished(prometheus.close);
  const stage = await openStage({ prometheus: { url: prometheus.url, scrapeInterval: "15s" } });
  await stage.pass(5 * MINUTE);
  expect(await stage.incidents()).toEqual([]);
  expect((await stage.api.get("/subjects")).items).toMatchObject([
    { name: odd, health: "healthy" },
    { name: "search", health: "healthy" },
  ]);

  await stage.pass(5 * MINUTE, MINUTE);
  await stage.restart();
  const { diagnosis, ...incident } = await stage.incident();
  expect(incident).toMatchObject({ title: `${title} ${odd}`, phase: "escalated" });
  expect(incident.signals[0]).toMatchObject({ origin: "detector", source: "Prometheus" });
  const evidence = await stage.api.get(`/evidence/${diagnosis.suspects[0].claims[0].evidence[0]}`);
  expect(evidence.queries[0]).toMatch(/^sum by .*rate\(http_request/);

  await stage.pass(16 * MINUTE, 2 * MINUTE);
  expect(await stage.incident()).toMatchObject({ resolution: "healed" });

  await prometheus.close();
  await stage.pass(4 * MINUTE);
  expect((await stage.api.get("/subjects")).items).toMatchObject([{ health: "stale" }, { health: "stale" }]);
  await stage.restart({});
  for (const error of stage.errors.splice(0)) expect(error).toContain("Prometheus could not be read");
});

test("a restart while Prometheus is down neither clears its signals nor raises old ones again", async () => {
  const prometheus = await startPrometheus(history("cart", "errors"));
  onTestFinished(prometheus.close);
  const up = { prometheus: { url: prometheus.url, scrapeInterval: "15s" } };
  const down = { prometheus: { url: `${prometheus.url}/elsewhere` } };
  const stage = await openStage(up);
  await stage.pass(10 * MINUTE);
  await stage.restart(down);
  await stage.pass(2 * MINUTE);
  const { id, signals, phase } = await stage.incident();
  expect([phase, signals[0].clearedAt]).toEqual(["escalated", undefined]);

  await stage.api.post(`/incidents/${id}/close`);
  await stage.restart(up);
  await stage.pass(12 * MINUTE);
  await stage.restart(down);
  expect(await stage.incident()).toMatchObject({ resolution: "closed" });
  await stage.restart({});
  for (const error of stage.errors.splice(0)) expect(error).toContain("prometheus.url must be");
});
