import { openCloudRun } from "../actions/cloud-run/open.ts";
import { openRunbooks } from "../actions/runbooks.ts";
import type { Operations } from "../actions/target.ts";
import type { Alert } from "../alerts/alert.ts";
import type { Config } from "../config/schema.ts";
import type { Redact } from "../core/redact.ts";
import type { Clock } from "../core/time.ts";
import type { Archive } from "../incidents/past/similar.ts";
import type { Adviser } from "../investigate/lookups/lookups.ts";
import type { Environment } from "../investigate/model/settings.ts";
import type { Outlets } from "../notify/notifier.ts";
import type { Destination } from "../observe/destinations.ts";
import type { Backend } from "../observe/read-back.ts";
import { openCloudLogging } from "../sources/cloud-logging/open.ts";
import { discreet, type OutsideSource } from "../sources/outside.ts";
import { openPrometheus } from "../sources/prometheus/open.ts";
import type { Counters } from "../state/cursors.ts";
import type { TelemetryStore } from "../telemetry/store.ts";
import type { Connection } from "./connection.ts";

export interface IntegrationContext {
  readonly config: Config;
  readonly environment: Environment;
  readonly clock: Clock;
  readonly redact: Redact;
  /** Only a server has them. */
  readonly counters?: Counters;
}

interface Named {
  readonly name: string;
}

/** What one vendor's section of the configuration adds. */
export interface Integration {
  readonly connections: readonly Connection[];
  readonly sources?: readonly OutsideSource[];
  /** Agents' spans, for the ledger. It is asked every second, and spaces its own queries. */
  readonly agentFeeds?: readonly (Named & Pick<TelemetryStore, "agentSpans">)[];
  /** The same, for alerts that have to be fetched. */
  readonly alertPolls?: readonly (Named & { poll(): Promise<Alert[]> })[];
  readonly archives?: readonly Archive[];
  readonly advisers?: readonly Adviser[];
  /** Where Nightdesk's own telemetry goes, and where it can be read back. */
  readonly destinations?: readonly Destination[];
  readonly backends?: readonly Backend[];
  readonly outlets?: readonly Outlets[];
  readonly operations?: Operations;
  close?(): Promise<void>;
}

/** Each contacts nothing, and gives undefined when its section is absent. */
const OPENERS: readonly ((context: IntegrationContext) => Promise<Integration | undefined>)[] = [
  async (context) => {
    const { dynatrace } = context.config;
    return dynatrace && (await import("../sources/dynatrace/integration.ts")).openDynatrace(dynatrace, context);
  },
  openPrometheus,
  openCloudLogging,
  openCloudRun,
  openRunbooks,
  async (context) =>
    context.config.kubernetes.length > 0
      ? (await import("../sources/kubernetes/open.ts")).openKubernetes(context)
      : undefined,
  async (context) => {
    const { notifications } = context.config;
    return notifications && (await import("../notify/integration.ts")).openNotifications(notifications, context);
  },
];

/** Everything outside that is configured. The server and `nightdesk doctor` both begin here. */
export async function openIntegrations(context: IntegrationContext): Promise<Required<Integration>> {
  const all = (await Promise.all(OPENERS.map((open) => open(context)))).filter((one) => one !== undefined);
  return {
    connections: all.flatMap(({ connections }) => connections),
    sources: all.flatMap(({ sources }) => sources ?? []).map((one) => discreet(one, context.redact)),
    agentFeeds: all.flatMap(({ agentFeeds }) => agentFeeds ?? []),
    alertPolls: all.flatMap(({ alertPolls }) => alertPolls ?? []),
    archives: all.flatMap(({ archives }) => archives ?? []),
    advisers: all.flatMap(({ advisers }) => advisers ?? []),
    destinations: all.flatMap(({ destinations }) => destinations ?? []),
    backends: all.flatMap(({ backends }) => backends ?? []),
    outlets: all.flatMap(({ outlets }) => outlets ?? []),
    operations: Object.assign({}, ...all.map(({ operations }) => operations)),
    close: async () => void (await Promise.all(all.map((one) => one.close?.()))),
  };
}
