import { scryptSync } from "node:crypto";
import { NIGHTDESK } from "../core/actor.ts";
import { type Clock, toInstant } from "../core/time.ts";
import { cursorOf, setCursor } from "../state/cursors.ts";
import type { Journal } from "../state/journal.ts";
import { recordAccess } from "./events.ts";

/** Tokens that the operator set in the environment. */
export interface FixedTokens {
  readonly administrator?: string;
  readonly ingest?: string;
}

/** Each as an issuer of sessions. No named token can be called so. */
export const FIXED_NAMES = { administrator: "$NIGHTDESK_TOKEN", ingest: "$NIGHTDESK_INGEST_TOKEN" } as const;

const UNSET = 0;

/** A person may have chosen the token, so this is salted, slower than a plain hash, and kept out of the audit log. */
function fingerprintOf(token: string | undefined, salt: string): number {
  return token ? scryptSync(token, salt, 4, { cost: 2048 }).readUInt32BE() + 1 : UNSET;
}

/** Changing one of them is how it is revoked, so that goes on record and ends its sessions. The log must have begun. */
export function revokeReplacedTokens(journal: Journal, tokens: FixedTokens, clock: Clock): Promise<void> {
  return journal.transact(async (db) => {
    const first = await db.selectFrom("events").select("hash").orderBy("position").limit(1).executeTakeFirstOrThrow();
    for (const role of ["administrator", "ingest"] as const) {
      const name = FIXED_NAMES[role];
      const [before, now] = [await cursorOf(db, name), fingerprintOf(tokens[role], first.hash)];
      if (before === now) continue;
      await setCursor(db, name, now);
      if (before === UNSET) continue;
      await db.deleteFrom("credentials").where("issuer", "=", name).execute();
      await recordAccess(db, { type: "token.replaced", name }, { at: toInstant(clock()), actor: NIGHTDESK });
    }
  });
}
