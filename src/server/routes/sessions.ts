import { z } from "zod";
import { VERSION } from "../../core/version.ts";
import { NIGHTDESK } from "../../incidents/events.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { type Api, optionalBody, personName } from "../api.ts";
import { tokenIn } from "../auth.ts";
import type { SessionView, SignInLink } from "../views.ts";

/** The code is in the fragment, which reaches no server's log and is not spent by a chat's link preview. */
export async function signInLink(
  { credentials }: Nightdesk,
  origin: string,
  actor: string,
  issuer?: string,
): Promise<SignInLink> {
  const { secret, expiresAt } = await credentials.issueLink(actor, issuer);
  return { url: `${origin}/#code=${secret}`, expiresAt };
}

/** The audit list would take that person's deeds for Nightdesk's own. */
const signer = personName.refine((name) => name.toLowerCase() !== NIGHTDESK, "that name is reserved");

export function sessionRoutes(api: Api, nightdesk: Nightdesk): void {
  const { credentials } = nightdesk;

  api.post(
    "/sessions",
    {
      config: { allow: "anyone" },
      schema: { summary: "Exchange a sign-in link's code for a token", body: z.object({ code: z.string() }) },
    },
    ({ body, ip }) => api.gate.attempt(ip, body.code, () => credentials.redeem(body.code)),
  );

  api.get(
    "/session",
    { config: { allow: "viewer" }, schema: { summary: "Who is signed in" } },
    ({ principal }): SessionView => ({
      actor: principal.actor,
      role: principal.role,
      version: VERSION,
    }),
  );

  api.delete("/session", { config: { allow: "viewer" }, schema: { summary: "Sign out" } }, async ({ headers }) => {
    await credentials.revoke(tokenIn(headers.authorization));
    return {};
  });

  api.post(
    "/sign-in-links",
    { schema: { summary: "Make a one-time sign-in link", body: optionalBody({ name: signer.optional() }) } },
    ({ body, principal, headers, protocol, host }) =>
      signInLink(nightdesk, headers.origin ?? `${protocol}://${host}`, body.name ?? principal.actor, principal.issuer),
  );
}
