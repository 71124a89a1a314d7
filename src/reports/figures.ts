import { type Instant, toMs } from "../core/time.ts";
import type { Recorded } from "../incidents/events.ts";
import type { Incident } from "../incidents/incident.ts";
import { causeOf, sameFinding } from "../incidents/status.ts";

/** Milliseconds, measured from the journal. A stage that never happened has no figure. */
export interface Figures {
  /** From the onset in the data to the incident's opening. */
  readonly detect?: number;
  /** From the opening to the first diagnosis that named the final cause. */
  readonly diagnose?: number;
  /** From the last approved fix's proposal to its approval. */
  readonly approve?: number;
  /** From the onset to the proof of recovery. */
  readonly recover?: number;
}

export function figuresOf(incident: Incident, events: readonly Recorded[]): Figures {
  const diagnosed = events.find(
    (event) =>
      event.type === "investigation.finished" &&
      causeOf(event.diagnosis) &&
      sameFinding(incident.diagnosis, event.diagnosis),
  );
  const approved = incident.approvals.findLast(
    ({ status, request }) => status === "approved" && request.proposal.purpose === "fix",
  );
  const proved = incident.resolution === "recovered" || incident.resolution === "healed";
  return {
    detect: between(incident.onsetAt, incident.openedAt),
    diagnose: between(incident.openedAt, diagnosed?.at),
    approve: between(approved?.requestedAt, approved?.settledAt),
    recover: between(incident.onsetAt, proved ? incident.resolvedAt : undefined),
  };
}

function between(from: Instant | undefined, to: Instant | undefined): number | undefined {
  return from === undefined || to === undefined ? undefined : Math.max(0, toMs(to) - toMs(from));
}
