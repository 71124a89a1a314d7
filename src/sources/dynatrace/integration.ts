import type { Integration, IntegrationContext } from "../../connections/integrations.ts";
import { SECOND } from "../../core/time.ts";
import { type Destination, otlpEndpoint } from "../../observe/destinations.ts";
import { countersInMemory } from "../../state/cursors.ts";
import { AgentSpanFeed } from "./agent-spans.ts";
import { problemArchive } from "./archive.ts";
import { checkDynatrace } from "./checks.ts";
import { DqlPort } from "./port.ts";
import { Problems, VENDOR } from "./problems.ts";
import type { DynatraceSettings } from "./settings.ts";
import { DynatraceSource, FAMILIES, WATCHED } from "./source.ts";

export function openDynatrace(
  settings: DynatraceSettings,
  { config, clock, counters = countersInMemory() }: IntegrationContext,
): Integration {
  const port = new DqlPort(settings, counters, clock);
  const source = new DynatraceSource(port, settings, config.detection.bucket, clock);
  const problems = settings.problems ? new Problems(port, settings, clock) : undefined;
  const destination = destinationOf(settings);
  const feed = new AgentSpanFeed(port, settings, counters, clock);
  return {
    connections: [
      {
        name: VENDOR,
        role: "source",
        check: () => checkDynatrace(port, settings, clock, destination),
        state: () => port.vitals.state(),
      },
    ],
    sources: [{ name: VENDOR, reads: source, families: FAMILIES, watched: WATCHED, lagMs: settings.lag }],
    agentFeeds: [{ name: VENDOR, agentSpans: (after, limit) => feed.agentSpans(after, limit) }],
    alertPolls: problems && [{ name: VENDOR, poll: () => problems.poll() }],
    archives: problems && [problemArchive(port, settings, config.subjects, clock)],
    advisers: [{ name: "Dynatrace's assistant", find: () => port.assistant() }],
    destinations: destination && [destination],
    backends: destination && [{ name: "dynatrace", source, lagMs: settings.lag + EXPORT_MS, speaksDql: true }],
    close: () => port.close(),
  };
}

/** How long Nightdesk's own spans may wait to be sent. */
const EXPORT_MS = 6 * SECOND;
const EXPORT_TIMEOUT = 10 * SECOND;

function destinationOf({ url, ingestUrl, ingestToken }: DynatraceSettings): Destination | undefined {
  if (!ingestToken) return undefined;
  const authorization = `${ingestToken.startsWith("dt0c01.") ? "Api-Token" : "Bearer"} ${ingestToken}`;
  const host = ingestUrl ?? url.replace(".apps.", ".live.");
  return {
    ...otlpEndpoint({ url: `${host}/api/v2/otlp`, headers: { authorization }, timeout: EXPORT_TIMEOUT }),
    name: "dynatrace",
  };
}
