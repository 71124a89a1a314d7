import { type Approval, type Decision, decideApproval } from "../approvals/approval.ts";
import { requestApproval } from "../approvals/request.ts";
import { Refusal } from "../core/errors.ts";
import { toMs } from "../core/time.ts";
import { findingOf } from "../investigate/model/review.ts";
import type { IncidentEvent } from "./events.ts";
import type { Incident } from "./incident.ts";
import { after, escalate, investigate, type Moment, withdraw } from "./moves.ts";
import { causeOf, isBusy } from "./status.ts";
import { type FindingRequest, isAccepted, pendingFinding, type SteeringEvent } from "./steering.ts";

/** The transitions by which people judge a finding and ask about it. All pure. */

export type SteeringCommand =
  /** With `finding`, it is refused if the diagnosis has changed since the person read it. */
  { readonly kind: "accept"; readonly finding?: string } | { readonly kind: "ask"; readonly question: string };

export interface SteeringReport {
  readonly kind: "steered";
  readonly event: Extract<SteeringEvent, { type: "question.answered" | "postmortem.changed" }>;
}

const MOST_QUESTIONS = { waiting: 5, inAll: 100 };

export function obeySteering(incident: Incident, command: SteeringCommand, moment: Moment): IncidentEvent[] {
  const { id, diagnosis, steering } = incident;
  if (incident.resolution === "merged") throw new Refusal("conflict", `${id} was merged into ${incident.mergedInto}.`);
  if (!diagnosis) throw new Refusal("conflict", `${id} has no diagnosis yet.`);
  if (command.kind === "ask") {
    if (steering.questions.length >= MOST_QUESTIONS.inAll)
      throw new Refusal("too-large", `${id} has had ${MOST_QUESTIONS.inAll} questions, which is the limit.`);
    if (steering.questions.filter(({ reply }) => !reply).length >= MOST_QUESTIONS.waiting)
      throw new Refusal("busy", `${id} has ${MOST_QUESTIONS.waiting} questions waiting. Ask once one is answered.`);
    return [{ type: "question.asked", question: command.question }];
  }
  if (!causeOf(diagnosis)) throw new Refusal("conflict", `The diagnosis of ${id} is inconclusive: it names no cause.`);
  if (command.finding !== undefined && command.finding !== findingOf(diagnosis)) {
    throw new Refusal("conflict", `The finding of ${id} has changed to "${incident.title}". Read it again.`);
  }
  const retry = steering.draft?.status === "failed" && moment.hasModel;
  return [...accept(incident), ...(retry ? [REQUEST_DRAFT] : [])];
}

/** Whoever approves a remedy accepts the diagnosis that it follows from. */
export function accept(incident: Incident): IncidentEvent[] {
  const { diagnosis, title } = incident;
  if (!diagnosis || !causeOf(diagnosis)) return [];
  const pending = pendingFinding(incident);
  const events: IncidentEvent[] = pending
    ? [{ type: "approval.settled", approvalId: pending.id, status: "approved" }]
    : [];
  return isAccepted(incident)
    ? events
    : [...events, { type: "finding.accepted", finding: findingOf(diagnosis), title }];
}

export function decideFinding(
  incident: Incident,
  approval: Approval<FindingRequest>,
  decision: Decision,
  moment: Moment,
): IncidentEvent[] {
  const settled = decideApproval(approval, decision, moment.now);
  if (decision.verdict === "approved") return [settled, ...accept(after(incident, [settled], moment))];
  if (isBusy(incident)) {
    throw new Refusal("conflict", `${incident.id} is ${incident.phase}. Decide once the verdict is in.`);
  }
  const next =
    decision.verdict === "redirected"
      ? investigate("redirect", decision.note ?? "")
      : escalate("The finding was rejected. Redirect it with a note, or close it.");
  return [settled, ...withdraw(incident, `Its finding was ${decision.verdict}.`), next];
}

export function reactToSteering({ steering }: Incident, { event }: SteeringReport): IncidentEvent[] {
  const isAwaited =
    event.type === "postmortem.changed"
      ? steering.draft?.status === "requested"
      : steering.questions.some(({ number, reply }) => number === event.number && !reply);
  return isAwaited ? [event] : [];
}

const REQUEST_DRAFT: IncidentEvent = { type: "postmortem.changed", draft: { status: "requested" } };

/** Adds what follows from any transition: the question about a report's finding is kept current, and a draft begun. */
export function withSteering(incident: Incident, events: IncidentEvent[], moment: Moment): IncidentEvent[] {
  const next = after(incident, events, moment);
  if (!next.resolution) return [...events, ...askAboutFinding(next, events, moment)];
  const wantsDraft = moment.hasModel && next.resolution !== "merged" && isAccepted(next) && !next.steering.draft;
  return wantsDraft && events.length > 0 ? [...events, REQUEST_DRAFT] : events;
}

function askAboutFinding(incident: Incident, events: readonly IncidentEvent[], moment: Moment): IncidentEvent[] {
  const { id, title, diagnosis, signals, steering } = incident;
  if (signals[0]?.origin !== "report" || !diagnosis) return [];
  const [finding, pending, cause] = [findingOf(diagnosis), pendingFinding(incident), causeOf(diagnosis)];
  const lapse = (status: "expired" | "withdrawn" | "redirected", note?: string): IncidentEvent[] =>
    pending ? [{ type: "approval.settled", approvalId: pending.id, status, note }] : [];
  for (const event of events) {
    if (event.type === "investigation.started" && event.trigger === "redirect") return lapse("redirected", event.note);
  }
  if (pending?.request.finding === finding) return toMs(pending.expiresAt) <= moment.now ? lapse("expired") : [];

  const outdated = lapse("withdrawn", "The diagnosis has changed.");
  const finished = events.find((event) => event.type === "investigation.finished");
  const isNew = finished?.trigger === "redirect" || steering.approvals.at(-1)?.request.finding !== finding;
  if (!finished || !cause || !isNew || isAccepted(incident)) return outdated;
  const { summary, confidence } = diagnosis;
  const request = { kind: "finding", title, finding, summary, confidence, claims: cause.claims } as const;
  const terms = { id: moment.newId("apr"), owner: id, now: moment.now, expiryMs: moment.settings.approvalExpiry };
  return [...outdated, requestApproval(request, terms)];
}
