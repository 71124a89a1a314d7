import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientOne } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioOne } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpOne } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";
import { CLI } from "./cli.ts";

/** "stateless" is version 2 speaking revision 2026-07-28, or falling back from it. */
export type ClientKind = "1" | "2" | "stateless";

type Target = { url: string; token?: string } | { args: string[]; env: Record<string, string> };

/** A real MCP client, connected to a URL or to the built command. It accepts whatever a server asks its user. */
export async function mcpClient(kind: ClientKind, target: Target) {
  const isOne = kind === "1";
  const client = new (isOne ? ClientOne : Client)(
    { name: "test", version: "1.0.0" },
    { capabilities: { elicitation: {} }, ...(kind === "stateless" && { versionNegotiation: { mode: "auto" } }) },
  );
  client.setRequestHandler(isOne ? ElicitRequestSchema : "elicitation/create", () => ({
    action: "accept",
    content: {},
  }));
  onTestFinished(() => client.close());
  await client.connect(
    "url" in target
      ? new (isOne ? HttpOne : StreamableHTTPClientTransport)(new URL(target.url), {
          requestInit: { headers: target.token ? { authorization: `Bearer ${target.token}` } : {} },
        })
      : new (isOne ? StdioOne : StdioClientTransport)({
          command: process.execPath,
          args: [CLI, ...target.args],
          env: target.env,
        }),
  );
  const call = async (name: string, args: object = {}, options?: object) => {
    const request = { name, arguments: args };
    const result = await (isOne ? client.callTool(request, undefined, options) : client.callTool(request, options));
    return { text: result.content[0].text as string, failed: result.isError === true };
  };
  return { client, call };
}
