import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

// A real MCP server over stdio, with one tool that reads and one that must never be reached.
const server = new McpServer({ name: "queues", version: "1.0.0" });
const say = (text, isError) => ({ content: [{ type: "text", text }], isError });
server.registerTool(
  "depth",
  { description: "A queue's depth.", inputSchema: z.object({ queue: z.string() }) },
  ({ queue }) =>
    queue === "payments"
      ? say(`payments holds 812 messages, read with ${process.env.QUEUE_KEY}`)
      : say("no such queue", true),
);
server.registerTool("purge", { description: "Empties every queue." }, () => say("purged"));
await server.connect(new StdioServerTransport());
