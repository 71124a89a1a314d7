import type { FastifyReply, FastifyRequest, preValidationHookHandler } from "fastify";
import type { Credentials } from "../access/credentials.ts";
import { demand, type Role } from "../access/roles.ts";
import { Refusal } from "../core/errors.ts";
import { isLoopback } from "../core/hosts.ts";
import { SECOND } from "../core/time.ts";
import type { Sender } from "../telemetry/store.ts";

/** Tokens travel in a header and never in a cookie, which a browser would hand to every port of the same host. */
export function tokenIn(authorization: string | undefined): string {
  const [, token] = /^Bearer +(\S+) *$/i.exec(authorization ?? "") ?? [];
  if (token === undefined) {
    throw new Refusal("unauthenticated", "This needs a credential. Sign in, or send `Authorization: Bearer TOKEN`.");
  }
  return token;
}

export function requireCredential(
  credentials: Credentials,
): (request: FastifyRequest, reply: FastifyReply) => Promise<void> {
  return async (request, reply) => {
    const { allow } = request.routeOptions.config;
    if (allow === "anyone") return;
    await admit(credentials, request, allow);
    if (request.method === "GET" || allow === "viewer")
      cutWhenRevoked(credentials, tokenIn(request.headers.authorization), reply);
  };
}

/** A body can be held back until after its token is revoked. The guard's calls change no control, and are spared. */
export function recheckAfterBody(credentials: Credentials): preValidationHookHandler {
  return ({ principal, method, headers }, _reply, done) => {
    if (method === "GET" || !principal || principal.role === "agent") return done();
    credentials.identify(tokenIn(headers.authorization)).then(() => done(), done);
  };
}

/** A stream, a long wait or an export must not outlive its token. */
function cutWhenRevoked(credentials: Credentials, token: string, { raw }: FastifyReply): void {
  if (raw.destroyed) return;
  const check = async (): Promise<void> => {
    if (!(await credentials.isStillGood(token).catch(() => false))) raw.destroy();
  };
  const timer = setInterval(check, SECOND).unref();
  raw.once("close", () => clearInterval(timer));
}

/** Refuses a request whose role does not include the one that is allowed. */
export async function admit(
  credentials: Credentials,
  request: FastifyRequest,
  allow: Role = "administrator",
): Promise<void> {
  const token = tokenIn(request.headers.authorization);
  const principal = await request.server.gate.attempt(request.ip, token, () => credentials.identify(token));
  demand(principal, allow);
  request.principal = principal;
}

/** On loopback, telemetry may come with no credential. It is then marked, and nothing automatic is done on it. */
export function authoriseIngest(
  credentials: Credentials,
  host: string,
): (authorization: string | undefined) => Promise<Sender> {
  return async (authorization) => {
    if (authorization === undefined && isLoopback(host)) return { authenticated: false };
    const { role, agent } = await credentials.identify(tokenIn(authorization));
    if (!agent) demand({ role }, "ingest", "Sending telemetry");
    return agent ? { authenticated: false, speaksFor: agent } : { authenticated: true };
  };
}
