import { formatDuration, plural } from "../core/format.ts";
import { describeSubject } from "../core/subject.ts";
import { type Instant, toInstant, toMs, type Window } from "../core/time.ts";
import type { IncidentChange } from "../replay/compare.ts";
import type { ReplayedIncident } from "../replay/result.ts";
import { bold, dim, green, red, yellow } from "./output.ts";

const SHOWN_SIGNALS = 3;

const toSecond = (instant: Instant): string => instant.replace(/\.\d+Z$/, "Z");

export function incidentsText(incidents: readonly ReplayedIncident[], { from, to }: Window): string {
  const pages = incidents.filter(({ severity }) => severity !== "low").length;
  const count =
    incidents.length === 0 ? "No incidents" : `${plural(incidents.length, "incident")}, of which ${pages} would page,`;
  const summary = `${count} in the ${formatDuration(to - from)} from ${toSecond(toInstant(from))}.`;
  return [...incidents.map(incidentText), summary].join("\n\n");
}

function incidentText(incident: ReplayedIncident): string {
  const { openedAt, severity, title, diagnosis, signals, resolvedAt, resolution } = incident;
  const level = severity === "low" ? yellow("low, no page") : red(severity);
  const worstFirst = signals.toSorted((a, b) => Number(a.severity === "low") - Number(b.severity === "low"));
  const hidden = signals.length - SHOWN_SIGNALS;
  const lasted = resolvedAt && formatDuration(toMs(resolvedAt) - toMs(openedAt));
  const details = [
    ...(diagnosis ? [diagnosis.summary] : []),
    ...worstFirst.slice(0, SHOWN_SIGNALS).map(({ summary }) => `- ${summary}`),
    ...(hidden > 0 ? [dim(`and ${plural(hidden, "more signal")}`)] : []),
    dim(lasted ? `Ended after ${lasted}: ${resolution}.` : "Still open at the end."),
  ];
  const heading = `${toSecond(openedAt)}  ${level}  ${bold(describeSubject(incident))}  ${title}`;
  return [heading, ...details].map((line) => line.replace(/\s*\n\s*/g, " ")).join("\n    ");
}

export function progressText(share: number): string {
  return `Replaying (${Math.floor(share * 100)}%)`;
}

export function changesText(changes: readonly IncidentChange[], file: string): string {
  if (changes.length === 0) return `Against the present settings, ${file} alters no incident.`;
  const brief = (one: ReplayedIncident): string =>
    `${toSecond(one.openedAt)}  ${one.severity}  ${describeSubject(one)}`;
  const lines = changes.map(({ before, after }) => {
    const mark = before && after ? yellow("changed") : before ? green("gone   ") : red("new    ");
    return `    ${mark}  ${[before, after].flatMap((one) => (one ? brief(one) : [])).join("  →  ")}`;
  });
  return [`Against the present settings, ${file} alters ${plural(changes.length, "incident")}:`, ...lines].join("\n");
}
