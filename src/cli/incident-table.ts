import { describeSubject } from "../core/subject.ts";
import type { IncidentSummary } from "../incidents/incident.ts";
import { SEVERITY, statusOf } from "../reports/display/labels.ts";
import { badge, dim, headedTable } from "./output.ts";
import { ago } from "./time-text.ts";

export function statusText(incident: IncidentSummary): string {
  const status = statusOf(incident);
  return incident.snoozedUntil && !incident.resolution ? dim(`${status.text}, snoozed`) : badge(status);
}

export function incidentTable(incidents: readonly IncidentSummary[]): string {
  return headedTable(
    ["ID", "SEVERITY", "STATUS", "OPENED", "SUBJECT", "WHAT"],
    incidents.map((one) => [
      one.id,
      badge(SEVERITY[one.severity]),
      statusText(one),
      ago(one.openedAt),
      describeSubject(one),
      one.title,
    ]),
  );
}
