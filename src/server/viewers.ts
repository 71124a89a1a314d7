import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Principal } from "../access/principal.ts";
import { type Redact, redactJson } from "../core/redact.ts";

/** One gives its caller a secret of their own, and the other holds no data. */
const AS_THEY_ARE = /\/(?:sign-in-links|openapi\.json)$/;

/** A viewer's token is what assistants and wall screens get, so it reads no secret that telemetry let slip. */
export function shownTo({ role }: Principal, json: string, redact: Redact): string {
  return role === "viewer" ? JSON.stringify(redactJson(JSON.parse(json), redact)) : json;
}

/** For JSON replies. Streams pass their own lines through `shownTo`, and exports are redacted for everyone. */
export function redactForViewers(api: FastifyInstance, redact: Redact): void {
  api.addHook("onRoute", (route) => {
    if (route.config?.allow !== "viewer" || AS_THEY_ARE.test(route.url)) return;
    route.onSend = [
      ...[route.onSend ?? []].flat(),
      async ({ principal }: FastifyRequest, reply, payload) => {
        const isJson = String(reply.getHeader("content-type")).startsWith("application/json");
        return isJson && principal && typeof payload === "string" ? shownTo(principal, payload, redact) : payload;
      },
    ];
  });
}
