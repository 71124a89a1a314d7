import type { IntegrationView } from "../../connections/connection.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import type { Api } from "../api.ts";
import type { Page } from "../views.ts";

export function integrationRoutes(api: Api, { connections, models, redact }: Nightdesk): void {
  api.get(
    "/integrations",
    { config: { allow: "viewer" }, schema: { summary: "List outside connections, and how each last answered" } },
    (): Page<IntegrationView> => ({
      items: [
        ...connections.map((one) => ({ name: one.name, role: one.role, ...one.state() })),
        ...(models?.states() ?? []),
      ].map(({ problem, ...view }) => ({ ...view, problem: problem && redact(problem) })),
    }),
  );
}
