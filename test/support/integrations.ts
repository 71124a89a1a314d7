import { parseConfig } from "../../src/config/load.ts";
import { openIntegrations } from "../../src/connections/integrations.ts";
import { asSource } from "../../src/sources/outside.ts";

/** The one outside source that some settings configure, and its connection. */
export async function openSource(settings: object, environment: Record<string, string> = {}, clock = Date.now) {
  const config = parseConfig(JSON.stringify(settings), "nightdesk.yaml", {});
  const { sources, connections } = await openIntegrations({ config, environment, clock, redact: (text) => text });
  const [[outside], [connection]] = [sources, connections];
  if (!outside || !connection) throw new Error("The settings configure no source.");
  return { source: asSource(outside, config.detection.bucket), connection };
}
