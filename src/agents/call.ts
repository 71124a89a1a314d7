import type { Json, JsonObject } from "../core/json.ts";
import type { SubjectRef } from "../core/subject.ts";

/** What an MCP server says about its own tool. */
export interface ToolAnnotations {
  readonly readOnlyHint?: boolean;
  readonly destructiveHint?: boolean;
}

/** A tool call that is about to be made. It carries no outcome, so no ruling can depend on one. */
export interface ToolCall {
  readonly agent: SubjectRef;
  readonly runId: string;
  readonly callId: string;
  readonly tool: string;
  /** Undefined when they were not recorded, which is not the same as having none. */
  readonly args: JsonObject | undefined;
  /** Epoch milliseconds. */
  readonly time: number;
  readonly description?: string;
  readonly annotations?: ToolAnnotations;
}

/** An earlier call of the run, with what the agent got back. */
export interface Step extends Pick<ToolCall, "callId" | "tool" | "args"> {
  /** Text or a structured value. Undefined when it was not recorded. */
  readonly result: Json | undefined;
  /** Whether the agent got back more than `result` shows, so that nothing after it can be traced. */
  readonly partial?: boolean;
}

/** What the agent has been told so far. */
export interface RunContext {
  /** Everything the user has said, joined by newlines. Undefined when it cannot be seen, as in an MCP gateway. */
  readonly request: string | undefined;
  /** The operator's system prompt. */
  readonly instructions?: string;
  /** Oldest first. A result is indexed once for each `Step` object, so pass the same objects for every call of a run. */
  readonly steps: readonly Step[];
}
