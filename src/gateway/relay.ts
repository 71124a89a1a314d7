import { INTERNAL_ERROR, type JSONRPCMessage, type JSONRPCRequest, type Transport } from "@modelcontextprotocol/server";
import { messageOf } from "../core/errors.ts";
import type { Answer, Exchange } from "./exchange.ts";

/** What answers the agent's requests. */
export interface Responder {
  answer(exchange: Exchange): Promise<Answer>;
  tell(message: JSONRPCMessage): void;
}

/** Joins the agent's side of a connection to a responder. Resolves when that side closes. */
export function relay(agent: Transport, responder: Responder, warn: (error: unknown) => void): Promise<void> {
  const open = new Map<unknown, AbortController>();

  async function serve(request: JSONRPCRequest, headers: Headers | undefined): Promise<void> {
    const { id } = request;
    const cancelled = new AbortController();
    open.set(id, cancelled);
    const send = (message: JSONRPCMessage): void => {
      // A held call may run after its request was answered, when its progress means nothing to the agent.
      const isOpen = open.get(id) === cancelled;
      if (!isOpen && "method" in message && message.method === "notifications/progress") return;
      agent.send(message, isOpen ? { relatedRequestId: id } : {}).catch(warn);
    };
    const mirrored = Object.fromEntries([...(headers ?? [])].filter(([name]) => name.startsWith("mcp-param-")));
    const answer = await responder
      .answer({ request, headers: mirrored, signal: cancelled.signal, send })
      .catch((error) => ({ error: { code: INTERNAL_ERROR, message: messageOf(error) } }));
    open.delete(id);
    if (!cancelled.signal.aborted) await agent.send({ jsonrpc: "2.0", id, ...answer });
  }

  agent.onerror = warn;
  agent.onmessage = (message, extra) => {
    if (!("method" in message)) responder.tell(message);
    else if ("id" in message) serve(message, extra?.request?.headers).catch(warn);
    else if (message.method === "notifications/cancelled") open.get(message.params?.requestId)?.abort();
    // A lax server would run a tool call that was sent as a notification, unchecked.
    else if (message.method.startsWith("notifications/")) responder.tell(message);
  };
  return new Promise((resolve, reject) => {
    agent.onclose = () => {
      for (const cancelled of open.values()) cancelled.abort();
      resolve();
    };
    agent.start().catch(reject);
  });
}
