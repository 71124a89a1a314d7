import type { Check } from "../../connections/connection.ts";
import type { Integration, IntegrationContext } from "../../connections/integrations.ts";
import { messageOf } from "../../core/errors.ts";
import { formatDuration, plural } from "../../core/format.ts";
import { describeSubject } from "../../core/subject.ts";
import { MINUTE, SECOND } from "../../core/time.ts";
import { metricRole } from "../metric-role.ts";
import { PrometheusClient } from "./client.ts";
import { selector } from "./promql.ts";
import { type PrometheusOptions, PrometheusSource } from "./source.ts";

const NAME = "Prometheus";

export async function openPrometheus({ config, clock }: IntegrationContext): Promise<Integration | undefined> {
  const { prometheus: settings, subjects: naming, detection } = config;
  if (!settings) return undefined;
  const client = new PrometheusClient(settings, clock);
  const options = { client, settings, naming, bucketMs: detection.bucket, clock };
  const reads = new PrometheusSource(options);
  return {
    connections: [{ name: NAME, role: "source", check: () => check(reads, options), state: () => client.state() }],
    sources: [
      { name: NAME, reads, families: ["metrics"], watched: settings.detect ? undefined : [], lagMs: settings.lag },
    ],
  };
}

async function check(source: PrometheusSource, options: PrometheusOptions): Promise<Check[]> {
  const now = options.clock();
  const window = { from: now - 15 * MINUTE, to: now };
  const metrics = await source.metricsIn(window);
  const checks: Check[] = [];
  const subjects = new Set<string>();
  let hasRequests = false;
  for (const { name } of new Map([...metrics, ...options.settings.metrics].map((one) => [one.name, one])).values()) {
    try {
      const { items, failures = [] } = await source.series({ ...window, name });
      for (const series of items) subjects.add(describeSubject(series));
      hasRequests ||= items.some(
        (one) => one.family === "metrics" && /traffic|latency|errors/.test(metricRole(one).aspect),
      );
      checks.push(...failures.map((text): Check => ({ outcome: "warning", text })));
      if (items.length > 0) continue;
      const text = `${name} gave nothing for the last 15 min that names a subject. See subjects.labels and prometheus.scrapeInterval.`;
      checks.push({ outcome: "warning", text });
    } catch (error) {
      checks.push({ outcome: "failed", text: `The query failed ${messageOf(error)}` });
    }
  }
  const some = subjects.size > 0 ? `, such as ${[...subjects].sort().slice(0, 3).join(", ")}` : "";
  checks.unshift({
    outcome: "ok",
    text: `Read ${plural(metrics.length, "metric")} of ${plural(subjects.size, "subject")}${some}.`,
  });
  if (!hasRequests) {
    checks.push({
      outcome: "warning",
      text: "No metric counts or times requests. Name yours under prometheus.metrics.",
    });
  }
  return [...checks, ...(await checkInterval(options, now))];
}

/** The ratio of a change to its rate is the time between the last two scrapes. */
async function checkInterval({ client, settings }: PrometheusOptions, now: number): Promise<Check[]> {
  const recent = `${selector("scrape_duration_seconds", [settings.where])}[10m]`;
  const { rows } = await client.range(`quantile(0.9, (idelta(${recent}) > 0) / irate(${recent}))`, now, now, SECOND);
  const seconds = Math.round(rows[0]?.points[0]?.[1] ?? 0);
  const ratio = (seconds * SECOND) / settings.scrapeInterval;
  if (seconds === 0 || (ratio > 0.75 && ratio < 1.25)) return [];
  const harm = ratio > 1 ? "rates will have gaps" : "trouble shows later than it could";
  const text = `Targets are scraped every ${formatDuration(seconds * SECOND)}, so ${harm}. Set prometheus.scrapeInterval to ${seconds}s.`;
  return [{ outcome: "warning", text }];
}
