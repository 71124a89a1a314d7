import type { SpanRecord } from "../../telemetry/records.ts";
import type { Activity, AgentStart, ModelCall } from "./activity.ts";
import { inputOf, promptOf, tokensOf } from "./content.ts";
import { executionsIn } from "./executions.ts";
import { ancestorsOf, basicsOf, type Node, nodesOf, outerViewsOf } from "./tree.ts";
import { countOf, textOf } from "./vocabularies.ts";

function hasUsage({ attributes }: Node): boolean {
  return (countOf(attributes, "inputTokens") ?? countOf(attributes, "outputTokens")) !== undefined;
}

function wrappersOf(model: Node): Node[] {
  return outerViewsOf(model, () => true);
}

/** The span that has the usage may leave the prompt to one around it, as in Python's ADK. */
function modelCallOf(node: Node): ModelCall {
  const views = [node, ...wrappersOf(node)].map(({ attributes }) => attributes);
  const first = (fact: "model" | "provider"): string => views.map((view) => textOf(view, fact)).find(Boolean) ?? "";
  return {
    kind: "model",
    ...basicsOf(node),
    ...views.map(promptOf).find(({ request, instructions }) => request ?? instructions),
    model: first("model"),
    provider: first("provider"),
    tokens: tokensOf(node.attributes),
  };
}

/** Of the spans of one model call, the innermost that has usage counts. */
function modelCallsIn(nodes: readonly Node[]): ModelCall[] {
  const models = nodes.filter(({ role }) => role === "model");
  const repeats = new Set(
    models.flatMap((node) => wrappersOf(node).map((outer) => (hasUsage(node) || !hasUsage(outer) ? outer : node))),
  );
  const calls = new Map<string, Node>();
  for (const node of models.filter((model) => !repeats.has(model))) {
    const key = `${node.span.traceId}/${textOf(node.attributes, "responseId") ?? node.span.spanId}`;
    if (hasUsage(node) || !calls.has(key)) calls.set(key, node);
  }
  return [...calls.values()].map(modelCallOf);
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
