import type { FastifyRequest } from "fastify";
import type { Credentials } from "../access/credentials.ts";
import { demand, type Role } from "../access/roles.ts";
import { Refusal } from "../core/errors.ts";
import type { Sender } from "../telemetry/store.ts";

/** Tokens travel in a header and never in a cookie, which a browser would hand to every port of the same host. */
export function tokenIn(authorization: string | undefined): string {
  const [, token] = /^Bearer +(\S+) *$/i.exec(authorization ?? "") ?? [];
  if (token === undefined) {
    throw new Refusal("unauthenticated", "This needs a credential. Sign in, or send `Authorization: Bearer TOKEN`.");
  }
  return token;
}

export function requireCredential(credentials: Credentials): (request: FastifyRequest) => Promise<void> {
  return async (request) => {
    const { allow } = request.routeOptions.config;
    if (allow !== "anyone") await admit(credentials, request, allow);
  };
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

export function isLoopback(host: string): boolean {
  return /^(localhost|::1|127(\.\d{1,3}){3})$/i.test(host);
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
