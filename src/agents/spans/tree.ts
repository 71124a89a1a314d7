import { clip } from "../../core/clip.ts";
import type { JsonObject } from "../../core/json.ts";
import { refOf } from "../../core/subject.ts";
import { LIMITS } from "../../telemetry/otlp/limits.ts";
import type { SpanRecord } from "../../telemetry/records.ts";
import type { AgentStart } from "./activity.ts";
import { type Role, roleOf, textOf } from "./vocabularies.ts";

export interface Node {
  readonly span: SpanRecord;
  readonly attributes: JsonObject;
  readonly role: Role;
  readonly parent: () => Node | undefined;
}

/** Also ends a chain of parents that loops. */
const MAX_ANCESTORS = 64;

export function ancestorsOf(node: Node): Node[] {
  const ancestors: Node[] = [];
  for (let up = node.parent(); up && up !== node && ancestors.length < MAX_ANCESTORS; up = up.parent()) {
    ancestors.push(up);
  }
  return ancestors;
}

/** A span that was sent twice becomes one node. */
export function nodesOf(spans: Iterable<SpanRecord>): Node[] {
  const nodes = new Map<string, Node>();
  for (const span of spans) {
    const attributes = span.agentAttributes ?? {};
    const parent = (): Node | undefined => nodes.get(`${span.traceId}/${span.parentId}`);
    nodes.set(`${span.traceId}/${span.spanId}`, { span, attributes, role: roleOf(attributes), parent });
  }
  return [...nodes.values()].sort(
    ({ span: a }, { span: b }) => a.start - b.start || b.durationMs - a.durationMs || (a.spanId < b.spanId ? -1 : 1),
  );
}

function agentNameOn({ attributes, role, span }: Node): string | undefined {
  const stated = textOf(attributes, "agent");
  if (stated || role !== "agent") return stated;
  // OpenInference's decorators put the name nowhere but in the span's own.
  return textOf(attributes, "entity") ?? ("openinference.span.kind" in attributes ? span.name : undefined);
}

export function basicsOf(node: Node): Omit<AgentStart, "kind"> {
  const { resource, traceId, spanId, start, durationMs, failed } = node.span;
  const owner = [node, ...ancestorsOf(node)].find(agentNameOn);
  const agent = {
    ...refOf(owner?.span.resource ?? resource),
    // An attribute may be far longer than a name, and than PostgreSQL can index.
    subject: clip((owner && agentNameOn(owner)) ?? resource.subject, LIMITS.name),
  };
  return { agent, traceId, spanId, runId: traceId, time: start, durationMs, failed };
}

/** The spans around this one that record the same thing, innermost first. Frames between them are passed over. */
export function outerViewsOf(node: Node, isSame: (ancestor: Node) => boolean): Node[] {
  const around = ancestorsOf(node).filter(({ role }) => role !== "frame");
  const other = around.findIndex((ancestor) => ancestor.role !== node.role || !isSame(ancestor));
  return other < 0 ? around : around.slice(0, other);
}
