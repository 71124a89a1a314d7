import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

// Stands in for Dynatrace's local MCP server, which refuses a loopback tenant. Names, limits and forms are its own.
const { DT_ENVIRONMENT, DT_PLATFORM_TOKEN, DT_MCP_DISABLE_TELEMETRY } = process.env;
if (DT_MCP_DISABLE_TELEMETRY !== "true") process.exit(1);

const server = new McpServer({ name: "dynatrace-local-stand-in", version: "2.1.2" });
const say = (text, more) => ({ content: [{ type: "text", text }], ...more });
const calls = [];

function tool(name, shape, run) {
  server.registerTool(name, { inputSchema: z.strictObject(shape) }, (input) => {
    if (calls.filter((time) => time > Date.now() - 20_000).length >= 5) {
      return say("Rate limit exceeded: Maximum 5 tool calls per 20 seconds.", { isError: true });
    }
    calls.push(Date.now());
    return run(input);
  });
}

const limits = { recordLimit: z.number().default(100), recordSizeLimitMB: z.number().default(1) };
tool("execute_dql", { dqlStatement: z.string(), ...limits }, async ({ dqlStatement: query, recordLimit }) => {
  const response = await fetch(`${DT_ENVIRONMENT}/platform/storage/query/v1/query:execute`, {
    method: "POST",
    headers: { authorization: `Bearer ${DT_PLATFORM_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ query, maxResultRecords: recordLimit, requestTimeoutMilliseconds: 5000 }),
  });
  const body = await response.json();
  if (!response.ok) {
    return say(`Client Request Error: with HTTP status: ${response.status}. ${JSON.stringify(body)}`, {
      isError: true,
    });
  }
  if (!body.result) return say("DQL execution failed or returned no result.");
  const { records, metadata } = body.result;
  const _meta = {
    records,
    scannedBytes: metadata.grail.scannedBytes,
    warnings: [],
    recordLimitReached: records.length >= recordLimit,
  };
  return say("**DQL Query Results**", { _meta });
});
tool("chat_with_davis_copilot", { text: z.string(), context: z.string().optional() }, ({ text }) =>
  say(text.includes("fail") ? "**Status:** FAILED" : `**Answer:** ${text}\n**Status:** SUCCESSFUL`),
);
tool("reset_grail_budget", {}, () => process.exit(1));
await server.connect(new StdioServerTransport());
