import type { ActionOutcome } from "../actions/proposal.ts";
import { titleOf } from "../approvals/approval.ts";
import { type Instant, toMs } from "../core/time.ts";
import type { Recorded } from "../incidents/events.ts";
import type { Incident } from "../incidents/incident.ts";
import { approvalsOf } from "../incidents/status.ts";
import type { ModelCall } from "../investigate/model/call.ts";
import type { SelfCheck } from "../investigate/self-check/verdict.ts";
import type { ToolCall } from "../investigate/tool-call.ts";
import { type Attributes, type OwnSpan, spanIdOf, traceIdOf } from "./records.ts";

export interface History {
  readonly incident: Incident;
  readonly events: readonly Recorded[];
}

type Path = readonly (string | number)[];
type Of<Type extends Recorded["type"]> = Extract<Recorded, { type: Type }>;

interface Sketch {
  readonly name: string;
  readonly path: Path;
  readonly parent?: Path;
  readonly from: Instant;
  /** Default: until the event. */
  readonly durationMs?: number;
  readonly error?: string;
  readonly attributes?: Attributes;
}

const ROOT: Path = ["incident"];

/** These end an investigation that has not finished, as well as those that finish it. */
function endsRound(event: Recorded): boolean {
  if (event.type === "approval.settled") return event.status === "approved";
  return /^(investigation\.(started|finished|failed)|verification\.started|incident\.resolved)$/.test(event.type);
}

/** The spans that an event ends. An incident's trace is a pure projection of its journal. */
export function spansEndedBy(event: Recorded, { incident, events }: History): OwnSpan[] {
  const { id } = incident;
  const earlier = events.slice(0, event.seq - 1);
  return [...roundEndedBy(event, earlier), ...sketchesOf(event, incident, earlier)].map((sketch) => {
    const { name, path, parent = ROOT, from, durationMs, error, attributes } = sketch;
    const start = toMs(from);
    const ids = {
      traceId: traceIdOf(id),
      spanId: spanIdOf(id, ...path),
      parentId: path === ROOT ? undefined : spanIdOf(id, ...parent),
    };
    const end = durationMs === undefined ? toMs(event.at) : start + durationMs;
    return { ...ids, name, start, end, error, attributes: { "incident.id": id, ...attributes } };
  });
}

/** The verdict that an event brings, if any, with the span that its tool calls are under. */
export function checkIn(
  event: Recorded,
  earlier: readonly Recorded[],
): { check: SelfCheck; parent: Path; attempt: number } | undefined {
  if (event.type === "self-check.finished")
    return { check: event.check, parent: attemptPath(event), attempt: event.attempt ?? 1 };
  if (event.type !== "investigation.finished" || event.trigger === "review" || !event.diagnosis.selfCheck)
    return undefined;
  return {
    check: event.diagnosis.selfCheck,
    parent: ["round", last(earlier, "investigation.started")?.seq ?? 0],
    attempt: 0,
  };
}

function last<Type extends Recorded["type"]>(
  events: readonly Recorded[],
  type: Type,
  matches: (event: Of<Type>) => boolean = () => true,
): Of<Type> | undefined {
  return events.findLast((event): event is Of<Type> => event.type === type && matches(event as Of<Type>));
}

function attemptPath({ round, attempt = 1 }: { round?: number; attempt?: number }): Path {
  if (round === undefined) return ROOT;
  return attempt > 1 ? ["round", round, attempt] : ["round", round];
}

function roundEndedBy(event: Recorded, earlier: readonly Recorded[]): Sketch[] {
  const start = endsRound(event) ? earlier.findLast(endsRound) : undefined;
  if (start?.type !== "investigation.started") return [];
  const diagnosis = event.type === "investigation.finished" ? event.diagnosis : undefined;
  const path = ["round", start.seq];
  const attributes = {
    "investigation.trigger": start.trigger,
    "diagnosis.subject": diagnosis?.suspects[0]?.subject,
    "diagnosis.fault_class": diagnosis?.faultClass,
    "diagnosis.confidence": diagnosis?.confidence,
  };
  const attempts = earlier
    .slice(start.seq)
    .filter((one): one is Of<"attempt.started"> => one.type === "attempt.started");
  const reinvestigations = attempts.slice(1).map((one, index): Sketch => {
    const durationMs = toMs((attempts[index + 2] ?? event).at) - toMs(one.at);
    const about = { "investigation.attempt": one.attempt, "gen_ai.request.model": one.model };
    return {
      name: "reinvestigation",
      path: attemptPath(one),
      parent: path,
      from: one.at,
      durationMs,
      attributes: about,
    };
  });
  const error = event.type === "investigation.failed" ? event.reason : undefined;
  return [{ name: "investigation", path, from: start.at, error, attributes }, ...reinvestigations];
}

function sketchesOf(event: Recorded, incident: Incident, earlier: readonly Recorded[]): Sketch[] {
  const path = [event.seq];
  switch (event.type) {
    case "investigation.finished": {
      const { check, parent } = checkIn(event, earlier) ?? {};
      return check?.calls.map((call, index) => ({ ...toolSketch(call), path: [...path, index], parent })) ?? [];
    }
    case "tool.called":
      return [{ ...toolSketch(event.call), path, parent: attemptPath(event) }];
    case "model.called":
      return [{ ...modelSketch(event.call, event.attempt), path, parent: attemptPath(event) }];
    case "self-check.read-back": {
      const judged = earlier[event.of - 1];
      const found = judged && checkIn(judged, earlier.slice(0, event.of - 1));
      if (!found) return [];
      const attributes = {
        "investigation.attempt": found.attempt,
        "self_check.verdict": found.check.verdict,
        "self_check.tool_count": found.check.toolCount,
        "self_check.backend": event.backend,
        "self_check.read_back": event.result,
        "self_check.dql_attempted": event.dql !== undefined,
        "self_check.dql_result": event.dql,
      };
      return [{ name: "self-check", path, parent: found.parent, from: judged.at, durationMs: 0, attributes }];
    }
    case "approval.settled": {
      const approval = approvalsOf(incident).find(({ id }) => id === event.approvalId);
      const attributes = { "approval.title": approval && titleOf(approval.request), "approval.status": event.status };
      return [{ name: "approval", path, from: approval?.requestedAt ?? event.at, attributes }];
    }
    case "action.finished": {
      const attempt = incident.attempts.find(({ approvalId }) => approvalId === event.approvalId);
      return [{ ...actionSketch(attempt?.proposal.action, event.outcome), path, from: attempt?.startedAt ?? event.at }];
    }
    case "undo.finished": {
      const started = last(earlier, "undo.started", ({ callId }) => callId === event.callId);
      return [{ ...actionSketch("undo", event.outcome), path, from: (started ?? event).at }];
    }
    case "verification.finished": {
      const from = last(earlier, "verification.started")?.at ?? event.at;
      return [{ name: "verification", path, from, attributes: { "verification.verdict": event.verification.verdict } }];
    }
    case "incident.resolved":
      return [rootSketch(incident)];
    default:
      return [];
  }
}

function rootSketch({ openedAt, subject, environment, severity, resolution }: Incident): Sketch {
  const attributes = {
    "incident.subject": subject,
    "incident.environment": environment,
    "incident.severity": severity,
    "incident.resolution": resolution,
  };
  return { name: "incident", path: ROOT, from: openedAt, attributes };
}

function actionSketch(name: string | undefined, { kind, detail }: ActionOutcome): Omit<Sketch, "path" | "from"> {
  return {
    name: "action",
    error: kind === "done" ? undefined : detail,
    attributes: { "action.name": name, "action.outcome": kind },
  };
}

export function toolSpanName(tool: string): string {
  return `tool ${tool}`;
}

function toolSketch({ tool, about, outcome, evidence, startedAt, durationMs }: ToolCall): Omit<Sketch, "path"> {
  const attributes = {
    "tool.name": tool,
    "tool.subject": about?.subject,
    "tool.outcome": outcome,
    "evidence.id": evidence,
  };
  return {
    name: toolSpanName(tool),
    from: startedAt,
    durationMs,
    error: outcome === "failed" ? "The query failed." : undefined,
    attributes,
  };
}

/** It has no `gen_ai.operation.name`, so that no ledger takes Nightdesk for an agent to supervise. */
function modelSketch(call: ModelCall, attempt: number | undefined): Omit<Sketch, "path"> {
  const attributes = {
    "investigation.attempt": attempt,
    "llm.purpose": call.purpose,
    "llm.cost.usd": call.costUsd,
    "gen_ai.provider.name": call.provider,
    "gen_ai.request.model": call.requestedModel,
    "gen_ai.response.model": call.model,
    "gen_ai.usage.input_tokens": call.inputTokens,
    "gen_ai.usage.output_tokens": call.outputTokens,
  };
  return {
    name: `model ${call.model}`,
    from: call.startedAt,
    durationMs: call.durationMs,
    error: call.failure,
    attributes,
  };
}
