import { digestOf } from "../core/digest.ts";
import type { SubjectRef } from "../core/subject.ts";

/** What Nightdesk says about its own work, before it is encoded. Times are epoch milliseconds. */

export const SELF: SubjectRef = { subject: "nightdesk", namespace: "nightdesk", environment: "" };

export type Attributes = Readonly<Record<string, string | number | boolean | undefined>>;

export interface OwnSpan {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentId?: string;
  readonly name: string;
  readonly start: number;
  readonly end: number;
  readonly error?: string;
  readonly attributes: Attributes;
}

export interface OwnLog {
  readonly traceId?: string;
  readonly spanId?: string;
  readonly time: number;
  readonly level: "INFO" | "WARN";
  readonly body: string;
  readonly attributes: Attributes;
}

/** A counter adds its values up. A histogram keeps their spread. */
export const METRICS = {
  "nightdesk.incidents": { kind: "counter", unit: "{incident}" },
  "nightdesk.phase.duration": { kind: "histogram", unit: "s" },
  "nightdesk.diagnoses": { kind: "counter", unit: "{diagnosis}" },
  "nightdesk.self_check.verdicts": { kind: "counter", unit: "{verdict}" },
  "nightdesk.model.tokens": { kind: "counter", unit: "{token}" },
  "nightdesk.model.cost": { kind: "counter", unit: "USD" },
  "nightdesk.agent.actions": { kind: "counter", unit: "{call}" },
  "nightdesk.agent.errors": { kind: "counter", unit: "{call}" },
  "nightdesk.agent.duration": { kind: "histogram", unit: "s" },
  "nightdesk.agent.value": { kind: "counter", unit: "" },
  "nightdesk.agent.cost": { kind: "counter", unit: "" },
} as const;

export interface Measurement {
  readonly name: keyof typeof METRICS;
  readonly time: number;
  readonly value: number;
  readonly attributes: Attributes;
}

export interface OwnTelemetry {
  readonly spans: readonly OwnSpan[];
  readonly logs: readonly OwnLog[];
  readonly measurements: readonly Measurement[];
}

// Ids follow from the journal, so a span that is sent twice is the same span.

export function traceIdOf(incidentId: string): string {
  return digestOf(incidentId).slice(0, 32);
}

export function spanIdOf(incidentId: string, ...path: readonly (string | number)[]): string {
  return digestOf([incidentId, ...path]).slice(0, 16);
}
