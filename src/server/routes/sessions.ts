import { z } from "zod";
import { VERSION } from "../../core/version.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import { type Api, optionalBody, personName } from "../api.ts";
import { tokenIn } from "../auth.ts";
import type { SessionView, SignInLink } from "../views.ts";

/** The code is in the fragment, which reaches no server's log and is not spent by a chat's link preview. */
export async function signInLink({ credentials }: Nightdesk, origin: string, actor: string): Promise<SignInLink> {
  const { secret, expiresAt } = await credentials.issueLink(actor);
  return { url: `${origin}/#code=${secret}`, expiresAt };
}

export function sessionRoutes(api: Api, nightdesk: Nightdesk): void {
  const { credentials } = nightdesk;

  api.post(
    "/sessions",
    {
      config: { allow: "anyone" },
      schema: { summary: "Exchange a sign-in link's code for a token", body: z.object({ code: z.string() }) },
    },
    ({ body }) => credentials.redeem(body.code),
  );

  api.get(
    "/session",
    { config: { allow: "viewer" }, schema: { summary: "Who is signed in" } },
    ({ principal }): SessionView => ({
      actor: principal.actor,
      version: VERSION,
    }),
  );

  api.delete("/session", { schema: { summary: "Sign out" } }, async ({ headers }) => {
    await credentials.revoke(tokenIn(headers.authorization));
    return {};
  });

  api.post(
    "/sign-in-links",
    { schema: { summary: "Make a one-time sign-in link", body: optionalBody({ name: personName.optional() }) } },
    ({ body, principal, headers, protocol, host }) =>
      signInLink(nightdesk, headers.origin ?? `${protocol}://${host}`, body.name ?? principal.actor),
  );
}
