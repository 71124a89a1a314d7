import { Refusal } from "../../core/errors.ts";
import type { McpHandler } from "../../mcp/server.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import type { Api } from "../api.ts";

export function mcpRoutes(api: Api, nightdesk: Nightdesk): void {
  let handler: Promise<McpHandler> | undefined;
  api.addHook("preClose", async () => (await handler)?.close());
  api.route({
    method: ["POST", "GET", "DELETE"],
    url: "/mcp",
    exposeHeadRoute: false,
    config: { allow: "viewer" },
    schema: { hide: true },
    async handler({ method, url, headers, body, protocol, host }) {
      if (headers.origin !== undefined) throw new Refusal("forbidden", "MCP is not served to web pages.");
      handler ??= import("../../mcp/server.ts").then(({ mcpHandler }) => mcpHandler(nightdesk));
      const request = new Request(`${protocol}://${host}${url}`, {
        method,
        headers: headers as Record<string, string>,
        body: method === "POST" ? JSON.stringify(body) : undefined,
      });
      return (await handler).fetch(request, { parsedBody: body });
    },
  });
}
