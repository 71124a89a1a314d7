import type { FastifyInstance } from "fastify";
import { prometheusContentType } from "prom-client";
import { scrape } from "../../health/metrics.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import type { Api } from "../api.ts";
import { admit } from "../auth.ts";

/** Where orchestrators and Prometheus look, outside the API. */
export function probeRoutes(app: FastifyInstance, nightdesk: Nightdesk): void {
  const { health, credentials } = nightdesk;
  app.get<{ Querystring: { ignore?: unknown } }>("/health", ({ query }, reply) => {
    const readiness = health.readiness(query.ignore === "telemetry" ? "telemetry" : undefined);
    return reply.code(readiness.status === "ok" ? 200 : 503).send(readiness);
  });
  app.get("/health/live", () => ({ status: "ok" }));
  app.get("/metrics", { onRequest: (request) => admit(credentials, request, "viewer") }, async (_request, reply) =>
    reply.type(prometheusContentType).send(await scrape(nightdesk)),
  );

  app.server.prependListener("request", ({ url = "", method }, response) => {
    const area = areaOf(method, url);
    if (!area) return;
    const start = performance.now();
    response.on("finish", () => health.meters.answered(area, response.statusCode, performance.now() - start));
  });
}

/** Undefined for what is not timed: files, probes, and requests that are meant to stay open. */
function areaOf(method: string | undefined, url: string): "otlp" | "guard" | "api" | undefined {
  if (url.startsWith("/v1/")) return "otlp";
  if (url.startsWith("/api/v1/guard/calls")) return method === "GET" ? undefined : "guard";
  return url.startsWith("/api/") && !url.startsWith("/api/v1/stream") ? "api" : undefined;
}

export function healthRoutes(api: Api, { health }: Nightdesk): void {
  const schema = { summary: "Nightdesk's own health, and the alarms on it" };
  api.get("/health", { config: { allow: "viewer" }, schema }, () => health.view());
}
