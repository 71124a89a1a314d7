import { type CallToolResult, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { errorBody } from "./rejection.ts";
import type { QueryResult } from "./tenant.ts";

const text = (...parts: string[]): CallToolResult["content"] => parts.map((part) => ({ type: "text", text: part }));

/** Two of the remote server's tools, with its names, arguments and form of result. */
export function remoteMcp(query: (statement: string) => QueryResult): McpServer {
  const server = new McpServer({ name: "dynatrace-stand-in", version: "1.0.0" });
  server.registerTool(
    "execute-dql",
    {
      description: "Runs DQL over what this stand-in was sent.",
      inputSchema: z.strictObject({ dqlQueryString: z.string(), includeTypes: z.boolean().default(true) }),
    },
    ({ dqlQueryString }) => {
      try {
        const result = query(dqlQueryString);
        const [metadata, records] = [result.metadata, result.records].map((part) => JSON.stringify(part));
        return {
          content: text(`Query metadata:\n${metadata}`, `Query result records:\n${records}`),
          structuredContent: { ...result },
        };
      } catch (error) {
        return { content: text(JSON.stringify(errorBody(error))), isError: true };
      }
    },
  );
  server.registerTool(
    "ask-dynatrace-docs",
    { description: "Stands where Dynatrace's assistant would.", inputSchema: z.strictObject({ prompt: z.string() }) },
    ({ prompt }) => ({ content: text(`This is a stand-in with no assistant. It was asked: ${prompt}`) }),
  );
  return server;
}
