import type { Config } from "../config/schema.ts";
import type { Redact } from "../core/redact.ts";
import type { Clock } from "../core/time.ts";
import type { Environment } from "../investigate/model/settings.ts";
import type { OutsideSource } from "../sources/outside.ts";
import type { Connection } from "./connection.ts";

export interface IntegrationContext {
  readonly config: Config;
  readonly environment: Environment;
  readonly clock: Clock;
  readonly redact: Redact;
}

/** What one vendor's section of the configuration adds. */
export interface Integration {
  readonly connections: readonly Connection[];
  readonly sources?: readonly OutsideSource[];
  close?(): Promise<void>;
}

/** Each contacts nothing, and gives undefined when its section is absent. */
const OPENERS: readonly ((context: IntegrationContext) => Promise<Integration | undefined>)[] = [];

/** Everything outside that is configured. The server and `nightdesk doctor` both begin here. */
export async function openIntegrations(context: IntegrationContext): Promise<Required<Integration>> {
  const all = (await Promise.all(OPENERS.map((open) => open(context)))).filter((one) => one !== undefined);
  return {
    connections: all.flatMap(({ connections }) => connections),
    sources: all.flatMap(({ sources }) => sources ?? []),
    close: async () => void (await Promise.all(all.map((one) => one.close?.()))),
  };
}
