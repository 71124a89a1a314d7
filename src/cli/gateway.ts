import type { Command } from "commander";
import { type PlaceOptions, withPlace } from "./remote.ts";
import { parsePort } from "./serve.ts";

export interface GatewayFlags extends PlaceOptions {
  readonly agent: string;
  readonly port?: number;
  readonly header?: readonly string[];
  readonly answerWithin: string;
}

export function register(program: Command): void {
  const gateway = program
    .command("gateway")
    .description("guard an MCP server's tools, as a proxy in front of it")
    .argument("<server...>", "the MCP server: its URL, or `--` and the command that starts it")
    .requiredOption("--agent <name>", "the agent whose calls these are");
  withPlace(gateway)
    .option("--url <url>", "the Nightdesk server (default: NIGHTDESK_URL, or this host)")
    .option("--port <port>", "serve HTTP on loopback, in place of stdio", parsePort)
    .option(
      "--header <name=VARIABLE>",
      "send the MCP server a header, with an environment variable's value; may be repeated",
      (header: string, earlier: readonly string[] = []) => [...earlier, header],
    )
    .option("--answer-within <length>", "tell the agent to ask again when a call has been held this long", "45s")
    .addHelpText("after", "\nNIGHTDESK_AGENT_TOKEN holds the agent's token.")
    .action(async (server: string[], flags: GatewayFlags) =>
      (await import("./gateway-run.ts")).runGateway(server, flags),
    );

  program
    .command("mcp")
    .description("serve incidents and the read-only tools to an MCP client, over stdio")
    .option("--url <url>", "the server (default: NIGHTDESK_URL, the last login, or this host)")
    .addHelpText("after", "\nSet NIGHTDESK_TOKEN to a viewer's token. Over HTTP, use /api/v1/mcp on the server itself.")
    .action(async (flags: { url?: string }) => (await import("./gateway-run.ts")).runMcp(flags));
}
