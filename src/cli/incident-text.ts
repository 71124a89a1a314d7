import { exposureLines } from "../agents/containment/exposure.ts";
import { formatDuration } from "../core/format.ts";
import { describeSubject } from "../core/subject.ts";
import { type Instant, toMs } from "../core/time.ts";
import type { Incident, IncidentSummary } from "../incidents/incident.ts";
import { awaited, causeOf } from "../incidents/status.ts";
import { describeChecks } from "../investigate/model/review.ts";
import type { Similar, TimelineEntry } from "../server/views.ts";
import { approvalText, clockTime } from "./approval-text.ts";
import { bold, dim, green, red, table, yellow } from "./output.ts";
import { similarText } from "./steer-text.ts";

function ago(instant: Instant): string {
  return `${formatDuration(Math.max(1000, Math.round((Date.now() - toMs(instant)) / 1000) * 1000))} ago`;
}

function statusOf({ phase, resolution, snoozedUntil }: IncidentSummary): string {
  if (resolution) return green(resolution);
  if (snoozedUntil) return dim(`${phase}, snoozed`);
  return phase === "escalated" ? red(phase) : yellow(phase);
}

export function incidentTable(incidents: readonly IncidentSummary[]): string {
  const rows = incidents.map((one) => [
    one.id,
    one.severity,
    statusOf(one),
    ago(one.openedAt),
    describeSubject(one),
    one.title,
  ]);
  return table([["ID", "SEVERITY", "PHASE", "OPENED", "SUBJECT", "WHAT"].map(dim), ...rows]);
}

export function timelineLine({ at, text }: TimelineEntry): string {
  return `${dim(clockTime.format(toMs(at)))}  ${text}`;
}

export function incidentText(incident: Incident, timeline: readonly TimelineEntry[], similar: Similar): string {
  const { diagnosis, escalation, assignee, containment } = incident;
  const pending = awaited(incident);
  const facts = [incident.id, incident.severity, describeSubject(incident), `began ${ago(incident.onsetAt)}`];
  const claims = causeOf(diagnosis)?.claims.map(({ text }) => `  - ${text}`) ?? [];
  return [
    `${bold(incident.title)}  ${statusOf(incident)}\n${dim([...facts, ...(assignee ? [`assigned to ${assignee}`] : [])].join(" · "))}`,
    diagnosis &&
      [
        `${diagnosis.summary} ${dim(`Confidence: ${diagnosis.confidence}.`)}`,
        ...claims,
        ...describeChecks(diagnosis),
      ].join("\n"),
    escalation && `${red("Needs a person.")} ${escalation}`,
    containment.agents.map(({ summary }) => summary).join("\n"),
    table(exposureLines(containment)),
    ...pending.map(
      (one) => `${approvalText(one)}\n${dim(`nightdesk approve|reject ${one.id}, or redirect ${one.id} "note"`)}`,
    ),
    similarText(similar),
    timeline.map(timelineLine).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
