import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";
import { onTestFinished } from "vitest";
import { apiAt } from "./api.ts";
import { listen } from "./loopback.ts";

/** With characters that a form must escape. */
export const CLIENT_SECRET = "client secret:+/%&=";

const LOGIN_PAGE = `<!doctype html><link rel="icon" href="data:,"><title>Provider</title>
<form><input name="account" aria-label="Account"><button>Log in</button></form>`;

/** A real OpenID provider on loopback. `accounts` holds each one's claims, which it gives through UserInfo. */
export async function startIdentityProvider(publicUrl: string, accounts: Record<string, object>) {
  const server = await listen((request, response) => {
    if (!idp.isUp) return response.writeHead(503).end();
    return request.url.startsWith("/interaction/") ? logIn(request, response) : handle(request, response);
  });
  onTestFinished(server.close);
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const provider = new Provider(server.url, {
    clients: [{ client_id: "nightdesk", client_secret: CLIENT_SECRET, redirect_uris: [`${publicUrl}/sso/callback`] }],
    jwks: { keys: [key] },
    cookies: { keys: ["test-cookie-key"] },
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    // Its own pages would load fonts from the internet.
    features: { devInteractions: { enabled: false } },
    renderError: (context, out) => void Object.assign(context, { body: out }),
  });
  const handle = provider.callback();

  async function logIn(request, response) {
    const accountId = new URL(request.url, server.url).searchParams.get("account");
    if (!accountId) return response.writeHead(200, { "content-type": "text/html" }).end(LOGIN_PAGE);
    if (!accounts[accountId]) return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId, clientId: "nightdesk" });
    grant.addOIDCScope("openid email profile");
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  }

  const idp = {
    isUp: true,
    settings: { issuer: server.url, clientId: "nightdesk", clientSecret: CLIENT_SECRET },
    /** Does what a browser would at the provider, and gives the query that it is sent back with. */
    async visit(start: string, account: string) {
      const cookies = new Map<string, string>();
      let url = new URL(start);
      while (url.origin === server.url) {
        if (url.pathname.startsWith("/interaction/")) url.search = `account=${account}`;
        const reply = await fetch(url, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
        for (const cookie of reply.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
        if (!reply.headers.has("location")) throw new Error(await reply.text());
        url = new URL(reply.headers.get("location"), url);
      }
      return url.search;
    },
    async signIn(nightdeskUrl: string, account: string) {
      const anyone = apiAt(nightdeskUrl, null);
      const { url, verifier } = await anyone.post("/sso/begin");
      const { token } = await anyone.post("/sso/finish", { query: await idp.visit(url, account), verifier });
      return apiAt(nightdeskUrl, token);
    },
  };
  return idp;
}
