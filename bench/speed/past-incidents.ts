import { MINUTE, toInstant, type Window } from "../../src/core/time.ts";
import type { IncidentEvent } from "../../src/incidents/events.ts";
import { record } from "../../src/incidents/store.ts";
import type { StateDatabase } from "../../src/state/database.ts";

const CLASSES = ["bad-release", "overload", "errors"] as const;

/** Records resolved incidents `inc-0` onwards, spread evenly over a window and over 200 services. */
export function recordPastIncidents(db: StateDatabase, incidents: number, { from, to }: Window): Promise<void> {
  return db.transaction().execute(async (transaction) => {
    for (let index = 0; index < incidents; index++) {
      const at = Math.round(from + (index * (to - from)) / incidents);
      await record(transaction, `inc-${index}`, eventsOf(index, at), { at: toInstant(at), actor: "nightdesk" });
    }
  });
}

function eventsOf(index: number, at: number): IncidentEvent[] {
  const subject = { subject: `service-${index % 200}`, environment: "prod", namespace: "" };
  const [faultClass = "errors", onsetAt] = [CLASSES[index % CLASSES.length], toInstant(at - MINUTE)];
  const summary = `The cause is ${subject.subject}. Its error rate rose from 0% to 40% as the trouble began.`;
  const common = { faultClass, onsetAt, summary };
  const suspects = [{ ...subject, faultClass, score: 1, claims: [] }];
  return [
    {
      type: "incident.opened",
      signals: [
        { ...subject, key: `${index}`, origin: "detector", kind: "errors", severity: "high", onsetAt, summary },
      ],
    },
    {
      type: "investigation.finished",
      diagnosis: { ...common, confidence: "high", suspects, symptoms: [], ruledOut: [], gaps: [] },
    },
    { type: "incident.resolved", resolution: "healed" },
  ];
}
