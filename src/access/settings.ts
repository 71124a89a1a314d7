import { z } from "zod";
import { isLoopback } from "../core/hosts.ts";
import { endpointFields } from "../core/http.ts";
import { positiveDuration } from "../core/schemas.ts";
import { DAY } from "../core/time.ts";

const text = z.string().trim().min(1);

const groups = z
  .union([text.transform((group) => [group]), z.array(text)], { error: "expected a group's name, or a list of them" })
  .default([]);

/** Without TLS, whoever is on the way could read the code and the client's secret. */
export function isSafeForSignIn(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === "https:" || isLoopback(hostname);
}

export const publicUrlSchema = endpointFields.url
  .refine((url) => /^\w+:\/\/[^/@?#]+\/*$/.test(url), "give the address alone, such as https://nightdesk.example.com")
  .transform((url) => new URL(url).origin);

export const ssoSchema = z.strictObject({
  issuer: endpointFields.url.pipe(z.string().refine(isSafeForSignIn, "must be https://, except on loopback")),
  clientId: z.string({ error: "expected the client's id, in quotes if it is all digits" }).trim().min(1),
  clientSecret: text.optional().describe("Left out for a public client"),
  scopes: z.array(text).default(["email", "profile"]).describe("Asked for beside openid"),
  nameClaim: text.default("email").describe("What people are recorded as"),
  groupsClaim: text.default("groups").describe("A claim's name, or a path such as realm_access.roles"),
  roles: z
    .strictObject({ viewer: groups, approver: groups, administrator: groups })
    .refine((roles) => Object.values(roles).flat().length > 0, "nobody could sign in; list a group under a role")
    .describe("The groups that give each role. Nobody else is admitted"),
  teams: z.record(text, groups).default({}).describe("The groups of each team. Default: the group of the team's name"),
  sessionLength: positiveDuration.refine((ms) => ms <= 30 * DAY, "must be at most 30d").prefault("12h"),
});

export type SsoSettings = z.output<typeof ssoSchema>;
