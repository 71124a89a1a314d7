import { hash } from "node:crypto";
import * as oidc from "openid-client";
import type { Check } from "../connections/connection.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { type Claims, claimIn } from "./claims.ts";
import type { SsoSettings } from "./settings.ts";

/** The console's page that the provider sends people back to. */
const RETURN_PATH = "/sso/callback";
const TIMEOUT_SECONDS = 10;

/** The browser keeps the verifier while it is away, so any replica can finish a sign-in and no cookie is needed. */
export interface SsoDeparture {
  readonly url: string;
  readonly verifier: string;
}

/** OpenID Connect's code flow, with PKCE, state and nonce. */
export class Sso {
  readonly #settings: SsoSettings;
  readonly #returnUrl: string;
  #discovered: Promise<oidc.Configuration> | undefined;

  constructor(settings: SsoSettings, publicUrl: string) {
    this.#settings = settings;
    this.#returnUrl = new URL(RETURN_PATH, publicUrl).href;
  }

  async begin(): Promise<SsoDeparture> {
    const verifier = oidc.randomPKCECodeVerifier();
    const url = oidc.buildAuthorizationUrl(await this.#provider(), {
      redirect_uri: this.#returnUrl,
      scope: [...new Set(["openid", ...this.#settings.scopes])].join(" "),
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
      state: derived("state", verifier),
      nonce: derived("nonce", verifier),
    });
    return { url: url.href, verifier };
  }

  /** `query` is what the provider added to the return address. */
  async finish(query: string, verifier: string): Promise<Claims> {
    const provider = await this.#provider();
    try {
      const tokens = await oidc.authorizationCodeGrant(
        provider,
        Object.assign(new URL(this.#returnUrl), { search: query }),
        {
          pkceCodeVerifier: verifier,
          expectedState: derived("state", verifier),
          expectedNonce: derived("nonce", verifier),
        },
      );
      const claims = tokens.claims() as Claims;
      const isWhole = [this.#settings.nameClaim, this.#settings.groupsClaim].every((name) => claimIn(claims, name));
      if (isWhole || !provider.serverMetadata().userinfo_endpoint) return claims;
      return { ...(await oidc.fetchUserInfo(provider, tokens.access_token, claims.sub)), ...claims };
    } catch (error) {
      throw new Refusal("unauthenticated", `The sign-in failed: ${reasonOf(error)}`);
    }
  }

  /** Offers a code that the provider never gave. It judges the client before the code, so its refusal tells which failed. */
  async check(): Promise<Check[]> {
    const made = {
      code: "nightdesk-doctor",
      code_verifier: oidc.randomPKCECodeVerifier(),
      redirect_uri: this.#returnUrl,
    };
    const refusal = await oidc
      .genericGrantRequest(await this.#provider(), "authorization_code", made)
      .then(() => "", reasonOf);
    const untried = `Only a sign-in can try the roles, and the return address ${this.#returnUrl}.`;
    if (/\b(invalid|unauthorized)_client\b/.test(refusal))
      return [{ outcome: "failed", text: `Check sso.clientId and sso.clientSecret: ${refusal}` }];
    if (/\binvalid_grant\b/.test(refusal))
      return [{ outcome: "ok", text: `The provider answers, and has no objection to the client. ${untried}` }];
    return [{ outcome: "warning", text: `The provider was found, but the client could not be tried: ${refusal}` }];
  }

  /** Asked at the first sign-in, so that a provider that is down never keeps Nightdesk from starting. */
  #provider(): Promise<oidc.Configuration> {
    const { issuer, clientId, clientSecret } = this.#settings;
    const url = new URL(issuer);
    const execute = [
      oidc.enableNonRepudiationChecks,
      ...(url.protocol === "http:" ? [oidc.allowInsecureRequests] : []),
    ];
    this.#discovered ??= oidc
      .discovery(url, clientId, clientSecret, undefined, { execute, timeout: TIMEOUT_SECONDS })
      .catch((error) => {
        this.#discovered = undefined;
        throw new Refusal("busy", `Cannot use the identity provider at ${issuer}: ${reasonOf(error)}`);
      });
    return this.#discovered;
  }
}

/** Bound to the verifier, which they do not give away. */
function derived(purpose: string, verifier: string): string {
  return hash("sha256", `${purpose} ${verifier}`, "base64url");
}

function reasonOf(error: unknown): string {
  const said = error instanceof oidc.WWWAuthenticateChallengeError ? error.cause[0]?.parameters : error;
  const { error: code, error_description: words } = (said ?? {}) as { error?: string; error_description?: string };
  return code ? `the provider answered ${code}${words ? ` (${words})` : ""}.` : messageOf(error);
}
