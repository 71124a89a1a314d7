import type { Health, Severity } from "../../detect/signal.ts";
import type { Resolution } from "../../incidents/events.ts";
import type { IncidentSummary, Phase } from "../../incidents/incident.ts";

/** Red is what is broken, amber wants attention, green is proved well, and the accent is work under way. */
export type Tone = "bad" | "warn" | "good" | "accent" | "neutral";

export interface Label {
  readonly text: string;
  readonly tone: Tone;
}

export const HEALTH: Record<Health, Label> = {
  failing: { text: "Failing", tone: "bad" },
  degraded: { text: "Degraded", tone: "warn" },
  stale: { text: "Stale", tone: "neutral" },
  learning: { text: "Learning", tone: "accent" },
  healthy: { text: "Healthy", tone: "good" },
};

export const SEVERITY: Record<Severity, Label> = {
  critical: { text: "Critical", tone: "bad" },
  high: { text: "High", tone: "warn" },
  low: { text: "Low", tone: "neutral" },
};

const PHASE: Record<Phase, Label> = {
  investigating: { text: "Investigating", tone: "accent" },
  "awaiting-approval": { text: "Awaiting approval", tone: "warn" },
  acting: { text: "Acting", tone: "accent" },
  verifying: { text: "Verifying", tone: "accent" },
  contained: { text: "Agent paused", tone: "warn" },
  escalated: { text: "Needs a person", tone: "bad" },
  resolved: { text: "Resolved", tone: "neutral" },
};

const RESOLUTION: Record<Resolution, Label> = {
  recovered: { text: "Recovered", tone: "good" },
  healed: { text: "Healed by itself", tone: "good" },
  expected: { text: "Expected", tone: "neutral" },
  closed: { text: "Closed", tone: "neutral" },
  merged: { text: "Merged", tone: "neutral" },
};

export function statusOf({ phase, resolution, waiting }: IncidentSummary): Label {
  if (waiting) return { text: "Waiting its turn", tone: "warn" };
  return resolution ? RESOLUTION[resolution] : PHASE[phase];
}
