import { z } from "zod";
import { RANKS } from "../../access/roles.ts";
import { listTokens } from "../../access/tokens.ts";
import { type AgentScope, inScope } from "../../agents/scope.ts";
import { type AgentSettings, undeclaredWarning } from "../../agents/settings.ts";
import { pageOfList } from "../../core/page.ts";
import { subjectFields } from "../../core/schemas.ts";
import { toInstant } from "../../core/time.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { type Api, paging } from "../api.ts";

const name = z
  .string()
  .trim()
  .regex(/^[\p{L}\d][\p{L}\d._@-]{0,99}$/u, "use letters, digits and . _ @ -, up to 100");

const newToken = z.discriminatedUnion("role", [
  z.strictObject({ name, role: z.enum([...RANKS, "ingest"]) }),
  z.strictObject({
    name,
    role: z.literal("agent"),
    agent: z.strictObject({
      name: subjectFields.subject,
      environment: z.string().optional(),
      namespace: z.string().optional(),
    }),
  }),
]);

/** A misspelt name or environment would leave the agent without the limits that were meant for it. */
function warningFor(scope: AgentScope, entries: readonly AgentSettings[]): string | undefined {
  const agentAt = (entry?: AgentScope) => ({
    subject: scope.name,
    environment: scope.environment ?? entry?.environment ?? "",
    namespace: scope.namespace ?? entry?.namespace ?? "",
  });
  return entries.some((entry) => inScope(entry, agentAt(entry))) ? undefined : undeclaredWarning(agentAt());
}

export function tokenRoutes(api: Api, { config, credentials, journal, clock }: Nightdesk): void {
  api.get("/tokens", { schema: { summary: "List named tokens", querystring: paging } }, async ({ query }) =>
    pageOfList(await listTokens(journal.db), query),
  );

  api.post(
    "/tokens",
    { schema: { summary: "Create a named token. Its secret is shown only here", body: newToken } },
    async ({ body: { name, ...grant }, principal: { actor } }, reply) => {
      const token = await credentials.createToken(journal, name, grant, { at: toInstant(clock()), actor });
      const warning = grant.role === "agent" ? warningFor(grant.agent, config.agents) : undefined;
      return reply.code(201).send({ ...token, warning });
    },
  );

  api.delete(
    "/tokens/:name",
    { schema: { summary: "Revoke a named token", params: z.object({ name: z.string() }) } },
    ({ params, principal: { actor } }) =>
      credentials.revokeToken(journal, params.name, { at: toInstant(clock()), actor }),
  );
}
