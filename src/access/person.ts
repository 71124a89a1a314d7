import { z } from "zod";

/** The human behind a credential, as far as Nightdesk can know. */
export interface Person {
  readonly name: string;
  /** Their lasting id at the identity provider, which outlives a change of name. */
  readonly account?: string;
}

/** The audit log would take their deeds for Nightdesk's own, or for those of a token from the environment. */
const RESERVED_NAMES = ["nightdesk", "admin", "ingest"];

export const actorName = z
  .string()
  .trim()
  .min(1)
  .max(255)
  .regex(/^\P{C}*$/u, "must hold no control or invisible character")
  .refine((name) => !RESERVED_NAMES.includes(plain(name)), "that name is reserved");

export function plain(name: string): string {
  return name.normalize("NFKC").toLowerCase();
}

/** It errs towards one person: `ann` is taken for `Ann@example.com`, and that for `ann+night@example.com`. */
export function maybeSame(one: Person, other: Person): boolean {
  if (one.account !== undefined && one.account === other.account) return true;
  const [[user, domain], [otherUser, otherDomain]] = [partsOf(one), partsOf(other)];
  return user === otherUser && (!domain || !otherDomain || domain === otherDomain);
}

function partsOf({ name }: Person): string[] {
  return plain(name)
    .replace(/\+[^@]*@/, "@")
    .split("@");
}
