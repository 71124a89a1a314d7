import { z } from "zod";
import { holderOf } from "../../access/claims.ts";
import type { Sso } from "../../access/sso.ts";
import { Refusal } from "../../core/errors.ts";
import { toInstant } from "../../core/time.ts";
import type { Nightdesk } from "../../nightdesk.ts";
import type { Api } from "../api.ts";
import type { SsoView } from "../views.ts";

const arrival = z.strictObject({
  query: z.string().max(16_000).describe("What the provider added to the return address"),
  verifier: z.string().min(1).max(128).describe("From POST /sso/begin"),
});

export function ssoRoutes(api: Api, { config, credentials, clock }: Nightdesk): void {
  const { sso: settings, publicUrl } = config;
  const open = { allow: "anyone" } as const;

  api.get(
    "/sso",
    { config: open, schema: { summary: "Whether single sign-on is offered, and at which address" } },
    (): SsoView => ({ url: settings && publicUrl }),
  );

  let loading: Promise<Sso> | undefined;
  async function configured(): Promise<{ sso: Sso; settings: NonNullable<typeof settings> }> {
    if (!settings || !publicUrl) throw new Refusal("not-found", "Single sign-on is not configured.");
    loading ??= import("../../access/sso.ts").then(({ Sso }) => new Sso(settings, publicUrl));
    return { sso: await loading, settings };
  }

  api.post("/sso/begin", { config: open, schema: { summary: "Begin a sign-in at the identity provider" } }, async () =>
    (await configured()).sso.begin(),
  );

  api.post(
    "/sso/finish",
    { config: open, schema: { summary: "Exchange the identity provider's code for a token", body: arrival } },
    async ({ body, ip }) => {
      const { sso, settings } = await configured();
      const teams = config.notifications?.teams.map(({ name }) => name) ?? [];
      const claims = await api.gate.attempt(ip, body.query, () => sso.finish(body.query, body.verifier));
      const holder = holderOf(claims, settings, teams);
      return credentials.sessions.admit({ ...holder, expiresAt: toInstant(clock() + settings.sessionLength) });
    },
  );
}
