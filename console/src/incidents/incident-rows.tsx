import "./incidents.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { describeSubject } from "../../../src/core/subject.ts";
import { toMs } from "../../../src/core/time.ts";
import type { IncidentSummary } from "../../../src/incidents/incident.ts";
import { SEVERITY, statusOf } from "../../../src/reports/display/labels.ts";
import { Badge } from "../ui/badges.tsx";
import { Elapsed, formatTime, Time, useNow } from "../ui/time.tsx";
import { incidentHref } from "../ui/url.ts";

export function IncidentRows({ incidents }: { incidents: readonly IncidentSummary[] }): ReactNode {
  return (
    <ul className="incident-rows">
      {incidents.map((incident) => (
        <li key={incident.id}>
          <Link href={incidentHref(incident.id)}>
            <Severity incident={incident} />
            <span>
              <strong>{incident.title}</strong>
              <Particulars incident={incident} />
            </span>
            <Badge {...statusOf(incident)} dot />
          </Link>
        </li>
      ))}
    </ul>
  );
}

/** Grey once it is over, so that red always means now. */
export function Severity({ incident }: { incident: IncidentSummary }): ReactNode {
  const { text, tone } = SEVERITY[incident.severity];
  return <Badge text={text} tone={incident.resolvedAt ? "neutral" : tone} />;
}

export function useSnoozed({ snoozedUntil, resolvedAt }: IncidentSummary): number | undefined {
  const now = useNow();
  return snoozedUntil && !resolvedAt && toMs(snoozedUntil) > now ? toMs(snoozedUntil) : undefined;
}

export function Particulars({ incident, children }: { incident: IncidentSummary; children?: ReactNode }): ReactNode {
  const { onsetAt, resolvedAt, acknowledgedBy, assignee } = incident;
  const snoozedUntil = useSnoozed(incident);
  return (
    <span className="particulars small muted">
      <span>{describeSubject(incident)}</span>
      <span>
        Began <Time at={onsetAt} />, {resolvedAt && "lasted"} <Elapsed from={onsetAt} to={resolvedAt} />{" "}
        {!resolvedAt && "ago"}
      </span>
      {acknowledgedBy && <span>Acknowledged by {acknowledgedBy}</span>}
      {assignee && <span>Assigned to {assignee}</span>}
      {snoozedUntil && <span>Snoozed until {formatTime(snoozedUntil)}</span>}
      {children && <span>{children}</span>}
    </span>
  );
}
