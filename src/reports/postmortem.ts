import { exposureLines } from "../agents/containment/exposure.ts";
import { describeCall } from "../agents/containment/sentences.ts";
import { type InboxApproval, titleOf } from "../approvals/approval.ts";
import { formatDuration } from "../core/format.ts";
import type { Redact } from "../core/redact.ts";
import { describeSubject } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";
import type { Recorded } from "../incidents/events.ts";
import type { Incident } from "../incidents/incident.ts";
import { approvalsOf, causeOf, symptomsOf } from "../incidents/status.ts";
import { type Claim, type Diagnosis, FAULT_CLASSES } from "../investigate/diagnosis.ts";
import type { Evidence } from "../investigate/evidence.ts";
import { describeChecks } from "../investigate/model/review.ts";
import { figuresOf } from "./figures.ts";
import { createMarkdown, type Markdown, markdownTable } from "./markdown.ts";
import { isRoutine, RESOLUTIONS, toTimelineEntry } from "./timeline.ts";

export interface Dossier {
  readonly incident: Incident;
  readonly events: readonly Recorded[];
  readonly evidence: readonly Evidence[];
}

/** Numbers evidence in the order that the text cites it. */
type Cite = (ids: readonly string[]) => string;

const LISTED = 10;
const MINUTIAE: readonly Recorded["type"][] = ["investigation.noted", "attempt.started", "model.called", "tool.called"];

/** A projection of the journal: a model's words appear only as checked claims, or under its name. */
export function writePostmortem({ incident, events, evidence }: Dossier, redact: Redact): string {
  const md = createMarkdown(redact);
  const cited: string[] = [];
  const cite: Cite = (ids) => {
    cited.push(...new Set(ids.filter((id) => !cited.includes(id))));
    return ids.length > 0 ? ` (${ids.map((id) => `E${cited.indexOf(id) + 1}`).join(", ")})` : "";
  };
  const { verification } = incident;
  const sections: [string, readonly string[]][] = [
    ["Cause", incident.diagnosis ? cause(incident.diagnosis, md, cite) : ["No diagnosis was reached."]],
    ["Impact", [impact(incident, md, cite)]],
    ["Agents", agents(incident, md)],
    ["Decisions", approvalsOf(incident).flatMap((approval) => decision(approval, incident, md))],
    ["Recovery", verification ? [md.text(verification.summary) + cite(verification.evidence)] : []],
    ["Times", [times(incident, events)]],
    ["Timeline", [timeline(incident, events, md)]],
    ["Evidence", cited.length > 0 ? [appendix(cited, evidence, md)] : []],
  ];
  const body = sections.flatMap(([title, blocks]) => (blocks.length > 0 ? [`## ${title}`, ...blocks] : []));
  return `${[`# Postmortem: ${md.text(incident.title)}`, overview(incident, md), ...body].join("\n\n")}\n`;
}

function utc(instant: Instant): string {
  return `${instant.slice(0, 10)} ${instant.slice(11, 19)} UTC`;
}

function bullets(lines: readonly string[]): string {
  const more = lines.length > LISTED ? [`And ${lines.length - LISTED} more.`] : [];
  return [...lines.slice(0, LISTED), ...more].map((line) => `- ${line}`).join("\n");
}

function claimLines(claims: readonly Claim[], md: Markdown, cite: Cite): string[] {
  return claims.map((claim, index) => md.text(claim.text) + (index < LISTED ? cite(claim.evidence) : ""));
}

function overview(incident: Incident, md: Markdown): string {
  const { resolution, resolvedAt } = incident;
  return bullets([
    `**Incident:** ${incident.id}, ${incident.severity} severity`,
    `**Subject:** ${md.text(describeSubject(incident))}`,
    `**Began:** ${utc(incident.onsetAt)}`,
    resolution && resolvedAt
      ? `**Ended:** ${utc(resolvedAt)}. ${RESOLUTIONS[resolution]}.`
      : `**Still open** (${incident.phase}), so this is a draft.`,
  ]);
}

function cause(diagnosis: Diagnosis, md: Markdown, cite: Cite): string[] {
  const first = causeOf(diagnosis);
  const reviewed = diagnosis.review?.outcome === "confirmed" ? diagnosis.review.claims : [];
  const ruledOut = diagnosis.ruledOut.map(
    (one, index) => `${md.text(one.subject)}: ${md.text(one.reason)}${index < LISTED ? cite(one.evidence) : ""}`,
  );
  return [
    md.text(diagnosis.summary),
    ...(first
      ? [
          `The fault class is **${first.faultClass}** (${FAULT_CLASSES[first.faultClass]}), with ${diagnosis.confidence} confidence.`,
          bullets(claimLines(first.claims, md, cite)),
        ]
      : []),
    ...(ruledOut.length > 0 ? ["Ruled out:", bullets(ruledOut)] : []),
    ...(diagnosis.gaps.length > 0 ? ["Not checked:", bullets(diagnosis.gaps.map(md.text))] : []),
    ...describeChecks(diagnosis).map(md.text),
    ...(reviewed.length > 0 ? [bullets(claimLines(reviewed, md, cite))] : []),
  ];
}

function impact(incident: Incident, md: Markdown, cite: Cite): string {
  const claims = incident.diagnosis?.symptoms ?? [];
  return bullets(
    claims.length > 0 ? claimLines(claims, md, cite) : symptomsOf(incident).map((one) => md.text(one.summary)),
  );
}

function agents({ containment }: Incident, md: Markdown): string[] {
  if (containment.agents.length === 0) return [];
  const exposure = exposureLines(containment);
  const calls = containment.calls.map((call) => {
    const authority = call.authority ? `, allowed by ${md.text(call.authority.by)}` : "";
    return `${utc(call.at)} ${md.code(describeCall(call))}: ${call.fate ?? "undecided"}${authority}`;
  });
  return [
    bullets(containment.agents.map(({ summary }) => md.text(summary))),
    ...(exposure.length > 0 ? [markdownTable(["Exposure", "Amount"], exposure)] : []),
    ...(calls.length > 0 ? [bullets(calls)] : []),
  ];
}

function decision(approval: InboxApproval, incident: Incident, md: Markdown): string[] {
  const proposal = approval.request.kind === "action" ? approval.request.proposal : undefined;
  const outcome = incident.attempts.find(({ approvalId }) => approvalId === approval.id)?.outcome;
  const by =
    approval.status === "expired" || approval.status === "withdrawn" ? "" : ` by ${md.text(approval.settledBy ?? "")}`;
  return [
    `**${md.text(titleOf(approval.request))}**`,
    bullets([
      ...(proposal ? [`Call: ${md.code(proposal.preview)}`] : []),
      approval.settledAt
        ? `Decision: ${approval.status}${by} at ${utc(approval.settledAt)}. ${md.text(approval.note ?? "")}`.trimEnd()
        : "Decision: still waiting.",
      ...(outcome ? [`Outcome: ${outcome.kind}. ${md.text(outcome.detail)}`] : []),
      ...(proposal ? [`Way back: ${proposal.undo ? md.text(proposal.undo.title) : "none"}`] : []),
    ]),
  ];
}

function times(incident: Incident, events: readonly Recorded[]): string {
  const figures = figuresOf(incident, events);
  const shown = (ms: number | undefined): string => (ms === undefined ? "did not happen" : formatDuration(ms));
  return markdownTable(
    ["Time to", "Took", "Measured from"],
    [
      ["Detect", shown(figures.detect), "the onset to the opening"],
      ["Diagnose", shown(figures.diagnose), "the opening to naming the cause"],
      ["Approve", shown(figures.approve), "the proposal to its approval"],
      ["Recover", shown(figures.recover), "the onset to the proof of recovery"],
    ],
  );
}

function timeline(incident: Incident, events: readonly Recorded[], md: Markdown): string {
  const told = events.filter((event) => !MINUTIAE.includes(event.type) && !isRoutine(event, events));
  return markdownTable(
    ["When", "What"],
    told.map((event) => [utc(event.at), md.text(toTimelineEntry(event, incident).text)]),
  );
}

function appendix(cited: readonly string[], evidence: readonly Evidence[], md: Markdown): string {
  const lines = cited.map((id, index) => {
    const one = evidence.find((candidate) => candidate.id === id);
    const asked = one ? `, ${one.outcome.kind}: ${md.code(`${one.read} ${JSON.stringify(one.input)}`)}` : "";
    const queries = (one?.queries ?? []).map((query) => `  - ${md.code(query)}`);
    return [`- **E${index + 1}** ${id}${asked}`, ...queries].join("\n");
  });
  return ["Each query is stored with its result, which outlives the telemetry.", "", ...lines].join("\n");
}
