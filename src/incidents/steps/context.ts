import type { Actions } from "../../actions/actions.ts";
import type { AgentsConfig } from "../../agents/state.ts";
import { formatDuration, plural } from "../../core/format.ts";
import type { Redact } from "../../core/redact.ts";
import type { SubjectRef } from "../../core/subject.ts";
import { type Clock, toInstant } from "../../core/time.ts";
import type { DetectionSettings } from "../../detect/settings.ts";
import type { Detection } from "../../detect/signal.ts";
import type { Models } from "../../investigate/model/models.ts";
import type { Probes } from "../../investigate/probes.ts";
import type { Reader } from "../../investigate/reader.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { Incidents } from "../incidents.ts";
import type { IncidentSettings } from "../settings.ts";
import { attemptsOn } from "../store.ts";

/** Everything that a step may touch. Steps do the I/O; what follows from it is the state machine's to say. */
export interface StepContext {
  readonly db: StateDatabase;
  readonly incidents: Incidents;
  readonly detection: Detection;
  readonly actions: Actions;
  readonly probes: Probes;
  readonly models?: Models;
  readonly redact: Redact;
  readonly settings: AgentsConfig & { readonly incidents: IncidentSettings; readonly detection: DetectionSettings };
  readonly clock: Clock;
  newReader(): Reader;
}

/** Why the target may have no further fix for now, or undefined while it may. */
export async function capReached(
  target: SubjectRef,
  { db, settings, clock }: StepContext,
): Promise<string | undefined> {
  const { maxAttempts, attemptWindow } = settings.incidents;
  const attempts = await attemptsOn(db, target, toInstant(clock() - attemptWindow));
  if (attempts < maxAttempts) return undefined;
  return `${target.subject} has had ${plural(attempts, "fix", "fixes")} within ${formatDuration(attemptWindow)}, which is the cap.`;
}
