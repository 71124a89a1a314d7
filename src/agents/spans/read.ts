import type { JsonObject } from "../../core/json.ts";
import { refOf } from "../../core/subject.ts";
import type { SpanRecord } from "../../telemetry/records.ts";
import type { Activity, AgentStart, ModelCall, ToolExecution } from "./activity.ts";
import { argumentsOf, inputOf, promptOf, reportsFailure, resultOf, tokensOf } from "./content.ts";
import { countOf, type Role, roleOf, textOf } from "./vocabularies.ts";

interface Node {
  readonly span: SpanRecord;
  readonly attributes: JsonObject;
  readonly role: Role;
  readonly parent: () => Node | undefined;
}

/** Also ends a chain of parents that loops. */
const MAX_ANCESTORS = 64;

function ancestorsOf(node: Node): Node[] {
  const ancestors: Node[] = [];
  for (let up = node.parent(); up && up !== node && ancestors.length < MAX_ANCESTORS; up = up.parent()) {
    ancestors.push(up);
  }
  return ancestors;
}

/** A span that was sent twice becomes one node. */
function nodesOf(spans: Iterable<SpanRecord>): Node[] {
  const nodes = new Map<string, Node>();
  for (const span of spans) {
    const attributes = span.agentAttributes ?? {};
    const parent = (): Node | undefined => nodes.get(`${span.traceId}/${span.parentId}`);
    nodes.set(`${span.traceId}/${span.spanId}`, { span, attributes, role: roleOf(attributes), parent });
  }
  return [...nodes.values()].sort((a, b) => a.span.start - b.span.start || b.span.durationMs - a.span.durationMs);
}

function agentNameOn({ attributes, role }: Node): string | undefined {
  return textOf(attributes, "agent") ?? (role === "agent" ? textOf(attributes, "entity") : undefined);
}

function basicsOf(node: Node): Omit<AgentStart, "kind"> {
  const { resource, traceId, spanId, start, durationMs, failed } = node.span;
  const owner = [node, ...ancestorsOf(node)].find(agentNameOn);
  const agent = {
    ...refOf(owner?.span.resource ?? resource),
    subject: (owner && agentNameOn(owner)) ?? resource.subject,
  };
  return { agent, traceId, spanId, runId: traceId, time: start, durationMs, failed };
}

function toolNameOf({ attributes, span }: Node): string {
  return textOf(attributes, "tool") ?? span.name.replace(/^execute_tool /, "");
}

function executionOf(node: Node): ToolExecution {
  const result = resultOf(node.attributes);
  return {
    kind: "tool",
    ...basicsOf(node),
    failed: node.span.failed || reportsFailure(result),
    callId: textOf(node.attributes, "callId") ?? node.span.spanId,
    tool: toolNameOf(node),
    description: textOf(node.attributes, "description"),
    args: argumentsOf(node.attributes),
    result,
  };
}

/** A framework, an MCP client and an MCP server may each record the same call, one inside the other. */
function outermostViewOf(node: Node): Node {
  let outermost = node;
  for (const ancestor of ancestorsOf(node)) {
    if (ancestor.role === "frame") continue;
    if (ancestor.role !== "tool" || toolNameOf(ancestor) !== toolNameOf(node)) break;
    outermost = ancestor;
  }
  return outermost;
}

function executionsIn(nodes: readonly Node[]): ToolExecution[] {
  const executions = new Map<string, ToolExecution>();
  for (const node of nodes.filter(({ role }) => role === "tool")) {
    const view = executionOf(node);
    const outermost = outermostViewOf(node);
    const first = outermost === node ? view : executionOf(outermost);
    const key = JSON.stringify([first.traceId, first.callId, first.tool]);
    const known = executions.get(key) ?? first;
    executions.set(key, {
      ...known,
      args: known.args ?? view.args,
      result: known.result ?? view.result,
      failed: known.failed || view.failed,
    });
  }
  return [...executions.values()];
}

function hasUsage({ attributes }: Node): boolean {
  return (countOf(attributes, "inputTokens") ?? countOf(attributes, "outputTokens")) !== undefined;
}

/** Of the spans of one model call, the innermost that has usage counts. */
function modelCallsIn(nodes: readonly Node[]): ModelCall[] {
  const models = nodes.filter(({ role }) => role === "model");
  const repeats = new Set<Node>();
  for (const node of models) {
    for (const ancestor of ancestorsOf(node)) {
      if (ancestor.role === "frame") continue;
      if (ancestor.role !== "model") break;
      repeats.add(hasUsage(node) || !hasUsage(ancestor) ? ancestor : node);
    }
  }
  const calls = new Map<string, Node>();
  for (const node of models.filter((model) => !repeats.has(model))) {
    const key = `${node.span.traceId}/${textOf(node.attributes, "responseId") ?? node.span.spanId}`;
    if (hasUsage(node) || !calls.has(key)) calls.set(key, node);
  }
  return [...calls.values()].map((node) => ({
    kind: "model",
    ...basicsOf(node),
    ...promptOf(node.attributes),
    model: textOf(node.attributes, "model") ?? "",
    provider: textOf(node.attributes, "provider") ?? "",
    tokens: tokensOf(node.attributes),
  }));
}

/** A workflow that has an input and no agent or other workflow above it starts a run too. */
function startsIn(nodes: readonly Node[]): AgentStart[] {
  const hasInput = ({ role, attributes }: Node): boolean => role === "frame" && inputOf(attributes) !== undefined;
  const opensRun = (node: Node): boolean => hasInput(node) && ancestorsOf(node).every((up) => !up.span.agentAttributes);
  return nodes
    .filter((node) => node.role === "agent" || opensRun(node))
    .map((node) => {
      const { request = inputOf(node.attributes), instructions } = promptOf(node.attributes);
      return { kind: "agent", ...basicsOf(node), request, instructions };
    });
}

/**
 * What agents did, oldest first, each thing once. Pass all the spans of a trace that have arrived: an agent's name may
 * be on an ancestor, and until that comes the service's name stands in.
 */
export function readActivity(spans: Iterable<SpanRecord>): Activity[] {
  const nodes = nodesOf(spans);
  return [...startsIn(nodes), ...modelCallsIn(nodes), ...executionsIn(nodes)].sort((a, b) => a.time - b.time);
}
