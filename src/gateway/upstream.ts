import { SdkHttpError, type StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import {
  INTERNAL_ERROR,
  type JSONRPCMessage,
  SUBSCRIPTION_ID_META_KEY,
  type Transport,
} from "@modelcontextprotocol/server";
import { messageOf } from "../core/errors.ts";
import { type Answer, type Exchange, isStateless } from "./exchange.ts";

interface Pending extends Exchange {
  settle(answer: Answer): void;
}

export interface UpstreamEvents {
  /** A message that belongs to no request. */
  push(message: JSONRPCMessage): void;
  closed(): void;
  warn(error: unknown): void;
}

/** A connection to the MCP server. Requests are renumbered, since clients without a session share it. */
export class Upstream {
  readonly #transport: Transport & Partial<Pick<StreamableHTTPClientTransport, "terminateSession">>;
  readonly #events: UpstreamEvents;
  readonly #pending = new Map<unknown, Pending>();
  readonly started: Promise<void>;
  /** Requests wait for what was told before them, since over HTTP they could overtake "initialized". */
  #told: Promise<void>;
  #lastId = 0;

  constructor(transport: Transport, events: UpstreamEvents) {
    this.#transport = transport;
    this.#events = events;
    transport.onmessage = (message) => this.#hear(message);
    transport.onerror = events.warn;
    transport.onclose = () => {
      for (const { settle } of this.#pending.values()) settle(lost("It closed the connection."));
      events.closed();
    };
    this.started = transport.start();
    // Each request reports it.
    this.#told = this.started.catch(() => {});
  }

  /** Never rejects: whatever goes wrong is an answer too. */
  async answer(exchange: Exchange): Promise<Answer> {
    const { request, headers, signal } = exchange;
    const id = ++this.#lastId;
    const meta = request.params?._meta;
    const params =
      meta?.progressToken === undefined ? request.params : { ...request.params, _meta: { ...meta, progressToken: id } };
    const endsWithStream = isStateless(request) && this.#transport.hasPerRequestStream;
    const cancel = (): void => {
      if (!endsWithStream) this.tell({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } });
      this.#pending.get(id)?.settle(lost("The request was cancelled."));
    };
    const answer = await new Promise<Answer>((settle) => {
      this.#pending.set(id, { ...exchange, settle });
      const options = {
        headers,
        requestSignal: endsWithStream ? signal : undefined,
        onRequestStreamEnd: () => settle(lost("It ended the stream.")),
      };
      Promise.all([this.started, this.#told])
        .then(() => {
          signal.throwIfAborted();
          signal.addEventListener("abort", cancel);
          return this.#transport.send({ ...request, id, params }, options);
        })
        .catch(async (error) => {
          settle(lost(messageOf(error)));
          // The server has forgotten the session, and only the agent can start another.
          if (error instanceof SdkHttpError && error.status === 404 && this.#transport.sessionId) {
            await this.#transport.close();
          }
        });
    });
    signal.removeEventListener("abort", cancel);
    this.#pending.delete(id);
    if (request.method === "initialize" && "result" in answer) {
      this.#transport.setProtocolVersion?.(String(answer.result.protocolVersion));
    }
    return answer;
  }

  /** Passes on a notification, or the agent's answer to the server's own request. */
  tell(message: JSONRPCMessage): void {
    this.#told = this.#told.then(() => this.#transport.send(message)).catch(this.#events.warn);
  }

  async close(): Promise<void> {
    await this.#transport.terminateSession?.().catch(() => {});
    await this.#transport.close();
  }

  #hear(message: JSONRPCMessage): void {
    if (!("method" in message)) {
      this.#pending.get(message.id)?.settle("error" in message ? { error: message.error } : { result: message.result });
      return;
    }
    const { method, params = {} } = message;
    const subscription = params._meta?.[SUBSCRIPTION_ID_META_KEY];
    if (method === "notifications/progress") {
      const owner = this.#pending.get(params.progressToken);
      owner?.send({ ...message, params: { ...params, progressToken: owner.request.params?._meta?.progressToken } });
    } else if (subscription !== undefined) {
      const owner = this.#pending.get(subscription);
      const _meta = { ...params._meta, [SUBSCRIPTION_ID_META_KEY]: owner?.request.id };
      owner?.send({ ...message, params: { ...params, _meta } });
    } else {
      // A client over HTTP may listen only while it waits for an answer.
      const [only, other] = this.#pending.values();
      if (only && !other) only.send(message);
      else this.#events.push(message);
    }
  }
}

function lost(why: string): Answer {
  return { error: { code: INTERNAL_ERROR, message: `The MCP server did not answer. ${why}` } };
}
