import type { IntegrationView } from "../../connections/connection.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import type { Api } from "../api.ts";
import type { Page } from "../views.ts";

export function integrationRoutes(api: Api, { connections, redact }: Nightdesk): void {
  api.get(
    "/integrations",
    { schema: { summary: "List outside connections, and how each last answered" } },
    (): Page<IntegrationView> => ({
      items: connections.map((connection) => {
        const { problem, ...state } = connection.state();
        return { name: connection.name, role: connection.role, ...state, problem: problem && redact(problem) };
      }),
    }),
  );
}
