import { History } from "lucide-react";
import type { ReactNode } from "react";
import { NIGHTDESK } from "../../../src/core/actor.ts";
import type { Incident } from "../../../src/incidents/incident.ts";
import type { Tone } from "../../../src/reports/display/labels.ts";
import { isRoutine } from "../../../src/reports/timeline.ts";
import type { TimelineEntry } from "../../../src/server/views.ts";
import { useTimeline } from "../api/queries.ts";
import { EvidenceLink } from "../evidence/evidence-link.tsx";
import { Card, Loaded } from "../ui/layout.tsx";
import { inLocalTime, Time, zoneName } from "../ui/time.tsx";

function toneOf(entry: TimelineEntry): Tone {
  switch (entry.type) {
    case "incident.opened":
    case "signals.raised":
    case "incident.escalated":
      return "bad";
    case "approval.requested":
      return "warn";
    case "action.finished":
      return entry.outcome.kind === "done" ? "accent" : "bad";
    case "verification.finished":
      return entry.verification.verdict === "recovered" ? "good" : "bad";
    case "investigation.finished":
      return "accent";
    default:
      return entry.actor === NIGHTDESK ? "neutral" : "accent";
  }
}

export function Feed({ incident }: { incident: Incident }): ReactNode {
  return (
    <Card title="Timeline" icon={History} aside={`Newest first, ${zoneName()}`}>
      <Loaded query={useTimeline(incident.id)}>
        {(entries) => (
          <div className="feed" role="log" aria-label="Events">
            <ol>
              {entries
                .filter((entry) => !isRoutine(entry, entries))
                .toReversed()
                .map((entry) => (
                  <li key={entry.position} data-tone={toneOf(entry)}>
                    <Time at={entry.at} short />
                    <span className="dot" />
                    <p>
                      {inLocalTime(entry.text)} <EvidenceLink ids={entry.evidence} />
                    </p>
                  </li>
                ))}
            </ol>
          </div>
        )}
      </Loaded>
    </Card>
  );
}
