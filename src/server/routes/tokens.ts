import { z } from "zod";
import { actorName } from "../../access/person.ts";
import { RANKS } from "../../access/roles.ts";
import { listTokens } from "../../access/tokens.ts";
import { type AgentScope, inScope } from "../../agents/scope.ts";
import { type AgentSettings, undeclaredWarning } from "../../agents/settings.ts";
import { pageOfList } from "../../core/page.ts";
import { subjectFields } from "../../core/schemas.ts";
import { toInstant } from "../../core/time.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { type Api, paging, teamsIn } from "../api.ts";

const name = actorName.regex(/^[\p{L}\d][\p{L}\d._@-]{0,99}$/u, "use letters, digits and . _ @ -, up to 100");

const agent = z.strictObject({
  name: subjectFields.subject,
  environment: z.string().default("").describe("Left out, it speaks only for the agent that names none"),
  namespace: z.string().default("").describe("Likewise"),
});

/** A misspelt name or environment would leave the agent without the limits that were meant for it. */
function warningFor({ name, ...place }: Required<AgentScope>, entries: readonly AgentSettings[]): string | undefined {
  const subject = { subject: name, ...place };
  return entries.some((entry) => inScope(entry, subject)) ? undefined : undeclaredWarning(subject);
}

export function tokenRoutes(api: Api, { config, credentials, journal, clock }: Nightdesk): void {
  const newToken = z.discriminatedUnion("role", [
    z.strictObject({
      name,
      role: z.enum(RANKS),
      person: actorName.optional().describe("Whom it counts as where two people must approve. Default: its maker"),
      teams: teamsIn(config),
    }),
    z.strictObject({ name, role: z.literal("ingest") }),
    z.strictObject({ name, role: z.literal("agent"), agent }),
  ]);

  api.get("/tokens", { schema: { summary: "List named tokens", querystring: paging } }, async ({ query }) =>
    pageOfList(await listTokens(journal.db), query),
  );

  api.post(
    "/tokens",
    { schema: { summary: "Create a named token. Its secret is shown only here", body: newToken } },
    async ({ body: { name, ...grant }, principal }, reply) => {
      const isForPerson = grant.role !== "agent" && grant.role !== "ingest";
      const person = !isForPerson ? undefined : grant.person ? { name: grant.person } : principal.person;
      const stamp = { at: toInstant(clock()), actor: principal.actor };
      const token = await credentials.createToken(name, { ...grant, person }, stamp);
      const warning = grant.role === "agent" ? warningFor(grant.agent, config.agents) : undefined;
      return reply.code(201).send({ ...token, warning });
    },
  );

  api.delete(
    "/tokens/:name",
    { schema: { summary: "Revoke a named token", params: z.object({ name: z.string() }) } },
    ({ params, principal: { actor } }) => credentials.revokeToken(params.name, { at: toInstant(clock()), actor }),
  );
}
