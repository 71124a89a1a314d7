import type { Fault } from "../faults.ts";

export const SERVICES = ["payments", "orders", "storefront", "agents"] as const;
export const AGENTS = ["refunds", "pricing", "inventory"] as const;

export type ServiceName = (typeof SERVICES)[number];
export type AgentName = (typeof AGENTS)[number];

/** Where the shop's OpenTelemetry exporters send. */
export interface Collector {
  readonly url: string;
  readonly token: string;
}

export interface Settings {
  readonly urls: Readonly<Record<ServiceName, string>>;
  readonly collector: Collector;
  /** What the admin endpoints ask for. */
  readonly secret: string;
  /** With this the agents ask the guard. Without it they are only observed. */
  readonly guard?: { readonly url: string; readonly tokens: Readonly<Record<string, string>> };
}

/**
 * What the launcher tells each of the shop's processes, which answers once it has done it.
 * Faults travel on this private channel, so no endpoint of a service can give them away.
 */
export type Command =
  | { readonly type: "start"; readonly settings: Settings }
  | { readonly type: "break"; readonly fault: Fault }
  | { readonly type: "clear" };
