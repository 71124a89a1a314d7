import { z } from "zod";
import { endpointFields } from "../../core/http.ts";
import { byteSize, duration, positiveDuration } from "../../core/schemas.ts";

/** An address that was copied from the browser still has its page on the end. */
const origin = endpointFields.url.transform((url) => url.replace(/(?<!\/)\/(ui\b.*)?$/, ""));
const filled = z.string().trim().min(1);

export const tenantFields = {
  url: origin
    .refine((url) => !url.includes(".live.dynatrace"), "use the address that ends in .apps.dynatrace.com")
    .describe("Such as https://abc12345.apps.dynatrace.com"),
  token: filled.describe("A platform token"),
};

export const dynatraceSchema = z
  .strictObject({
    ...tenantFields,
    via: z.enum(["api", "remote-mcp", "local-mcp"]).default("api").describe("How DQL reaches Grail"),
    command: z.array(z.string()).min(1).optional().describe("Starts the local MCP server. No shell reads it"),
    tools: z
      .strictObject({ dql: filled.optional(), assistant: filled.optional() })
      .optional()
      .describe("The MCP tools' names, if Dynatrace has changed them"),
    timeout: positiveDuration.prefault("60s"),
    ingestToken: filled.optional().describe("With it, Nightdesk's own telemetry is exported to Dynatrace"),
    ingestUrl: origin.optional().describe("Default: `url`, with .live. for .apps."),
    lag: duration.prefault("2m").describe("How long data takes to become readable"),
    every: positiveDuration.prefault("1m").describe("How often Dynatrace is asked for new data"),
    budget: z
      .strictObject({ query: byteSize.prefault("50GB"), day: byteSize.prefault("1TB") })
      .prefault({})
      .describe("How much may be scanned"),
    filter: filled.optional().describe("A DQL condition on the spans and logs to watch"),
    deployments: filled
      .default('in(event.type, {"CUSTOM_DEPLOYMENT", "DEPLOYMENT"})')
      .describe("A DQL condition on the events that are deployments"),
    metrics: z.array(filled).optional().describe("The keys to read. Default: up to 30 that name a service"),
    problems: z.boolean().default(true).describe("Whether Davis problems are polled for"),
  })
  .refine(({ via, command }) => via === "local-mcp" || !command, { path: ["command"], error: "needs `via: local-mcp`" })
  .refine(({ via, tools }) => via !== "api" || !tools, { path: ["tools"], error: "needs an MCP server in `via`" });

export type DynatraceSettings = z.output<typeof dynatraceSchema>;
