import { randomUUID } from "node:crypto";
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import {
  classifyInboundRequest,
  INVALID_REQUEST,
  isInitializeRequest,
  type JSONRPCRequest,
  type MessageClassification,
  PerRequestHTTPServerTransport,
  STDIO_DEFAULT_MAX_BUFFER_SIZE,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import Fastify from "fastify";
import { messageOf, Refusal } from "../core/errors.ts";
import { HOUR, SECOND } from "../core/time.ts";
import { type Gateway, Session } from "./gateway.ts";
import { relay } from "./relay.ts";

/** Each may be a process. */
const MAX_SESSIONS = 64;
/** Few clients say goodbye. One that listened and stopped has gone; one that never listened may only be quiet. */
const IDLE_MS = { listened: 15 * SECOND, quiet: 8 * HOUR };

interface Visitor {
  readonly transport: WebStandardStreamableHTTPServerTransport;
  connections: number;
  listened: boolean;
  expiry?: NodeJS.Timeout;
}

function refusal(status: number, message: string, code = INVALID_REQUEST): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status });
}

/** The agent's side over Streamable HTTP, with sessions or without. */
class Door {
  readonly #gateway: Gateway;
  /** The longest unused first. */
  readonly #visitors = new Map<string, Visitor>();
  readonly #sessions = new Set<Session>();
  #stateless: Session | undefined;

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
  }

  /** `ended` resolves when the response has been sent or given up. */
  async handle(request: Request, body: unknown, ended: Promise<unknown>): Promise<Response> {
    const header = (name: string): string | undefined => request.headers.get(name) ?? undefined;
    const route = classifyInboundRequest({
      httpMethod: request.method,
      protocolVersionHeader: header("mcp-protocol-version"),
      mcpMethodHeader: header("mcp-method"),
      mcpNameHeader: header("mcp-name"),
      body,
    });
    if (route.kind === "reject") return refusal(route.httpStatus, route.message, route.code);
    if (route.kind === "modern") return this.#handleAlone(request, body as JSONRPCRequest, route.classification);

    const id = isInitializeRequest(body) ? this.#admit() : header("mcp-session-id");
    if (id === undefined && isInitializeRequest(body)) return refusal(503, `${MAX_SESSIONS} sessions are in use.`);
    if (id === undefined) return refusal(400, "Send initialize first, then its Mcp-Session-Id with each request.");
    const visitor = this.#visitors.get(id);
    if (!visitor) return refusal(404, "This session has ended. Start another.");
    this.#visitors.delete(id);
    this.#visitors.set(id, visitor);
    clearTimeout(visitor.expiry);
    visitor.connections++;
    visitor.listened ||= request.method === "GET";
    void ended.then(() => {
      if (--visitor.connections > 0) return;
      const idleMs = visitor.transport.sessionId ? IDLE_MS[visitor.listened ? "listened" : "quiet"] : 0;
      visitor.expiry = setTimeout(() => visitor.transport.close(), idleMs).unref();
    });
    return visitor.transport.handleRequest(request, { parsedBody: body });
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions, this.#stateless].map((session) => session?.close()));
  }

  #handleAlone(request: Request, message: JSONRPCRequest, classification: MessageClassification): Promise<Response> {
    const closed = (): void => {
      this.#stateless = undefined;
    };
    this.#stateless ??= new Session(this.#gateway, { push() {}, closed }, this.#gateway.memory);
    const transport = new PerRequestHTTPServerTransport({ classification });
    void relay(transport, this.#stateless, this.#gateway.options.warn);
    return transport.handleMessage(message, { request });
  }

  #admit(): string | undefined {
    if (this.#visitors.size >= MAX_SESSIONS) {
      const idle = [...this.#visitors.values()].find(({ connections }) => connections === 0);
      if (!idle) return undefined;
      void idle.transport.close();
    }
    const { warn } = this.#gateway.options;
    const id = randomUUID();
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    const session = new Session(this.#gateway, {
      push: (message) => void transport.send(message).catch(warn),
      closed: () => setImmediate(() => transport.close()),
    });
    this.#visitors.set(id, { transport, connections: 0, listened: false });
    this.#sessions.add(session);
    relay(transport, session, warn)
      .then(async () => {
        clearTimeout(this.#visitors.get(id)?.expiry);
        this.#visitors.delete(id);
        await session.drain();
        this.#sessions.delete(session);
      })
      .catch(warn);
    return id;
  }
}

/** On loopback only, and closed to web pages of other hosts, since it asks its clients for no credential. */
export async function serveOnHttp(gateway: Gateway, port: number): Promise<{ url: string; close(): Promise<void> }> {
  const door = new Door(gateway);
  const checks = [localhostHostValidation(), localhostOriginValidation()];
  const app = Fastify({ forceCloseConnections: true, bodyLimit: STDIO_DEFAULT_MAX_BUFFER_SIZE });
  app.all("/mcp", async ({ raw, body }, reply) => {
    reply.hijack();
    if (!checks.every((passes) => passes(raw, reply.raw))) return;
    const ended = new Promise((resolve) => reply.raw.once("close", resolve));
    await toNodeHandler({ fetch: (request) => door.handle(request, body, ended) })(raw, reply.raw, body);
  });
  const origin = await app.listen({ host: "127.0.0.1", port }).catch((error) => {
    throw new Refusal("conflict", `Cannot listen on port ${port}: ${messageOf(error)}`);
  });
  return { url: `${origin}/mcp`, close: () => app.close().then(() => door.close()) };
}
