import { StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { z } from "zod";
import { messageOf, Refusal } from "../core/errors.ts";
import { parseInput, positiveDuration } from "../core/schemas.ts";
import { DAY } from "../core/time.ts";
import { Gateway, Session } from "../gateway/gateway.ts";
import { serveOnStdio } from "../gateway/stdio.ts";
import { Upstream } from "../gateway/upstream.ts";
import { Guard } from "../sdk/index.ts";
import { Client } from "./client.ts";
import type { GatewayFlags } from "./gateway.ts";
import { print, printError } from "./output.ts";
import { untilStopped } from "./serve.ts";

const limits = z.object({ "--answer-within": positiveDuration.refine((ms) => ms <= DAY, "must be at most 1d") });

function warn(error: unknown): void {
  if (!(error instanceof Error && error.name === "AbortError")) printError(`nightdesk: ${messageOf(error)}`);
}

function headerOf(flag: string): [string, string] {
  const [, name, variable = ""] = /^([\w-]+)=(\w+)$/.exec(flag) ?? [];
  if (!name) throw new Refusal("invalid", "--header takes NAME=VARIABLE, such as Authorization=CRM_AUTHORIZATION.");
  const value = process.env[variable]?.trim();
  if (!value) throw new Refusal("invalid", `--header ${name}: the environment variable that it names is not set.`);
  return [name, value];
}

function connectorTo([command = "", ...args]: readonly string[], flags: readonly string[]): () => Transport {
  if (/^https?:\/\//i.test(command)) {
    if (args.length > 0 || !URL.canParse(command)) throw new Refusal("invalid", "Give one URL, or one command.");
    const headers = Object.fromEntries(flags.map(headerOf));
    return () => new StreamableHTTPClientTransport(new URL(command), { requestInit: { headers } });
  }
  if (flags.length > 0) throw new Refusal("invalid", "--header is for an MCP server at a URL.");
  // The server gets the environment that was meant for it, but no way to speak to Nightdesk.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("NIGHTDESK_"));
  return () =>
    new StdioClientTransport({ command, args, env: Object.fromEntries(inherited) as Record<string, string> });
}

function guardFor({ agent, environment, namespace, url }: GatewayFlags): Guard {
  try {
    return new Guard({ agent, environment, namespace, url, onError: warn });
  } catch (error) {
    throw new Refusal("invalid", messageOf(error));
  }
}

export async function runGateway(server: readonly string[], flags: GatewayFlags): Promise<void> {
  const gateway = new Gateway({
    answerWithinMs: parseInput(limits, { "--answer-within": flags.answerWithin })["--answer-within"],
    connect: connectorTo(server, flags.header ?? []),
    guard: guardFor(flags),
    warn,
  });
  const stopped = untilStopped();
  if (flags.port === undefined) {
    await serveOnStdio((events) => new Session(gateway, events), stopped, warn);
    return;
  }
  const listener = await (await import("../gateway/http.ts")).serveOnHttp(gateway, flags.port);
  print(`Guarding ${flags.agent} at ${listener.url}`);
  await stopped;
  await listener.close();
}

/** The tools live in the server, which alone knows the secrets to redact. This carries stdio there. */
export async function runMcp(flags: { readonly url?: string }): Promise<void> {
  const client = await Client.connect(flags);
  await client.get("/session");
  const transport = new StreamableHTTPClientTransport(new URL("/api/v1/mcp", client.url), {
    requestInit: { headers: client.headers },
  });
  await serveOnStdio((events) => new Upstream(transport, events), untilStopped(), warn);
}
