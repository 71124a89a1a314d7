import type { ToolExecution } from "./activity.ts";
import { argumentsOf, reportsFailure, resultOf } from "./content.ts";
import { basicsOf, type Node, outerViewsOf } from "./tree.ts";
import { textOf } from "./vocabularies.ts";

function toolNameOf({ attributes, span }: Node): string {
  return textOf(attributes, "tool") ?? span.name.replace(/^execute_tool /, "");
}

function viewOf(node: Node): ToolExecution {
  const { attributes, span } = node;
  const result = resultOf(attributes);
  const guardCallId = textOf(attributes, "guardCallId");
  return {
    kind: "tool",
    ...basicsOf(node),
    failed: span.failed || reportsFailure(result),
    guarded: guardCallId !== undefined,
    callId: guardCallId ?? textOf(attributes, "callId") ?? span.spanId,
    tool: toolNameOf(node),
    description: textOf(attributes, "description"),
    args: argumentsOf(attributes),
    result,
  };
}

function merged(known: ToolExecution, view: ToolExecution): ToolExecution {
  return {
    ...known,
    guarded: known.guarded || view.guarded,
    callId: view.guarded ? view.callId : known.callId,
    description: known.description ?? view.description,
    args: known.args ?? view.args,
    result: known.result ?? view.result,
    failed: known.failed || view.failed,
  };
}

/** Some models number their calls afresh in each turn, so a library's id alone does not make two spans one call. */
function isRepeat(known: ToolExecution, view: ToolExecution): boolean {
  return view.guarded || (known.tool === view.tool && view.time < known.time + known.durationMs / 2);
}

interface Slot {
  execution: ToolExecution;
}

/** A framework, the guard's SDK, an MCP client and an MCP server may each record the same call. */
export function executionsIn(nodes: readonly Node[]): ToolExecution[] {
  const byNode = new Map<Node, Slot>();
  const byId = new Map<string, Slot>();
  const inward = nodes
    .filter(({ role }) => role === "tool")
    .map((node) => ({ node, outer: outerViewsOf(node, (ancestor) => toolNameOf(ancestor) === toolNameOf(node)) }))
    .sort((a, b) => a.outer.length - b.outer.length);
  for (const { node, outer } of inward) {
    const view = viewOf(node);
    const id = `${view.traceId}/${view.callId}`;
    const namesake = byId.get(id);
    const around = outer[0] && byNode.get(outer[0]);
    // The guard gives each attempt its own id, so a second id inside one span is a second call.
    const enclosing = view.guarded && around?.execution.guarded ? undefined : around;
    let slot = enclosing ?? (namesake && isRepeat(namesake.execution, view) ? namesake : undefined);
    if (slot) slot.execution = merged(slot.execution, view);
    else slot = { execution: namesake ? { ...view, callId: view.spanId } : view };
    byNode.set(node, slot);
    byId.set(id, slot);
  }
  return [...new Set(byNode.values())].map(({ execution }) => execution);
}
