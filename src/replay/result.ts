import type { Conduct } from "../agents/conduct/conduct.ts";
import { refOf, type SubjectRef } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";
import type { Severity, SignalKind } from "../detect/signal.ts";
import type { Resolution } from "../incidents/events.ts";
import type { Incident } from "../incidents/incident.ts";
import { getIncident } from "../incidents/store.ts";
import type { Diagnosis } from "../investigate/diagnosis.ts";
import type { StateDatabase } from "../state/database.ts";

/** An incident as it stood when the replay ended. Its subject is its last first suspect. */
export interface ReplayedIncident extends SubjectRef {
  readonly type: "incident";
  readonly title: string;
  readonly severity: Severity;
  readonly onsetAt: Instant;
  readonly openedAt: Instant;
  readonly resolvedAt?: Instant;
  readonly resolution?: Resolution;
  readonly diagnosis?: Pick<Diagnosis, "summary" | "confidence" | "faultClass">;
  readonly signals: readonly ReplayedSignal[];
}

interface ReplayedSignal extends SubjectRef {
  readonly key: string;
  readonly kind: SignalKind;
  readonly severity: Severity;
  readonly raisedAt: Instant;
  readonly summary: string;
  readonly conduct?: Conduct;
}

/** Oldest first. One that was merged at the moment it opened was never seen by anyone, and is left out. */
export async function replayedIncidents(db: StateDatabase): Promise<ReplayedIncident[]> {
  const rows = await db.selectFrom("incidents").select("id").orderBy("position").execute();
  const incidents = await Promise.all(rows.map(({ id }) => getIncident(db, id)));
  return incidents.filter((one) => one.resolution !== "merged" || one.resolvedAt !== one.openedAt).map(resultOf);
}

function resultOf(incident: Incident): ReplayedIncident {
  const { title, severity, onsetAt, openedAt, resolvedAt, resolution, diagnosis } = incident;
  return {
    type: "incident",
    ...refOf(incident),
    ...{ openedAt, onsetAt, severity, title, resolvedAt, resolution },
    diagnosis: diagnosis && {
      summary: diagnosis.summary,
      confidence: diagnosis.confidence,
      faultClass: diagnosis.faultClass,
    },
    signals: incident.signals.map((signal) => {
      const { key, kind, raisedAt, summary, conduct } = signal;
      return { ...refOf(signal), key, kind, severity: signal.severity, raisedAt, summary, conduct };
    }),
  };
}
