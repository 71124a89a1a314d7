import type { JSONRPCMessage } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { messageOf, Refusal } from "../core/errors.ts";
import { type Responder, relay } from "./relay.ts";
import type { UpstreamEvents } from "./upstream.ts";

interface Behind extends Responder {
  readonly started: Promise<void>;
  close(): Promise<void>;
}

/** Serves the program that started this one, until it or what is behind goes away. */
export async function serveOnStdio(
  open: (events: UpstreamEvents) => Behind,
  stopped: Promise<void>,
  warn: (error: unknown) => void,
): Promise<void> {
  const agent = new StdioServerTransport();
  let isLost = false;
  const behind = open({
    push: (message: JSONRPCMessage) => void agent.send(message).catch(warn),
    closed: () => {
      isLost = true;
      // The requests that it left open are answered first.
      setImmediate(() => agent.close());
    },
    warn,
  });
  await behind.started.catch((error) => {
    throw new Refusal("invalid", `The MCP server could not be started: ${messageOf(error)}`);
  });
  await Promise.race([relay(agent, behind, warn), stopped]);
  const failure = isLost && new Refusal("busy", "The MCP server stopped.");
  await agent.close();
  await behind.close();
  if (failure) throw failure;
}
