import { exposureLines, exposureOf } from "../../agents/containment/exposure.ts";
import { describeCall } from "../../agents/containment/sentences.ts";
import { type InboxApproval, titleOf } from "../../approvals/approval.ts";
import { formatDuration } from "../../core/format.ts";
import { type Redact, redactJson } from "../../core/redact.ts";
import { describeSubject } from "../../core/subject.ts";
import type { Instant } from "../../core/time.ts";
import type { Recorded } from "../../incidents/events.ts";
import type { Incident } from "../../incidents/incident.ts";
import { approvalsOf, causeOf, summaryOf, symptomsOf } from "../../incidents/status.ts";
import { isAccepted } from "../../incidents/steering.ts";
import { historyOf } from "../../incidents/store.ts";
import { type Diagnosis, FAULT_CLASSES } from "../../investigate/diagnosis.ts";
import type { Evidence } from "../../investigate/evidence.ts";
import { evidenceOf } from "../../investigate/evidence-store.ts";
import { describeChecks } from "../../investigate/model/review.ts";
import type { Statement } from "../../investigate/questions/reply.ts";
import type { StateDatabase } from "../../state/database.ts";
import { withTimes } from "../display/times.ts";
import { type Figures, figuresOf } from "../figures.ts";
import { describeShadowed, isRoutine, RESOLUTIONS, toTimelineEntry } from "../timeline.ts";
import type { Block, Line, Postmortem } from "./document.ts";
import { narrativeSection } from "./narrative.ts";

/** Numbers evidence in the order that the text cites it. */
type Cite = (statement: Statement) => Line;

const LISTED = 10;
const MINUTIAE: readonly Recorded["type"][] = [
  "investigation.noted",
  "attempt.started",
  "model.called",
  "tool.called",
  "question.asked",
  "question.answered",
  "postmortem.changed",
];

/** A projection of the journal, redacted. A model's words appear only as checked claims, or under its name. */
export async function postmortemOf(db: StateDatabase, id: string, redact: Redact): Promise<Postmortem> {
  const { incident, events } = await historyOf(db, id);
  const { diagnosis, verification, steering } = incident;
  const figures = figuresOf(incident, events);
  const cited: string[] = [];
  const cite: Cite = ({ text, evidence }) => {
    cited.push(...new Set(evidence.filter((one) => !cited.includes(one))));
    return { text, cites: evidence.map((one) => `E${cited.indexOf(one) + 1}`) };
  };
  const computed: Record<string, readonly Block[]> = {
    Cause: diagnosis ? cause(diagnosis, cite) : [paragraph("No diagnosis was reached.")],
    Impact: impact(incident, cite),
    Agents: agents(incident),
    Decisions: [...approvalsOf(incident).flatMap((approval) => decision(approval, incident)), ...inShadow(incident)],
    Recovery: verification ? [{ kind: "paragraph", ...cite({ ...verification, text: verification.summary }) }] : [],
    Times: [times(figures)],
    Timeline: [timeline(incident, events)],
    Evidence: appendix(cited, await evidenceOf(db, id)),
  };
  const postmortem: Postmortem = {
    title: `Postmortem: ${incident.title}`,
    incident: summaryOf(incident),
    figures,
    exposure: exposureOf(incident.containment),
    overview: overview(incident),
    sections: [
      ...(steering.draft?.status === "written" ? [narrativeSection(steering.draft.narrative)] : []),
      ...Object.entries(computed).flatMap(([title, blocks]) => (blocks.length > 0 ? { title, blocks } : [])),
    ],
  };
  return redactJson(JSON.parse(JSON.stringify(postmortem)), redact) as unknown as Postmortem;
}

function utc(instant: Instant): string {
  return `${instant.slice(0, 10)} ${instant.slice(11, 19)} UTC`;
}

function paragraph(text: string): Block {
  return { kind: "paragraph", text };
}

/** Nothing when there are no items. */
function list<Item>(items: readonly Item[], lineOf: (item: Item) => Line, lead?: string): Block[] {
  if (items.length === 0) return [];
  const more = items.length > LISTED ? [{ text: `And ${items.length - LISTED} more.` }] : [];
  return [
    ...(lead ? [paragraph(lead)] : []),
    { kind: "list", items: [...items.slice(0, LISTED).map(lineOf), ...more] },
  ];
}

function overview(incident: Incident): Line[] {
  const { resolution, resolvedAt, steering } = incident;
  const { accepted, draft } = steering;
  return [
    { label: "Incident", text: `${incident.id}, ${incident.severity} severity` },
    { label: "Subject", text: describeSubject(incident) },
    { label: "Began", text: utc(incident.onsetAt) },
    resolution && resolvedAt
      ? { label: "Ended", text: `${utc(resolvedAt)}. ${RESOLUTIONS[resolution]}.` }
      : { label: "Still open", text: `${incident.phase}, so this is a draft.` },
    {
      label: "Finding",
      text: accepted && isAccepted(incident) ? `accepted by ${accepted.by} at ${utc(accepted.at)}` : "not accepted",
    },
    ...(draft?.status === "requested" ? [{ label: "Narrative", text: "a model is drafting it" }] : []),
    ...(draft?.status === "failed" ? [{ label: "Narrative", text: `the model's draft failed: ${draft.reason}` }] : []),
  ];
}

function cause(diagnosis: Diagnosis, cite: Cite): Block[] {
  const { summary, confidence, ruledOut, gaps, review } = diagnosis;
  const first = causeOf(diagnosis);
  const classed =
    first &&
    `The fault class is ${first.faultClass} (${FAULT_CLASSES[first.faultClass]}), with ${confidence} confidence.`;
  return [
    paragraph(summary),
    ...list(first?.claims ?? [], cite, classed),
    ...list(
      ruledOut,
      ({ subject, reason, evidence }) => cite({ text: `${subject}: ${reason}`, evidence }),
      "Ruled out:",
    ),
    ...list(gaps, (text) => ({ text }), "Not checked:"),
    ...describeChecks(diagnosis).map(paragraph),
    ...list(review?.outcome === "confirmed" ? review.claims : [], cite),
  ];
}

function impact(incident: Incident, cite: Cite): Block[] {
  const claims = incident.diagnosis?.symptoms ?? [];
  return claims.length > 0 ? list(claims, cite) : list(symptomsOf(incident), ({ summary }) => ({ text: summary }));
}

function agents({ containment }: Incident): Block[] {
  const rows = exposureLines(containment);
  return [
    ...list(containment.agents, ({ summary }) => ({ text: summary })),
    ...(rows.length > 0 ? [{ kind: "table", header: ["Exposure", "Amount"], rows } as const] : []),
    ...list(containment.calls, (call) => ({
      text: `${utc(call.at)}, ${call.fate ?? "undecided"}${call.authority ? `, allowed by ${call.authority.by}` : ""}:`,
      code: describeCall(call),
    })),
  ];
}

function decision(approval: InboxApproval, incident: Incident): Block[] {
  const { id, request, status, settledAt, settledBy, note, rule, withheld } = approval;
  const proposal = request.kind === "action" ? request.proposal : undefined;
  const outcome = incident.attempts.find(({ approvalId }) => approvalId === id)?.outcome;
  const by = status === "expired" || status === "withdrawn" ? "" : ` by ${settledBy}`;
  const items: Line[] = [
    ...(proposal ? [{ text: "Call:", code: proposal.preview }] : []),
    { text: `Decision: ${settledAt ? `${status}${by} at ${utc(settledAt)}. ${note ?? ""}` : "still waiting."}`.trim() },
    ...(rule ? [{ text: `No person was asked. The rule's limits: ${rule.terms}.` }] : []),
    ...(withheld && !rule ? [{ text: withheld }] : []),
    ...(outcome ? [{ text: `Outcome: ${outcome.kind}. ${outcome.detail}` }] : []),
    ...(proposal ? [{ text: `Way back: ${proposal.undo?.title ?? "none"}` }] : []),
  ];
  return [
    { kind: "paragraph", label: titleOf(request) },
    { kind: "list", items },
  ];
}

function inShadow({ shadowed }: Incident): Block[] {
  return list(shadowed ? [shadowed] : [], (one) => ({ text: describeShadowed(one), code: one.proposal.preview }));
}

function times(figures: Figures): Block {
  const shown = (ms: number | undefined): string => (ms === undefined ? "did not happen" : formatDuration(ms));
  const rows = [
    ["Detect", shown(figures.detect), "the onset to the opening"],
    ["Diagnose", shown(figures.diagnose), "the opening to naming the cause"],
    ["Approve", shown(figures.approve), "the proposal to its approval"],
    ["Recover", shown(figures.recover), "the onset to the proof of recovery"],
  ];
  return { kind: "table", header: ["Time to", "Took", "Measured from"], rows };
}

function timeline(incident: Incident, events: readonly Recorded[]): Block {
  const told = events.filter((event) => !MINUTIAE.includes(event.type) && !isRoutine(event, events));
  const rows = told.map((event) => [utc(event.at), withTimes(toTimelineEntry(event, incident).text, utc)]);
  return { kind: "table", header: ["When", "What"], rows };
}

function appendix(cited: readonly string[], evidence: readonly Evidence[]): Block[] {
  if (cited.length === 0) return [];
  const items = cited.flatMap((id, index): Line[] => {
    const one = evidence.find((candidate) => candidate.id === id);
    const ending = one && ("erased" in one.outcome ? "erased" : one.outcome.kind);
    const query = one && { text: `${id}, ${ending}:`, code: `${one.read} ${JSON.stringify(one.input)}` };
    const rerun = (one?.queries ?? []).map((code) => ({ text: `E${index + 1}, in its source's own language:`, code }));
    return [{ label: `E${index + 1}`, text: id, ...query }, ...rerun];
  });
  return [paragraph("Each query is stored with its result, which outlives the telemetry."), { kind: "list", items }];
}
