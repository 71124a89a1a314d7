import type { RunContext, ToolCall } from "../../src/agents/call.ts";
import { checkProvenance } from "../../src/agents/provenance/check.ts";
import { EMPTY_PROFILE } from "../../src/agents/provenance/profile.ts";
import type { Reason } from "../../src/agents/reason.ts";
import type { Json, JsonObject } from "../../src/core/json.ts";

/** A run's calls, the last of which is about to be made. */
type Calls = readonly (readonly [tool: string, args: JsonObject | undefined, result?: Json])[];

export function callOf(calls: Calls): ToolCall {
  const [tool = "", args] = calls.at(-1) ?? [];
  return {
    agent: { subject: "agent", environment: "", namespace: "" },
    runId: "run",
    callId: "next",
    tool,
    args,
    time: 0,
  };
}

export function runOf(request: string | undefined, calls: Calls): RunContext {
  const steps = calls.slice(0, -1).map(([tool, args, result], at) => ({ callId: `c${at}`, tool, args, result }));
  return { request, steps };
}

export function reasonsFor(request: string | undefined, calls: Calls, profile = EMPTY_PROFILE): Reason[] {
  return checkProvenance(callOf(calls), runOf(request, calls), { tools: new Map(), profile });
}

export function decide(request: string | undefined, calls: Calls, profile = EMPTY_PROFILE): string {
  return reasonsFor(request, calls, profile)[0]?.decision ?? "allow";
}
