import { formatDuration, plural } from "../core/format.ts";
import { describeSubject, type SubjectRef, subjectKey } from "../core/subject.ts";
import { toInstant, toMs } from "../core/time.ts";
import type { IncidentSettings } from "../incidents/settings.ts";
import type { Run } from "./runs.ts";

/** How fast anything may be sent, whoever approved it. Each gives its reason, or undefined when it is no obstacle. Pure. */

export interface Pace {
  readonly now: number;
  readonly settings: IncidentSettings;
  /** The target's latest, newest first. */
  readonly fixes: readonly Run[];
}

export function tooManyFixes(target: SubjectRef, { now, settings, fixes }: Pace): string | undefined {
  const { maxAttempts, attemptWindow } = settings;
  const recent = fixes.filter(({ started_at }) => toMs(started_at) >= now - attemptWindow).length;
  if (recent < maxAttempts) return undefined;
  return `${target.subject} has had ${plural(recent, "fix", "fixes")} within ${formatDuration(attemptWindow)}, which is the cap.`;
}

/** A fix that the target turned down changed nothing, so there is nothing to let settle. */
export function coolingDown(target: SubjectRef, { now, settings, fixes }: Pace): string | undefined {
  const ended = fixes.find(({ result }) => result !== "failed" && result !== "refused")?.finished_at;
  if (!ended || settings.coolDown === 0 || now >= toMs(ended) + settings.coolDown) return undefined;
  return `${describeSubject(target)} is cooling down from its last fix until ${toInstant(toMs(ended) + settings.coolDown)}.`;
}

export function noRoom(target: SubjectRef, underWay: readonly Run[], most: number): string | undefined {
  if (underWay.some((run) => run.target === subjectKey(target)))
    return `Another action on ${describeSubject(target)} is running.`;
  return underWay.length < most ? undefined : `The cap of ${plural(most, "action")} at once is reached.`;
}
