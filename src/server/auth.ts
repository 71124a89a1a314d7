import type { FastifyRequest } from "fastify";
import type { Credentials, Principal } from "../access/credentials.ts";
import { Refusal } from "../core/errors.ts";
import type { Sender } from "../telemetry/store.ts";

const CONFINEMENTS = {
  ingest: "An ingest token can only send telemetry and alerts, and post changes.",
  agent: "An agent's token can only ask the guard and send telemetry.",
  viewer: "A viewer's token can only read, through MCP.",
};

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

/** Refuses a request that is neither an administrator's nor of the role that is allowed. */
export async function admit(
  credentials: Credentials,
  request: FastifyRequest,
  allow?: Principal["role"],
): Promise<void> {
  const principal = await credentials.identify(tokenIn(request.headers.authorization));
  if (principal.role !== "administrator" && principal.role !== allow) {
    throw new Refusal("forbidden", CONFINEMENTS[principal.role]);
  }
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
    if (role === "viewer") throw new Refusal("forbidden", CONFINEMENTS.viewer);
    return agent ? { authenticated: false, speaksFor: agent } : { authenticated: true };
  };
}
