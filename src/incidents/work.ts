import { nextUndo, pendingAsks } from "../agents/containment/containment.ts";
import { type Instant, toInstant, toMs } from "../core/time.ts";
import type { Incident } from "./incident.ts";
import { watchStart } from "./reactions.ts";
import { fixPhase, pendingApproval } from "./status.ts";
import { pendingFinding } from "./steering.ts";

export type Step = "timer" | "act" | "investigate" | "verify" | "survey" | "undo" | "answer" | "draft";

/** They run side by side, so that a slow investigation or target never delays the pausing of an agent. */
export const LANES = ["fix", "survey", "undo", "words"] as const;
export type Lane = (typeof LANES)[number];

function nextTimer(incident: Incident): Instant | undefined {
  if (incident.resolution) return undefined;
  const expiries = [pendingApproval(incident), pendingFinding(incident), ...pendingAsks(incident.containment)].map(
    (one) => one?.expiresAt,
  );
  return [incident.snoozedUntil, incident.recheckAt, ...expiries].sort()[0];
}

function stepOwed(incident: Incident, lane: Lane): Step | undefined {
  if (lane === "words") {
    const { questions, draft } = incident.steering;
    return questions.some(({ reply }) => !reply) ? "answer" : draft?.status === "requested" ? "draft" : undefined;
  }
  if (incident.resolution) return undefined;
  if (lane === "survey") return incident.signals.some(({ conduct }) => conduct) ? "survey" : undefined;
  if (lane === "undo") return nextUndo(incident.containment) && "undo";
  if (fixPhase(incident) === "acting") return "act";
  if (incident.investigating) return "investigate";
  return watchStart(incident) === undefined ? undefined : "verify";
}

/** What the incident needs done now. It follows from the journal alone, so a restart loses no work. */
export function nextStep(incident: Incident, lane: Lane, now: number): Step | undefined {
  const timer = nextTimer(incident);
  return lane === "fix" && timer !== undefined && toMs(timer) <= now ? "timer" : stepOwed(incident, lane);
}

/** Not the present time, or setting the clock back would put off work that is owed. */
const AT_ONCE = toInstant(0);

export function dueAt(incident: Incident): Instant | undefined {
  return LANES.some((lane) => stepOwed(incident, lane)) ? AT_ONCE : nextTimer(incident);
}
