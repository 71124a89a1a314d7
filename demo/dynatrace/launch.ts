import { randomBytes } from "node:crypto";
import type { Processes } from "../processes.ts";
import type { Collector } from "../shop/protocol.ts";

const SETTINGS = `
# A STAND-IN for Dynatrace, started by the demo. A real one needs only url and token, and lags by minutes.
dynatrace:
  url: \${DT_STAND_IN_URL}
  token: \${DT_STAND_IN_TOKEN}
  ingestToken: \${DT_STAND_IN_TOKEN}
  via: remote-mcp
  lag: 2s
  every: 2s
`;

export interface StandIn {
  readonly collector: Collector;
  /** What to add to Nightdesk's configuration, and the variables that it reads. */
  readonly settings: string;
  readonly env: Readonly<Record<string, string>>;
}

/** Dynatrace takes no cumulative counters. */
export const DELTA_METRICS = { OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: "delta" };

export async function launchStandIn(processes: Processes): Promise<StandIn> {
  const token = randomBytes(24).toString("hex");
  const env = { DT_STAND_IN_TOKEN: token };
  const { url } = await processes.start({ name: "Dynatrace stand-in", file: "demo/dynatrace/main.js", args: [], env });
  return { collector: { url: `${url}/api/v2/otlp`, token }, settings: SETTINGS, env: { ...env, DT_STAND_IN_URL: url } };
}
