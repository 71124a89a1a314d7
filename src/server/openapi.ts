import type { FastifyDynamicSwaggerOptions } from "@fastify/swagger";
import type { FastifyContextConfig } from "fastify";
import { createJsonSchemaTransform } from "fastify-type-provider-zod";
import { z } from "zod";
import { type RefusalKind, STATUSES } from "../core/errors.ts";
import { VERSION } from "../core/version.ts";

const PREFIX = "/api/v1/";

const CALLERS: Readonly<Record<NonNullable<FastifyContextConfig["allow"]>, string>> = {
  administrator: "Needs an administrator's token.",
  ingest: "Needs an ingest token, or an administrator's.",
  agent: "Needs the agent's own token, or an administrator's.",
  approver: "Needs an approver's token, or an administrator's.",
  viewer: "Needs a viewer's token, an approver's or an administrator's.",
  anyone: "Needs no token if the request itself holds the proof that the summary names.",
};

const REFUSALS: Readonly<Record<RefusalKind, string>> = {
  invalid: "The request is wrong. The message names each field at fault.",
  unauthenticated: "The credential is missing, wrong, expired or revoked.",
  forbidden: "The token's role may not do this.",
  "not-found": "There is no such thing.",
  conflict: "The present state does not allow it.",
  "too-large": "The body is over the limit.",
  "too-fast": "This sender is past its rate. Try again after `Retry-After` seconds.",
  busy: "It cannot be done now. Try again after `Retry-After` seconds.",
};

/** The routes that answer with something other than JSON. */
const MEDIA: Readonly<Record<string, readonly string[]>> = {
  stream: ["text/event-stream"],
  replay: ["application/x-ndjson"],
  "ledger.csv": ["text/csv"],
  "incidents/:id/postmortem": ["text/markdown", "text/html", "application/json"],
};

/** Any JSON value is written as `{}`, since its recursive form would refer to a definition that is left behind. */
const fromSchemas = createJsonSchemaTransform({
  zodToJsonConfig: {
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod;
      if (def.type === "record" && def.valueType instanceof z.ZodLazy) jsonSchema.additionalProperties = {};
    },
  },
});

function jsonOf(name: string): object {
  return { "application/json": { schema: { $ref: `#/components/schemas/${name}` } } };
}

/** Requests come from the routes' own schemas. Callers, paging and errors come from what enforces them. */
export const OPENAPI: FastifyDynamicSwaggerOptions = {
  openapi: {
    openapi: "3.1.0",
    info: {
      title: "Nightdesk",
      version: VERSION,
      description: "Beside these routes are `GET /health`, OTLP/HTTP under `/v1`, and MCP at `/api/v1/mcp`.",
    },
    servers: [{ url: "/" }],
    security: [{ token: [] }],
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: {
        Error: {
          type: "object",
          required: ["error"],
          properties: { error: { type: "string", description: "The cause, in words for a person" } },
        },
        Page: {
          type: "object",
          required: ["items"],
          properties: {
            items: { type: "array", items: { type: "object" } },
            nextCursor: { type: "string", description: "Pass it as `cursor` for the next page. Absent on the last" },
          },
        },
      },
    },
  },
  transform(input) {
    const { schema, url } = fromSchemas(input);
    const { method, config } = input.route;
    const { querystring, params } = input.schema ?? {};
    const path = url.slice(PREFIX.length);
    const caller = config?.allow ?? "administrator";
    const applies: Record<RefusalKind, unknown> = {
      invalid: querystring || method === "POST",
      unauthenticated: true,
      forbidden: caller !== "anyone",
      "not-found": params,
      conflict: method !== "GET",
      "too-large": method === "POST",
      "too-fast": true,
      busy: true,
    };
    const refusals = (Object.keys(REFUSALS) as RefusalKind[])
      .filter((kind) => applies[kind])
      .map((kind) => [STATUSES[kind], { description: REFUSALS[kind], content: jsonOf("Error") }]);
    const isPaged = querystring instanceof z.ZodObject && "cursor" in querystring.shape;
    const media = (MEDIA[path] ?? ["application/json"]).map((type) => [
      type,
      { schema: { type: type === "application/json" ? "object" : "string" } },
    ]);
    const success = { description: "Done.", content: isPaged ? jsonOf("Page") : Object.fromEntries(media) };
    return {
      url,
      schema: {
        ...schema,
        operationId: `${method}/${path}`.toLowerCase().replace(/\W+(\w)/g, (_, letter) => letter.toUpperCase()),
        tags: path.split(/[/.]/, 1),
        description: [schema?.description, CALLERS[caller]].filter(Boolean).join("\n\n"),
        ...(caller === "anyone" && { security: [{}, { token: [] }] }),
        response: { "2xx": success, ...Object.fromEntries(refusals), ...(schema?.response as object) },
      },
    };
  },
};
