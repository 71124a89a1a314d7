import {
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  PROTOCOL_VERSION_META_KEY,
  type Result,
} from "@modelcontextprotocol/server";

/** One request of the agent, until it is answered. */
export interface Exchange {
  readonly request: JSONRPCRequest;
  /** Headers that repeat its arguments, for a server that routes by them. */
  readonly headers?: Record<string, string>;
  /** Aborts when the agent cancels it or leaves. */
  readonly signal: AbortSignal;
  /** Sends the agent something that comes before the answer. */
  send(message: JSONRPCMessage): void;
}

export type Answer = { readonly result: Result } | Pick<JSONRPCErrorResponse, "error">;

/** From revision 2026-07-28 on there is no session, and each request names its revision. */
export function isStateless({ params }: JSONRPCRequest): boolean {
  return params?._meta?.[PROTOCOL_VERSION_META_KEY] !== undefined;
}

/** A failed result, which clients show to the model. Many would hide a protocol error from it. */
export function toolFailure(request: JSONRPCRequest, text: string): Answer {
  const result = { content: [{ type: "text", text }], isError: true };
  return { result: isStateless(request) ? { ...result, resultType: "complete" } : result };
}
