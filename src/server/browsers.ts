import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import type { onRequestHookHandler } from "fastify";
import { Refusal } from "../core/errors.ts";
import { isLoopback } from "../core/hosts.ts";
import { isForGuard } from "./api.ts";

/** What keeps other sites' pages, open in someone's browser, away from Nightdesk. */

const HEADERS = {
  "content-security-policy":
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
};
const OVER_TLS = { "strict-transport-security": "max-age=15552000" };

/** Names that public DNS does not serve, so that no site can have one and point it here. */
const PRIVATE_NAME = /^[^.]+$|\.(?:localhost|internal|local|svc)$/;
/** Probes, and webhooks that prove themselves by a signature, come under any name and have no bearer token. */
const UNDER_ANY_NAME = /^\/(?:health(?:$|\/)|api\/v1\/(?:alerts|slack)\/)/;

const SET_PUBLIC_URL = "If people reach Nightdesk there, set publicUrl in its configuration.";

/** `host` is where the server listens. */
export function defendFromPages(host: string, publicUrl: string | undefined): onRequestHookHandler {
  const own = publicUrl === undefined ? undefined : new URL(publicUrl);
  const sent = { ...HEADERS, ...(own?.protocol === "https:" && OVER_TLS) };

  /** DNS rebinding. With no name to go by, a server that is exposed takes any, since nothing there is free of a token. */
  function checkHost(headers: IncomingHttpHeaders): Refusal | undefined {
    const name = hostnameIn(headers);
    const isUnnamed = !own && (!isLoopback(host) || isForwarded(headers));
    if (isUnnamed || isPrivate(name) || name === own?.hostname) return undefined;
    return new Refusal("forbidden", `Nightdesk does not answer to the name ${name}. ${SET_PUBLIC_URL}`);
  }

  /** CSRF. A browser's own word on where a request comes from holds through any proxy, but plain HTTP lacks it. */
  function checkOrigin(headers: IncomingHttpHeaders): Refusal | undefined {
    const { origin, "sec-fetch-site": site } = headers;
    if (origin === undefined || origin === own?.origin) return undefined;
    const hosts = [headers.host, headers["x-forwarded-host"]];
    if (site ? site === "same-origin" : hosts.includes(origin.replace(/^https?:\/\//, ""))) return undefined;
    return new Refusal("forbidden", `Nightdesk takes no request from a page at ${origin}. ${SET_PUBLIC_URL}`);
  }

  function checkTokenless(route: string, headers: IncomingHttpHeaders): Refusal | undefined {
    if (UNDER_ANY_NAME.test(route)) return checkOrigin(headers);
    return (isTelemetry(route) ? checkLocalSender(headers) : undefined) ?? checkHost(headers) ?? checkOrigin(headers);
  }

  return (request, reply, done) => {
    const { headers } = request;
    // No browser shows a verdict as a page, and these would double its size.
    if (!isForGuard(request) || headers.authorization === undefined) reply.headers(sent);
    if (headers.authorization === undefined) return done(checkTokenless(request.routeOptions.url ?? "", headers));
    // No page gets a token by a name that it made up, and one that was given an ingest token may use it.
    done(headers.origin === undefined || isTelemetry(request.url) ? undefined : checkOrigin(headers));
  };
}

function isTelemetry(route: string): boolean {
  return route.startsWith("/v1/");
}

/** Loopback is open to the host's programs, but not to its browser's pages, nor to the world behind its proxy. */
function checkLocalSender(headers: IncomingHttpHeaders): Refusal | undefined {
  if (headers.origin !== undefined) return new Refusal("forbidden", "Telemetry from a web page needs a token.");
  if (!isForwarded(headers) && isPrivate(hostnameIn(headers))) return undefined;
  return new Refusal("unauthenticated", "Telemetry from another host needs `Authorization: Bearer TOKEN`.");
}

function isForwarded(headers: IncomingHttpHeaders): boolean {
  return ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"].some((name) => name in headers);
}

function isPrivate(hostname: string): boolean {
  return isIP(hostname.replace(/^\[|\]$/g, "")) !== 0 || PRIVATE_NAME.test(hostname);
}

function hostnameIn({ host = "localhost" }: IncomingHttpHeaders): string {
  return host.toLowerCase().replace(/\.?(?::\d*)?$/, "");
}
