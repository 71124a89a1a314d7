import { Refusal } from "../core/errors.ts";

/** What people are, from least to most. Each may do all that the one before may. */
export const RANKS = ["viewer", "approver", "administrator"] as const;
export type Rank = (typeof RANKS)[number];

/** Programs have narrow roles, which include no other and which only an administrator's includes. */
export type Role = Rank | "ingest" | "agent";

const CONFINEMENTS: Readonly<Record<Exclude<Role, "administrator">, string>> = {
  ingest: "An ingest token can only send telemetry and alerts, and post changes.",
  agent: "An agent's token can only ask the guard and send telemetry.",
  viewer: "A viewer can only read.",
  approver: "An approver can read, decide, steer incidents, pause and freeze.",
};

const HOLDERS: Readonly<Record<Role, string>> = {
  ingest: "an ingest token",
  agent: "the agent's own token",
  viewer: "a viewer",
  approver: "an approver",
  administrator: "an administrator",
};

export function includes(held: Role, needed: Role): boolean {
  return held === needed || held === "administrator" || (held === "approver" && needed === "viewer");
}

/** Refuses a caller whose role does not include the one needed. */
export function demand({ role }: { readonly role: Role }, needed: Role, deed = "This"): void {
  if (role === "administrator" || includes(role, needed)) return;
  throw new Refusal("forbidden", `${deed} needs ${HOLDERS[needed]}. ${CONFINEMENTS[role]}`);
}
