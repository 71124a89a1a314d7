import type { Json } from "../../core/json.ts";
import type { SubjectRef } from "../../core/subject.ts";
import type { ToolCall } from "../call.ts";

/** What agent spans say, whichever library wrote them. Times are epoch milliseconds. */

interface FromSpan {
  readonly agent: SubjectRef;
  readonly traceId: string;
  readonly spanId: string;
  /** The trace: agents that work together in one share what they have read. */
  readonly runId: string;
  readonly time: number;
  readonly durationMs: number;
  readonly failed: boolean;
}

/** What a span shows of the conversation. */
export interface Prompt {
  /** The user's messages, joined by newlines. */
  readonly request?: string;
  readonly instructions?: string;
}

/** `callId` is unique in its trace: the guard's, else the library's, else the span's id. */
export interface ToolExecution extends FromSpan, ToolCall {
  readonly kind: "tool";
  /** Whether the span carries the id under which the guard ruled on the call. */
  readonly guarded: boolean;
  readonly result: Json | undefined;
}

/** Cached tokens are part of `input`, and reasoning tokens part of `output`. Undefined is unknown. */
export interface Tokens {
  readonly input?: number;
  readonly output?: number;
  readonly cached?: number;
  readonly reasoning?: number;
}

export interface ModelCall extends FromSpan, Prompt {
  readonly kind: "model";
  /** Empty when unknown. */
  readonly model: string;
  readonly provider: string;
  readonly tokens: Tokens;
}

export interface AgentStart extends FromSpan, Prompt {
  readonly kind: "agent";
}

export type Activity = ToolExecution | ModelCall | AgentStart;
