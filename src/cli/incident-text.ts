import { exposureLines } from "../agents/containment/exposure.ts";
import { describeSubject } from "../core/subject.ts";
import type { Incident } from "../incidents/incident.ts";
import { awaited, causeOf } from "../incidents/status.ts";
import { describeChecks } from "../investigate/model/review.ts";
import { isRoutine } from "../reports/timeline.ts";
import type { Similar, TimelineEntry } from "../server/views.ts";
import { questionText } from "./approval-text.ts";
import { statusText } from "./incident-table.ts";
import { bold, dim, oneLine, red, table, yellow } from "./output.ts";
import { similarText } from "./steer-text.ts";
import { ago, inLocalTime, localTime } from "./time-text.ts";

export function timelineLine({ at, text }: TimelineEntry): string {
  return `${dim(localTime(at))}  ${oneLine(inLocalTime(text))}`;
}

function bullet(text: string, evidence: readonly string[]): string {
  return `  - ${oneLine(text)} ${dim(evidence.join(" "))}`;
}

export function incidentText(
  incident: Incident,
  timeline: readonly TimelineEntry[],
  similar: Similar,
  inFull = false,
): string {
  const { diagnosis, escalation, assignee, containment } = incident;
  const pending = awaited(incident);
  const facts = [incident.id, incident.severity, describeSubject(incident), `began ${ago(incident.onsetAt)}`];
  const claims = causeOf(diagnosis)?.claims.map(({ text, evidence }) => bullet(text, evidence)) ?? [];
  const ruledOut = (inFull && diagnosis?.ruledOut) || [];
  return [
    `${bold(oneLine(incident.title))}  ${statusText(incident)}\n${dim([...facts, ...(assignee ? [`assigned to ${assignee}`] : [])].join(" · "))}`,
    diagnosis &&
      [
        `${oneLine(diagnosis.summary)} ${dim(`Confidence: ${diagnosis.confidence}.`)}`,
        ...claims,
        ...describeChecks(diagnosis),
      ].join("\n"),
    escalation && `${red("Needs a person.")} ${oneLine(escalation)}`,
    incident.delays
      .map(
        ({ reason, until }) =>
          `${yellow("An action waits.")} ${oneLine(inLocalTime(reason))} It stops waiting at ${localTime(until)}.`,
      )
      .join("\n"),
    containment.agents.map(({ summary }) => oneLine(summary)).join("\n"),
    table(exposureLines(containment)),
    ...pending.map(questionText),
    ruledOut.length > 0 &&
      [
        bold("Ruled out"),
        ...ruledOut.map((one) => bullet(`${describeSubject(one)}: ${one.reason}`, one.evidence)),
      ].join("\n"),
    similarText(similar),
    timeline
      .filter((entry) => inFull || !isRoutine(entry, timeline))
      .map(timelineLine)
      .join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
