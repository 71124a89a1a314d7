import { formatNumber } from "../../core/format.ts";
import type { Json, JsonObject } from "../../core/json.ts";
import { memoise } from "../../core/memoise.ts";
import { BadRecord } from "./bad-record.ts";
import { LIMITS } from "./limits.ts";
import { textOf } from "./values.ts";

const places = new Map<string, number>();

/** The places of the attributes that can state one fact, newest convention first. */
export interface Fact {
  readonly first: number;
  readonly end: number;
}

function fact(...keys: string[]): Fact {
  const first = places.size;
  for (const key of keys) places.set(key, places.size);
  return { first, end: places.size };
}

export const FACTS = {
  httpMethod: fact("http.request.method", "http.method"),
  httpRoute: fact("http.route", "url.template"),
  httpStatus: fact("http.response.status_code", "http.status_code"),
  url: fact("url.full", "http.url"),
  rpcStatus: fact("rpc.status_code", "rpc.response.status_code", "rpc.grpc.status_code"),
  rpcService: fact("rpc.service"),
  rpcMethod: fact("rpc.method"),
  errorType: fact("error.type"),
  peerService: fact("service.peer.name", "peer.service"),
  host: fact("server.address", "net.peer.name", "network.peer.address", "net.sock.peer.addr", "net.peer.ip"),
  port: fact("server.port", "net.peer.port", "network.peer.port"),
  dbSystem: fact("db.system.name", "db.system"),
  dbName: fact("db.namespace", "db.name"),
  queueSystem: fact("messaging.system"),
  queue: fact("messaging.destination.template", "messaging.destination.name", "messaging.destination"),
  queueIsTemporary: fact("messaging.destination.temporary", "messaging.destination.anonymous"),
  modelProvider: fact("gen_ai.provider.name", "gen_ai.system"),
} as const;

const AGENT_KEY =
  /^(gen_ai|openinference|traceloop|llm|gcp\.vertex\.agent|nightdesk|ai\.(toolCall|telemetry|usage|model))\.|^ai\.operationId$/;

export interface Key {
  readonly key: string;
  /** -1 when it states no fact. */
  readonly place: number;
  readonly agent: boolean;
}

export const meaningOf = memoise((key): Key => ({ key, place: places.get(key) ?? -1, agent: AGENT_KEY.test(key) }));

export interface SpanFacts {
  /** Whether the span is in one of the agent vocabularies. */
  readonly isAgent: boolean;
  /** Empty when the span does not state it. */
  text(fact: Fact): string;
  all(): JsonObject;
}

/**
 * The attributes of the span being read. One instance serves a whole request, and values stay in their wire form,
 * `Raw`, until a rule asks for them: most never are.
 */
export class SpanAttributes<Raw> implements SpanFacts {
  isAgent = false;
  readonly #decode: (raw: Raw | undefined) => Json;
  readonly #keys: string[] = [];
  readonly #raws: Raw[] = [];
  /** Attributes are numbered through the whole request, so that the next span need not wipe this. */
  readonly #numberAt = new Int32Array(places.size).fill(-1);
  #first = 0;
  #count = 0;

  constructor(decode: (raw: Raw | undefined) => Json) {
    this.#decode = decode;
  }

  startSpan(): void {
    this.#first += this.#count;
    this.#count = 0;
    this.isAgent = false;
  }

  add({ key, place, agent }: Key, raw: Raw): void {
    if (this.#count === LIMITS.spanAttributes) {
      throw new BadRecord(`a span has more than ${formatNumber(LIMITS.spanAttributes)} attributes`);
    }
    if (place >= 0) this.#numberAt[place] = this.#first + this.#count;
    if (agent) this.isAgent = true;
    this.#keys[this.#count] = key;
    this.#raws[this.#count++] = raw;
  }

  text(fact: Fact): string {
    for (let place = fact.first; place < fact.end; place++) {
      const index = (this.#numberAt[place] as number) - this.#first;
      const text = index < 0 ? "" : textOf(this.#decode(this.#raws[index]));
      if (text) return text;
    }
    return "";
  }

  all(): JsonObject {
    const keys = this.#keys.slice(0, this.#count);
    return Object.fromEntries(keys.map((key, index) => [key, this.#decode(this.#raws[index])]));
  }
}
