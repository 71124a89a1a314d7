import { z } from "zod";
import { endpointFields } from "../../core/http.ts";
import { byteSize, duration, positiveDuration } from "../../core/schemas.ts";

const origin = endpointFields.url.transform((url) => url.replace(/\/(ui\b.*)?$/, ""));
const condition = z.string().trim().min(1);

export const dynatraceSchema = z
  .strictObject({
    url: origin.refine((url) => !url.includes(".live.dynatrace"), "use the address that ends in .apps.dynatrace.com"),
    token: z.string().trim().min(1),
    via: z.enum(["api", "remote-mcp", "local-mcp"]).default("api"),
    /** Starts the local MCP server. No shell reads it. */
    command: z.array(z.string()).min(1).optional(),
    /** For when Dynatrace renames its MCP tools. */
    tools: z.strictObject({ dql: z.string().optional(), assistant: z.string().optional() }).optional(),
    timeout: positiveDuration.prefault("60s"),
    /** With it, Nightdesk's own telemetry is exported. */
    ingestToken: z.string().trim().min(1).optional(),
    ingestUrl: origin.optional(),
    /** How long data takes to become readable. */
    lag: duration.prefault("2m"),
    every: positiveDuration.prefault("1m"),
    budget: z.strictObject({ query: byteSize.prefault("50GB"), day: byteSize.prefault("1TB") }).prefault({}),
    /** The operator's own DQL conditions. */
    filter: condition.optional(),
    deployments: condition.default('in(event.type, {"CUSTOM_DEPLOYMENT", "DEPLOYMENT"})'),
    /** Default: those that name a service. */
    metrics: z.array(z.string().min(1)).optional(),
    problems: z.boolean().default(true),
  })
  .refine(({ via, command }) => via === "local-mcp" || !command, { path: ["command"], error: "needs `via: local-mcp`" })
  .refine(({ via, tools }) => via !== "api" || !tools, { path: ["tools"], error: "needs an MCP server in `via`" });

export type DynatraceSettings = z.output<typeof dynatraceSchema>;
