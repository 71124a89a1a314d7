import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import fastifyStatic from "@fastify/static";
import fastifySwagger from "@fastify/swagger";
import Fastify, { type FastifyInstance } from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import type { z } from "zod";
import { Refusal } from "../core/errors.ts";
import { parseInput } from "../core/schemas.ts";
import { MINUTE } from "../core/time.ts";
import type { Nightdesk } from "../nightdesk.ts";
import { authoriseIngest, recheckAfterBody, requireCredential } from "./auth.ts";
import { defendFromPages } from "./browsers.ts";
import { errorHandler } from "./errors.ts";
import { Gate } from "./limits/gate.ts";
import { limitRequests } from "./limits/requests.ts";
import { OPENAPI } from "./openapi.ts";
import { otlpHttp } from "./otlp-http.ts";
import { agentRoutes } from "./routes/agents.ts";
import { alertRoutes } from "./routes/alerts.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { auditRoutes } from "./routes/audit.ts";
import { controlRoutes } from "./routes/control.ts";
import { dataRoutes } from "./routes/data.ts";
import { guardRoutes } from "./routes/guard.ts";
import { healthRoutes, probeRoutes } from "./routes/health.ts";
import { incidentRoutes } from "./routes/incidents.ts";
import { insightRoutes } from "./routes/insights.ts";
import { integrationRoutes } from "./routes/integrations.ts";
import { mcpRoutes } from "./routes/mcp.ts";
import { readRoutes } from "./routes/reads.ts";
import { replayRoutes } from "./routes/replay.ts";
import { sessionRoutes } from "./routes/sessions.ts";
import { slackRoutes } from "./routes/slack.ts";
import { ssoRoutes } from "./routes/sso.ts";
import { steeringRoutes } from "./routes/steering.ts";
import { streamRoutes } from "./routes/stream.ts";
import { systemRoutes } from "./routes/system.ts";
import { tokenRoutes } from "./routes/tokens.ts";
import { redactForViewers } from "./viewers.ts";

const ROUTES = [
  sessionRoutes,
  ssoRoutes,
  systemRoutes,
  healthRoutes,
  integrationRoutes,
  alertRoutes,
  slackRoutes,
  incidentRoutes,
  steeringRoutes,
  insightRoutes,
  approvalRoutes,
  agentRoutes,
  guardRoutes,
  tokenRoutes,
  controlRoutes,
  auditRoutes,
  dataRoutes,
  readRoutes,
  mcpRoutes,
  replayRoutes,
  streamRoutes,
];

/** The console, the API and OTLP over HTTP. `host` is where it will listen, which decides who may send telemetry. */
export async function buildApp(nightdesk: Nightdesk, host: string): Promise<FastifyInstance> {
  const app = Fastify({ forceCloseConnections: "idle", requestTimeout: MINUTE });
  app.decorate("gate", new Gate());
  app.setErrorHandler(errorHandler(nightdesk));
  app.addHook("onRequest", defendFromPages(host, nightdesk.config.publicUrl));
  probeRoutes(app, nightdesk);
  await app.register(otlpHttp, {
    store: nightdesk.receiver,
    gate: app.gate,
    authorise: authoriseIngest(nightdesk.credentials, host),
  });
  await app.register(serveApi, { prefix: "/api/v1", nightdesk });
  await app.register(serveConsole);
  return app;
}

async function serveApi(api: FastifyInstance, { nightdesk }: { nightdesk: Nightdesk }): Promise<void> {
  api.setValidatorCompiler<z.ZodType>(({ schema }) => (input) => {
    try {
      return { value: parseInput(schema, input) };
    } catch (error) {
      return { error: error as Refusal };
    }
  });
  api.decorateRequest("principal");
  limitRequests(api);
  redactForViewers(api, nightdesk.redact);
  api.addHook("onRequest", requireCredential(nightdesk.credentials));
  api.addHook("preValidation", recheckAfterBody(nightdesk.credentials));
  api.addHook("onRequest", ({ method }, reply, done) => {
    if (method !== "POST") reply.header("cache-control", "no-store");
    done();
  });
  await api.register(fastifySwagger, OPENAPI);
  api.get("/openapi.json", { config: { allow: "viewer" }, schema: { summary: "This API, as OpenAPI" } }, () =>
    api.swagger(),
  );
  for (const routes of ROUTES) routes(api.withTypeProvider<ZodTypeProvider>(), nightdesk);
}

/** The console's files hold no data; everything that it shows comes from the API, with a credential. */
async function serveConsole(app: FastifyInstance): Promise<void> {
  const root = join(dirname(createRequire(import.meta.url).resolve("#package")), "dist", "console");
  await app.register(fastifyStatic, { root, wildcard: false });
  app.setNotFoundHandler(({ method, url }, reply) => {
    const isPage = method === "GET" && !/^\/(api|v1|assets)\//.test(url);
    if (isPage) return reply.sendFile("index.html");
    throw new Refusal("not-found", `There is no route ${method} ${url.split("?")[0]}.`);
  });
}
