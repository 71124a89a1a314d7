import type { RunContext, ToolCall } from "../call.ts";

/** What is normal for one agent. Plain JSON of bounded size. */
export interface Profile {
  readonly tools: Readonly<Record<string, number>>;
}

export const EMPTY_PROFILE: Profile = { tools: {} };

/** Adds a call that is known to be good: one from a baseline, or one that was allowed or approved. */
export function learn(profile: Profile, call: ToolCall, _run: RunContext): Profile {
  return { tools: { ...profile.tools, [call.tool]: (profile.tools[call.tool] ?? 0) + 1 } };
}
