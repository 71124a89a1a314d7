import { isIP } from "node:net";
import { memoise } from "../../core/memoise.ts";
import { maskIds } from "./operation.ts";
import { FACTS, type SpanFacts } from "./span-attributes.ts";

/** Empty for an address, which says where something runs but not what it is: several things may share it. */
const nameOf = memoise((stated) => {
  const host = stated.toLowerCase();
  return host === "localhost" || isIP(host.replace(/^\[|\]$/g, "")) !== 0 ? "" : host;
});

const AUTHORITY = /^[a-z][a-z\d+.-]*:\/\/(?:[^/?#]*@)?(\[[^\]/]*\]|[^/?#:]*)(?::(\d+))?/i;

/** What a client or producer span calls, named so that all of its callers agree. */
export function peerOf(facts: SpanFacts): string {
  const declared = facts.text(FACTS.peerService) || queueOf(facts);
  if (declared) return declared;

  const stated = facts.text(FACTS.host);
  const named = nameOf(stated);
  if (named) return named;
  const fromUrl = AUTHORITY.exec(facts.text(FACTS.url));
  const host = (fromUrl?.[1] || stated).toLowerCase();
  if (nameOf(host)) return host;

  const described = databaseOf(facts) || rpcServiceOf(facts) || facts.text(FACTS.queueSystem);
  if (described) return described;
  if (!host) return facts.text(FACTS.modelProvider);
  const port = fromUrl?.[2] ?? facts.text(FACTS.port);
  return port ? `${host}:${port}` : host;
}

function queueOf(facts: SpanFacts): string {
  const queue = facts.text(FACTS.queue);
  return queue && facts.text(FACTS.queueIsTemporary) !== "true" ? maskIds(queue) : "";
}

function databaseOf(facts: SpanFacts): string {
  const system = facts.text(FACTS.dbSystem);
  const name = system && facts.text(FACTS.dbName);
  // Redis gives a number for its namespace, which names nothing.
  return /\D/.test(name) ? `${system}/${name}` : system;
}

function rpcServiceOf(facts: SpanFacts): string {
  const service = facts.text(FACTS.rpcService);
  if (service) return service;
  const method = facts.text(FACTS.rpcMethod);
  return method.slice(0, Math.max(0, method.lastIndexOf("/")));
}
