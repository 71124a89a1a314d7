import type { Json, JsonObject } from "../../core/json.ts";
import type { Instant } from "../../core/time.ts";
import type { ToolAnnotations } from "../call.ts";
import type { GuardDecision, Reason } from "../reason.ts";

/** The guard's HTTP API, below /api/v1/guard. docs/guard.md says how a client uses it. */

export interface AgentName {
  readonly agent: string;
  /** As in the agent's telemetry. Default: the token's, else none. */
  readonly environment?: string;
  readonly namespace?: string;
}

export interface ToolDescription {
  readonly tool: string;
  readonly description?: string;
  readonly annotations?: ToolAnnotations;
}

/** `POST /calls`, answered with a `Verdict`. The same body again gets the same decision. */
export interface CheckRequest extends AgentName, ToolDescription {
  /** New for each call, best a UUID of version 7. Stamp it on the call's span as `nightdesk.call.id`. */
  readonly callId: string;
  readonly args: JsonObject;
  /** Calls of one run share their results. Default: the trace, else the call alone. */
  readonly runId?: string;
  readonly traceId?: string;
  /** All that the user has said. Leave it out when it cannot be seen. */
  readonly request?: string;
  readonly instructions?: string;
  /**
   * The run's earlier calls, from a client that keeps them. Default: those whose results were reported.
   * A step's mark may stand for it if the run's last check had it. On a 409, send them all whole.
   */
  readonly steps?: readonly (SentStep | string)[];
}

export interface SentStep {
  readonly callId: string;
  readonly tool: string;
  readonly args?: JsonObject;
  readonly result?: Json;
  /** The client's name for exactly this content. */
  readonly mark?: string;
}

/** What a client does about a tool when no answer comes. */
export interface Fallback {
  /** How long to go on retrying. */
  readonly retryForMs: number;
  readonly decision: "allow" | "deny";
}

/** On "hold", ask `GET /calls/:id?wait=SECONDS` until the decision is another, or `POST /calls/:id/cancel`. */
export interface Verdict {
  readonly id: string;
  /** What to do. In shadow mode it is always "allow". */
  readonly decision: GuardDecision;
  /** What the guard made of the call. */
  readonly ruling: GuardDecision;
  readonly enforced: boolean;
  readonly reasons: readonly Reason[];
  /** For the agent to read in place of a result. Empty when the call may run. */
  readonly message: string;
  readonly approvalId?: string;
  readonly expiresAt?: Instant;
  /** For later calls of this tool. */
  readonly fallback: Fallback;
}

/** `POST /calls/:id/result`, after a call that was allowed, and before the run's next. The first report stands. */
export interface ResultReport {
  readonly failed?: boolean;
  /** What the agent got back, or the error's message. */
  readonly result?: Json;
  /** There was a result that could not be sent, so the run's later side effects cannot be traced. */
  readonly omitted?: boolean;
}

/** The answer to `POST /tools`, which a client asks when it starts. */
export interface ToolsReply {
  readonly shadow: boolean;
  readonly tools: readonly { readonly tool: string; readonly fallback: Fallback }[];
}
