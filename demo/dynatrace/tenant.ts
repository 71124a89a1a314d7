import { randomUUID } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { createMcpHandler } from "@modelcontextprotocol/server";
import Fastify, { type FastifyInstance, type FastifyRequest } from "fastify";
import { z } from "zod";
import type { Json } from "../../src/core/json.ts";
import type { Clock } from "../../src/core/time.ts";
import { Events, eventSchema } from "./events.ts";
import { Grail } from "./grail.ts";
import { remoteMcp } from "./mcp.ts";
import { ingest } from "./otlp.ts";
import { root } from "./otlp-messages.ts";
import { runDql } from "./query.ts";
import { errorBody, Rejection } from "./rejection.ts";
import { toJson } from "./values.ts";
import { type Automation, workflowRoutes } from "./workflows.ts";

/**
 * A STAND-IN for a Dynatrace environment, written from the vendor's documentation. It is not Dynatrace. It keeps what
 * it is sent over OTLP and evaluates a subset of DQL over that.
 */

export interface TenantOptions {
  /** Each token's scopes, or "all". It is read at every request. */
  readonly tokens: ReadonlyMap<string, readonly string[] | "all">;
  readonly clock: Clock;
  readonly lagMs: number;
}

export interface Tenant extends Automation {
  readonly app: FastifyInstance;
  readonly grail: Grail;
}

export interface QueryResult {
  readonly records: readonly Json[];
  readonly metadata: object;
}

const QUERY = "/platform/storage/query/v1/query::";
const MOST_METRIC_BYTES = 4 * 2 ** 20;
const MOST_BYTES = 8 * 2 ** 20;
/** A query with a larger result is answered "running", and has to be polled for. */
const QUICK_BYTES = 10_000;

const limitsSchema = z.object({ maxResultRecords: z.int().default(1000), maxResultBytes: z.int().default(1e6) });
const executeSchema = limitsSchema
  .extend({ query: z.string(), requestTimeoutMilliseconds: z.int().optional() })
  .strict();

export function createTenant({ tokens, clock, lagMs }: TenantOptions): Tenant {
  const app = Fastify({ bodyLimit: MOST_BYTES, forceCloseConnections: true });
  const grail = new Grail(clock, lagMs);
  const events = new Events(grail);
  const finished = new Map<string, QueryResult>();

  function permit(authorization: string | null | undefined, scope?: string): void {
    const [, scheme, token = ""] = /^(Bearer|Api-Token) (.+)$/.exec(authorization ?? "") ?? [];
    const isClassic = token.startsWith("dt0c01.");
    const scopes = isClassic === (scheme === "Api-Token") ? tokens.get(token) : undefined;
    if (!scopes || (isClassic && !scope?.startsWith("openpipeline:"))) throw new Rejection(401, "Token is not valid.");
    if (scope && scopes !== "all" && !scopes.includes(scope))
      throw new Rejection(403, "Forbidden", { missingScopes: [scope] });
  }

  function query(
    statement: string,
    authorization: string | null | undefined,
    limits = limitsSchema.parse({}),
  ): QueryResult {
    permit(authorization, "storage:buckets:read");
    const { rows, scannedBytes, scanLimitReached } = runDql(statement, grail, (scope) => permit(authorization, scope));
    let bytes = 0;
    const first = rows.slice(0, limits.maxResultRecords).map(toJson);
    const records = first.filter((record) => {
      bytes += JSON.stringify(record).length;
      return bytes <= limits.maxResultBytes;
    });
    const cuts = {
      SCAN_LIMIT_GBYTES: scanLimitReached,
      RESULT_LIMIT_RECORDS: first.length < rows.length,
      RESULT_LIMIT_BYTES: records.length < first.length,
    };
    const notifications = Object.entries(cuts).flatMap(([notificationType, cut]) =>
      cut ? [{ notificationType, severity: "WARNING" }] : [],
    );
    return { records, metadata: { grail: { scannedBytes, sampled: false, notifications } } };
  }

  app.setErrorHandler((error, _, reply) => reply.code(errorBody(error).error.code).send(errorBody(error)));
  app.addHook("onRequest", async ({ headers, routeOptions }) => {
    const { scope } = routeOptions.config as { scope?: string };
    if (routeOptions.url !== "/ui/*") permit(headers.authorization, scope);
  });
  app.get("/ui/*", () => "This is Nightdesk's stand-in for Dynatrace. It is not Dynatrace, and has no pages.");

  app.addContentTypeParser("application/x-protobuf", { parseAs: "buffer" }, (_, body, done) => done(null, body));
  for (const signal of ["traces", "metrics", "logs"] as const) {
    const options = {
      config: { scope: `openpipeline:${signal}:ingest` },
      bodyLimit: signal === "metrics" ? MOST_METRIC_BYTES : MOST_BYTES,
    };
    app.post(`/api/v2/otlp/v1/${signal}`, options, (request, reply) => {
      const { accepted, rejected } = decoding(request, (body) => ingest(signal, body, grail));
      const errorMessage = "Cumulative counters and histograms, and summaries, are not supported.";
      if (rejected > 0 && accepted === 0) throw new Rejection(400, errorMessage);
      const response = root
        .lookupType("Response")
        .encode(rejected > 0 ? { partialSuccess: { rejected, errorMessage } } : {});
      return reply.type("application/x-protobuf").send(Buffer.from(response.finish()));
    });
  }

  app.post(`${QUERY}execute`, ({ body, headers }, reply) => {
    const request = executeSchema.parse(body);
    const result = query(request.query, headers.authorization, request);
    if (request.requestTimeoutMilliseconds && JSON.stringify(result).length < QUICK_BYTES)
      return { state: "SUCCEEDED", result };
    const requestToken = `${randomUUID()}+/=`;
    finished.set(requestToken, result);
    return reply.code(202).send({ state: "RUNNING", requestToken, ttlSeconds: 60 });
  });
  app.post(`${QUERY}cancel`, (request, reply) => reply.code(finished.delete(ticketIn(request)) ? 202 : 410).send());
  app.get(`${QUERY}poll`, (request) => {
    const token = ticketIn(request);
    const result = finished.get(token);
    if (!finished.delete(token)) throw new Rejection(410, "QUERY_GONE");
    return { state: "SUCCEEDED", result };
  });

  const mcp = createMcpHandler(({ requestInfo }) =>
    remoteMcp((statement) => query(statement, requestInfo?.headers.get("authorization"))),
  );
  app.post(
    "/platform-reserved/mcp-gateway/v0.1/servers/dynatrace-mcp/mcp",
    { config: { scope: "mcp-gateway:servers:invoke" } },
    ({ url, headers, body }) => {
      const request = new Request(`http://127.0.0.1${url}`, {
        method: "POST",
        headers: headers as Record<string, string>,
        body: JSON.stringify(body),
      });
      return mcp.fetch(request, { parsedBody: body });
    },
  );

  app.post(
    "/platform/classic/environment-api/v2/events/ingest",
    { config: { scope: "storage:events:write" } },
    ({ body }, reply) => {
      const correlationId = events.ingest(eventSchema.parse(body));
      return reply.code(201).send({ reportCount: 1, eventIngestResults: [{ correlationId, status: "OK" }] });
    },
  );

  return { app, grail, ...workflowRoutes(app) };
}

function ticketIn({ query }: FastifyRequest): string {
  return z.object({ "request-token": z.string() }).parse(query)["request-token"];
}

function decoding<Result>({ body, headers }: FastifyRequest, read: (body: Uint8Array) => Result): Result {
  if (headers["content-type"] !== "application/x-protobuf")
    throw new Rejection(415, "Only binary protobuf is accepted.");
  try {
    const bytes = (body as Buffer | undefined) ?? Buffer.alloc(0);
    return read(headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes);
  } catch (cause) {
    throw new Rejection(400, `The request is not OTLP: ${String(cause)}`);
  }
}
