import type { Client, Tool, Transport } from "@modelcontextprotocol/client";
import { z } from "zod";
import { endpointFields } from "./http.ts";
import type { Json, JsonObject } from "./json.ts";
import { positiveDuration } from "./schemas.ts";
import { VERSION } from "./version.ts";

/** Where an MCP server is: a `url`, or a `command` to start. Check the parsed object with `ONE_TRANSPORT`. */
export const mcpServerFields = {
  url: endpointFields.url.optional(),
  headers: endpointFields.headers,
  /** The program and its arguments. No shell reads them. */
  command: z.array(z.string()).min(1).optional(),
  /** All that the program gets, beside PATH, HOME and the like. */
  env: z.record(z.string(), z.string()).default({}),
  timeout: positiveDuration.prefault("30s"),
};

export type McpServer = z.output<z.ZodObject<typeof mcpServerFields>>;

export const ONE_TRANSPORT = [
  ({ url, command }: Pick<McpServer, "url" | "command">): boolean => (url === undefined) !== (command === undefined),
  "give either `url` or `command`",
] as const;

export interface McpAnswer {
  readonly text: string;
  readonly structured?: Json;
  readonly meta?: unknown;
}

/** The server answered, and said that the tool failed. After any other error, the outcome is unknown. */
export class McpToolError extends Error {}

/** One connection, opened at first use and again after it is lost. Only the allowed tools can be seen or called. */
export class McpConnection {
  readonly #server: McpServer;
  readonly allowed: readonly string[];
  #client: Promise<Client> | undefined;

  constructor(server: McpServer, allowed: readonly string[]) {
    this.#server = server;
    this.allowed = allowed;
  }

  async tools(): Promise<Tool[]> {
    const { tools } = await this.#use((client, options) => client.listTools(undefined, options));
    return tools.filter(({ name }) => this.allowed.includes(name));
  }

  async call(name: string, args: JsonObject): Promise<McpAnswer> {
    if (!this.allowed.includes(name)) throw new McpToolError(`${name} is not among the allowed tools`);
    const result = await this.#use((client, options) => client.callTool({ name, arguments: args }, options));
    const text = result.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
    if (result.isError) throw new McpToolError(text || `${name} failed`);
    return { text, structured: result.structuredContent as Json | undefined, meta: result._meta };
  }

  async close(): Promise<void> {
    const opening = this.#client;
    this.#client = undefined;
    await opening?.then((client) => client.close()).catch(() => {});
  }

  async #use<Result>(request: (client: Client, options: { timeout: number }) => Promise<Result>): Promise<Result> {
    this.#client ??= this.#connect();
    const opening = this.#client;
    try {
      return await request(await opening, { timeout: this.#server.timeout });
    } catch (error) {
      if (this.#client === opening) await this.close();
      throw error;
    }
  }

  async #connect(): Promise<Client> {
    const { Client } = await import("@modelcontextprotocol/client");
    const client = new Client({ name: "nightdesk", version: VERSION });
    await client.connect(await transportTo(this.#server), { timeout: this.#server.timeout });
    return client;
  }
}

async function transportTo({
  url,
  headers,
  command: [command = "", ...args] = [],
  env,
}: McpServer): Promise<Transport> {
  if (url === undefined) {
    const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
    return new StdioClientTransport({ command, args, env, stderr: "ignore" });
  }
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers, redirect: "manual" } });
}
