import { setTimeout as sleep } from "node:timers/promises";
import type { Fault } from "../faults.ts";
import type { Routes } from "./router.ts";

export interface Service {
  /** What customers call. Only these are traced. */
  readonly routes?: Routes;
  /** Probes and admin endpoints. */
  readonly operations?: Routes;
  /** This service's part in each fault that it has one in. */
  readonly faults: Partial<Record<Fault, () => void>>;
  /** Ends its faults, as if their cause had gone away. */
  clear(): void;
}

/** Stands for work that takes about so long, without spending the processor on it. */
export function work(typicalMs: number): Promise<void> {
  return sleep(typicalMs * (0.7 + 0.6 * Math.random()));
}

export async function postJson(url: string, body: unknown, timeoutMs: number): Promise<unknown> {
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs),
  });
  const reply: unknown = await response.json();
  if (!response.ok) throw new Error(`POST ${new URL(url).pathname} answered ${response.status}`);
  return reply;
}
