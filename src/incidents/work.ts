import { type Instant, toMs } from "../core/time.ts";
import type { Incident } from "./incident.ts";
import { watchStart } from "./reactions.ts";
import { pendingApproval } from "./status.ts";

export type Step = "timer" | "act" | "investigate" | "verify";

function nextTimer(incident: Incident): Instant | undefined {
  return [incident.snoozedUntil, incident.recheckAt, pendingApproval(incident)?.expiresAt].sort()[0];
}

function stepOwed(incident: Incident): Step | undefined {
  if (incident.phase === "acting") return "act";
  if (incident.investigating) return "investigate";
  return watchStart(incident) === undefined ? undefined : "verify";
}

/** What the incident needs done now. It follows from the journal alone, so a restart loses no work. */
export function nextStep(incident: Incident, now: number): Step | undefined {
  if (incident.resolution) return undefined;
  const timer = nextTimer(incident);
  return timer !== undefined && toMs(timer) <= now ? "timer" : stepOwed(incident);
}

export function dueAt(incident: Incident): Instant | undefined {
  if (incident.resolution) return undefined;
  return stepOwed(incident) ? incident.updatedAt : nextTimer(incident);
}
