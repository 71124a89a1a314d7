import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import fastifyStatic from "@fastify/static";
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import type { Client } from "../../src/cli/client.ts";
import { Refusal } from "../../src/core/errors.ts";
import { type Clock, SECOND } from "../../src/core/time.ts";
import { VERSION } from "../../src/core/version.ts";
import { defendFromPages } from "../../src/server/browsers.ts";
import { errorHandler } from "../../src/server/errors.ts";
import { Allowance } from "../../src/server/limits/allowance.ts";
import type { SessionView } from "../../src/server/views.ts";
import { boundedJson, MAX_BODY_BYTES, pacer } from "./limits.ts";
import type { Round } from "./round.ts";
import { type Cost, OPEN_ROUTES } from "./routes.ts";

const API = "/api/v1";
/** A proxy reaches us from an address like these. A visitor is the last one in X-Forwarded-For that is not. */
const PROXIES = ["loopback", "linklocal", "uniquelocal"];
const MOST_OPEN_REQUESTS = 800;
const PASSED_ON = ["content-type", "content-disposition", "retry-after", "x-accel-buffering"];

export interface DoorOptions {
  readonly host: string;
  readonly clock: Clock;
  /** None while the shop starts afresh. */
  round(): Round | undefined;
  onError(error: unknown): void;
}

/** The public demo's only port. Nightdesk itself is on loopback, and gets no header of a visitor's. */
export async function buildDoor({ host, clock, round, onError }: DoorOptions): Promise<FastifyInstance> {
  const door = Fastify({
    trustProxy: PROXIES,
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 10 * SECOND,
    forceCloseConnections: true,
    exposeHeadRoutes: false,
  });
  const underWay = new Allowance(MOST_OPEN_REQUESTS, "work");
  const running = (): Round => round() ?? startingAfresh();
  const paceRead = pacer("read", clock);
  const paceOther = { export: pacer("export", clock), change: pacer("change", clock) };

  door.setErrorHandler(errorHandler({ redact: (text) => text, onError }));
  door.addHook("onRequest", defendFromPages(host, undefined));
  door.get("/health/live", () => ({ status: "ok" }));
  door.get("/health", () => running() && { status: "ok" });

  await door.register(async (limited) => {
    limited.addHook("onRequest", async ({ ip }, reply) => {
      paceRead(ip);
      const share = underWay.open(ip);
      share.grow(1);
      reply.raw.once("close", share.release);
    });
    limited.get(
      `${API}/session`,
      (request): SessionView => ({ actor: visitorOf(request), role: "administrator", teams: [], version: VERSION }),
    );
    for (const [cost, routes] of Object.entries(OPEN_ROUTES) as [Cost, string[]][]) {
      for (const [method = "", path = ""] of routes.map((route) => route.split(" "))) {
        limited.route({
          method,
          url: API + path,
          handler: async (request, reply) => {
            if (cost !== "read") paceOther[cost](request.ip);
            const call = { method, path: filledIn(path, request), body: boundedJson(request.body) };
            return relay(
              cost === "change" ? await running().changeBy(visitorOf(request)) : running().reader,
              call,
              reply,
            );
          },
        });
      }
    }
    await serveConsole(limited);
  });
  return door;
}

function startingAfresh(): never {
  throw new Refusal("busy", "The demo is starting afresh. Try again in a few seconds.");
}

/** The console makes a number up, and sends it where a token would go. It proves nothing, and only tells people apart. */
function visitorOf({ headers }: FastifyRequest): string {
  const [, number] = /^Bearer (\d{4})$/.exec(headers.authorization ?? "") ?? [];
  return number ? `visitor ${number}` : "a visitor";
}

/** Built from the listed route, so that no spelling of a path can lead to another. */
function filledIn(path: string, { params, url }: FastifyRequest): string {
  const filled = path.replace(/:(\w+)/g, (_, name: string) => {
    const value = (params as Record<string, string>)[name] ?? "";
    if (/^\.*$/.test(value)) throw new Refusal("invalid", `The ${name} is missing.`);
    return encodeURIComponent(value);
  });
  return filled + (/\?.*/.exec(url)?.[0] ?? "");
}

async function relay(
  api: Client,
  { method, path, body }: { readonly method: string; readonly path: string; readonly body?: string },
  reply: FastifyReply,
): Promise<FastifyReply> {
  const left = new AbortController();
  reply.raw.once("close", () => left.abort());
  if (reply.raw.destroyed) left.abort();
  const headers = { ...api.headers, ...(body && { "content-type": "application/json" }) };
  const answer = await fetch(api.url + API + path, { method, headers, body, signal: left.signal }).catch(
    startingAfresh,
  );
  for (const name of PASSED_ON) if (answer.headers.has(name)) reply.header(name, answer.headers.get(name));
  return reply.code(answer.status).header("cache-control", "no-store").send(answer.body);
}

async function serveConsole(door: FastifyInstance): Promise<void> {
  const index = createRequire(import.meta.url).resolve("#dist/console/index.html");
  const page = (await readFile(index, "utf8")).replace("<html", "<html data-public");
  await door.register(fastifyStatic, { root: dirname(index), wildcard: false, globIgnore: ["index.html"] });
  door.setNotFoundHandler(({ method, url }, reply) => {
    if (method === "GET" && !/^\/(api|v1|assets)\//.test(url)) return reply.type("text/html").send(page);
    throw new Refusal("forbidden", "That is switched off in the public demo, where everyone shares one shop.");
  });
}
