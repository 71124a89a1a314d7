import { randomUUID } from "node:crypto";
import { INVALID_PARAMS, type JSONRPCMessage, type Transport } from "@modelcontextprotocol/server";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { ToolDescription } from "../agents/guard/protocol.ts";
import { digestOf } from "../core/digest.ts";
import type { JsonObject } from "../core/json.ts";
import { HOUR } from "../core/time.ts";
import type { Guard } from "../sdk/index.ts";
import { Call } from "./call.ts";
import type { Answer, Exchange } from "./exchange.ts";
import { Memory, readablePart } from "./memory.ts";
import type { Responder } from "./relay.ts";
import { Upstream, type UpstreamEvents } from "./upstream.ts";

export interface GatewayOptions {
  readonly guard: Guard;
  readonly answerWithinMs: number;
  /** A new connection to the MCP server, not yet started. */
  connect(): Transport;
  warn(error: unknown): void;
}

/** No other field is passed on: a server that ignores letter case could take "Name" for the name that was checked. */
const callParams = z.object({
  name: z.string(),
  arguments: z.record(z.string(), z.unknown()).nullish(),
  _meta: z.looseObject({}).optional(),
  task: z.unknown().optional(),
  inputResponses: z.unknown().optional(),
  requestState: z.unknown().optional(),
});

const hint = z.boolean().optional().catch(undefined);
const listedTools = z
  .array(
    z.object({
      name: z.string(),
      description: z.string().optional().catch(undefined),
      annotations: z.object({ readOnlyHint: hint, destructiveHint: hint }).optional().catch(undefined),
    }),
  )
  .catch([]);

/** What else brings the agent text that someone else wrote. */
const READING = new Set(["resources/read", "prompts/get", "tasks/result"]);

/** What all sessions of one agent share. Some clients open a session for each call, and some have none. */
export class Gateway {
  readonly options: GatewayOptions;
  readonly tools = new Map<string, ToolDescription>();
  readonly memory = new Memory();
  /** Calls that wait for the agent to ask again, oldest first, by their tool and arguments. */
  readonly unattended = new LRUCache<string, Call[]>({ max: 1000, ttl: HOUR });

  constructor(options: GatewayOptions) {
    this.options = options;
  }
}

/** One connection through the gateway. It checks tool calls, and passes everything else on. */
export class Session implements Responder {
  readonly #gateway: Gateway;
  readonly #upstream: Upstream;
  readonly #memory: Memory;
  readonly #calls = new Set<Call>();
  #isFresh = true;

  constructor(gateway: Gateway, events: Omit<UpstreamEvents, "warn">, memory = new Memory()) {
    const { connect, warn } = gateway.options;
    this.#gateway = gateway;
    this.#memory = memory;
    this.#upstream = new Upstream(connect(), { ...events, warn });
  }

  get started(): Promise<void> {
    return this.#upstream.started;
  }

  async answer(exchange: Exchange): Promise<Answer> {
    const { method, params } = exchange.request;
    if (method === "tools/call") return this.#call(exchange);
    const answer = await this.#upstream.answer(exchange);
    if ("result" in answer && method === "tools/list") this.#learn(answer.result.tools);
    if (READING.has(method)) this.#remember(method, { name: String(params?.uri ?? params?.name ?? "") }, answer);
    return answer;
  }

  tell(message: JSONRPCMessage): void {
    this.#upstream.tell(message);
  }

  /** Lets held calls end first, since the agent may come back for them in another session. */
  async drain(): Promise<void> {
    await Promise.all([...this.#calls].map(({ ended }) => ended));
    await this.#upstream.close();
  }

  async close(): Promise<void> {
    for (const call of this.#calls) call.cancel();
    await this.drain();
  }

  async #call(exchange: Exchange): Promise<Answer> {
    const { data: params } = callParams.safeParse(exchange.request.params);
    if (!params) {
      return { error: { code: INVALID_PARAMS, message: "tools/call needs a name, and its arguments as an object." } };
    }
    const checked = { ...exchange, request: { ...exchange.request, params } };
    const args = (params.arguments ?? {}) as JsonObject;
    const key = digestOf([params.name, args]);
    const { unattended } = this.#gateway;
    const call = unattended.get(key)?.shift() ?? this.#begin(checked, params.name, args);
    const { answer, final } = await call.attend(checked);
    if (!final) unattended.set(key, [...(unattended.get(key) ?? []), call]);
    // The gateway's own words quote what the guard suspects, and must not come to vouch for it.
    else if (call.ran) this.#remember(params.name, args, answer);
    return answer;
  }

  #begin(exchange: Exchange, tool: string, args: JsonObject): Call {
    const { tools, memory, options } = this.#gateway;
    const { run } = this.#isFresh ? memory : this.#memory;
    const about = { ...tools.get(tool), tool, args, run };
    const call = new Call(exchange, { ...options, about, forward: (next) => this.#upstream.answer(next) });
    this.#calls.add(call);
    void call.ended.then(() => this.#calls.delete(call));
    return call;
  }

  /** A session's first result may be its only one, so it is shared with the first calls of other sessions. */
  #remember(tool: string, args: JsonObject, answer: Answer): void {
    const result = "error" in answer ? answer.error.message : readablePart(answer.result);
    const memories = new Set([this.#memory, this.#isFresh ? this.#gateway.memory : this.#memory]);
    for (const memory of memories) memory.add({ callId: randomUUID(), tool, args, result });
    this.#isFresh = false;
  }

  #learn(listed: unknown): void {
    const tools = listedTools.parse(listed).map(({ name, ...about }) => ({ tool: name, ...about }));
    for (const about of tools) this.#gateway.tools.set(about.tool, about);
    this.#gateway.options.guard.introduce(tools);
  }
}
