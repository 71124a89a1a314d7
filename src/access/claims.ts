import { Refusal } from "../core/errors.ts";
import { actorName } from "./person.ts";
import type { Principal } from "./principal.ts";
import { RANKS } from "./roles.ts";
import type { SsoSettings } from "./settings.ts";

export type Claims = Readonly<Record<string, unknown>> & { readonly sub: string };

/** A name that holds dots, as Auth0's do, is tried whole before it is taken for a path. */
export function claimIn(claims: Claims, name: string): unknown {
  return (
    claims[name] ?? name.split(".").reduce<unknown>((within, key) => (within as Claims | undefined)?.[key], claims)
  );
}

/** Who the provider's claims make someone. Pure. Refuses anyone whom no role's groups take in. */
export function holderOf(claims: Claims, settings: SsoSettings, teamNames: readonly string[]): Principal {
  const { nameClaim, groupsClaim, roles } = settings;
  const { data: name } = actorName.safeParse(claimIn(claims, nameClaim));
  if (!name) {
    const mend = "An administrator should check sso.nameClaim and sso.scopes.";
    throw new Refusal("forbidden", `The identity provider gave no usable name in the claim "${nameClaim}". ${mend}`);
  }
  if ([nameClaim, groupsClaim].includes("email") && String(claims.email_verified) === "false")
    throw new Refusal("forbidden", `The identity provider has not verified the e-mail address of ${name}.`);

  const groups = [claimIn(claims, groupsClaim) ?? []].flat();
  const isIn = (listed: readonly string[]): boolean => listed.some((group) => groups.includes(group));
  const role = RANKS.findLast((rank) => isIn(roles[rank]));
  if (!role) {
    const why =
      groups.length > 0
        ? "None of their groups is listed under sso.roles."
        : `The identity provider sent no groups in the claim "${groupsClaim}".`;
    throw new Refusal("forbidden", `${name} has no role in Nightdesk. ${why}`);
  }
  const teams = teamNames.filter((team) => isIn(settings.teams[team] ?? [team]));
  return { actor: name, role, teams, person: { name, account: claims.sub } };
}
