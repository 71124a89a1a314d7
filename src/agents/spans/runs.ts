import type { RunContext, Step, ToolCall } from "../call.ts";
import type { Activity, Prompt } from "./activity.ts";

export interface CallInContext {
  readonly call: ToolCall;
  readonly run: RunContext;
  readonly spanId: string;
}

interface Run {
  prompt: Prompt;
  /** Whose model calls show the user's own words. */
  leadAgent?: string;
  readonly calls: { readonly step: Step; readonly end: number }[];
}

/** Libraries round a span's start to the millisecond, so a call can seem to begin before the last one ended. */
const CLOCK_SLACK_MS = 1;

/**
 * Once a tool has been called, a prompt may have been written from its result, as when one agent briefs another.
 * From then on, only the first agent's own conversation can add to the request, and only outside a tool call.
 */
function hear(run: Run, activity: Exclude<Activity, { kind: "tool" }>): void {
  const { request, instructions, agent, time } = activity;
  if (run.calls.length === 0) {
    run.prompt = { request: run.prompt.request ?? request, instructions: run.prompt.instructions ?? instructions };
    if (activity.kind === "model") run.leadAgent ??= agent.subject;
  } else if (agent.subject === run.leadAgent && run.calls.every(({ end }) => end <= time + CLOCK_SLACK_MS)) {
    if (request?.startsWith(run.prompt.request ?? "")) run.prompt = { ...run.prompt, request };
  }
}

/** Each tool call with what its agent knew just before it: no outcome, and no result that had not yet come back. */
export function* callsInContext(activities: readonly Activity[]): Generator<CallInContext> {
  const runs = new Map<string, Run>();
  const lastOfRun = new Map(activities.map((activity) => [activity.runId, activity]));
  for (const activity of activities) {
    const run: Run = runs.get(activity.runId) ?? { prompt: {}, calls: [] };
    if (lastOfRun.get(activity.runId) === activity) runs.delete(activity.runId);
    else runs.set(activity.runId, run);
    if (activity.kind !== "tool") {
      hear(run, activity);
      continue;
    }
    const { agent, runId, callId, tool, args, time, description, result, spanId } = activity;
    const steps = run.calls.filter(({ end }) => end <= time + CLOCK_SLACK_MS).map(({ step }) => step);
    yield {
      call: { agent, runId, callId, tool, args, time, description },
      run: { request: run.prompt.request, instructions: run.prompt.instructions, steps },
      spanId,
    };
    run.calls.push({ step: { callId, tool, args, result }, end: time + activity.durationMs });
  }
}
