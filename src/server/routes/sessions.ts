import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { actorName } from "../../access/person.ts";
import type { Principal } from "../../access/principal.ts";
import { demand, RANKS } from "../../access/roles.ts";
import { Refusal } from "../../core/errors.ts";
import { pageOfList } from "../../core/page.ts";
import { VERSION } from "../../core/version.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { type Api, optionalBody, paging, teamsIn } from "../api.ts";
import { tokenIn } from "../auth.ts";
import type { SessionView, SignInLink } from "../views.ts";

/** The code is in the fragment, which reaches no server's log and is not spent by a chat's link preview. */
export async function signInLink(
  { credentials, config }: Nightdesk,
  origin: string,
  holder: Principal,
  actor: string,
): Promise<SignInLink> {
  const { secret, expiresAt } = await credentials.sessions.issueLink(holder, actor);
  return { url: `${config.publicUrl ?? origin}/#code=${secret}`, expiresAt };
}

function originOf({ headers, protocol, host }: FastifyRequest): string {
  return headers.origin ?? `${headers["x-forwarded-proto"] === "https" ? "https" : protocol}://${host}`;
}

export function sessionRoutes(api: Api, nightdesk: Nightdesk): void {
  const { sessions } = nightdesk.credentials;

  api.post(
    "/sessions",
    {
      config: { allow: "anyone" },
      schema: { summary: "Exchange a sign-in link's code for a token", body: z.object({ code: z.string() }) },
    },
    ({ body, ip }) => api.gate.attempt(ip, body.code, () => sessions.redeem(body.code)),
  );

  api.get(
    "/session",
    { config: { allow: "viewer" }, schema: { summary: "Who is signed in" } },
    ({ principal: { actor, role, teams = [], expiresAt } }): SessionView => ({
      actor,
      role,
      teams,
      expiresAt,
      version: VERSION,
    }),
  );

  api.delete("/session", { config: { allow: "viewer" }, schema: { summary: "Sign out" } }, async ({ headers }) => {
    await sessions.end(tokenIn(headers.authorization));
    return {};
  });

  api.get(
    "/sessions",
    { schema: { summary: "List sessions and unused sign-in links", querystring: paging } },
    async ({ query }) => pageOfList(await sessions.list(), query),
  );

  api.delete(
    "/sessions/:name",
    { schema: { summary: "Sign someone out everywhere", params: z.object({ name: z.string().trim() }) } },
    async ({ params, principal }) => ({ ended: await sessions.revoke(params.name, principal.actor) }),
  );

  const invitation = optionalBody({
    name: actorName.optional().describe("Someone else, which takes an administrator. Default: the caller, as they are"),
    role: z.enum(RANKS).optional().describe("Theirs. Default: approver"),
    teams: teamsIn(nightdesk.config),
  });
  api.post(
    "/sign-in-links",
    { config: { allow: "viewer" }, schema: { summary: "Make a one-time sign-in link", body: invitation } },
    async (request) => {
      const { principal } = request;
      const { name, role, teams } = request.body;
      if (name) demand(principal, "administrator", "A link for someone else");
      else if (role || teams) throw new Refusal("invalid", "A link with a role or teams needs a person's name.");
      const holder: Principal = name
        ? { actor: name, person: { name }, role: role ?? "approver", teams, issuer: principal.issuer }
        : principal;
      const link = await signInLink(nightdesk, originOf(request), holder, principal.actor);
      // A revocation that came just before the link was stored could not end it, so nobody may learn its code.
      if (await nightdesk.credentials.isStillGood(tokenIn(request.headers.authorization))) return link;
      throw new Refusal("unauthenticated", "The token was revoked.");
    },
  );
}
