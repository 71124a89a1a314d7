import { setTimeout as delay } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { Refusal } from "../core/errors.ts";
import type { Clock } from "../core/time.ts";
import type { Journal, Stamp } from "../state/journal.ts";
import { FIXED_NAMES, type FixedTokens } from "./fixed-tokens.ts";
import type { Grant, Principal } from "./principal.ts";
import { hashOf, newSecret } from "./secrets.ts";
import { Sessions } from "./sessions.ts";
import { deleteToken, findToken, type NamedToken, storeToken } from "./tokens.ts";

/** How long a replica trusts a named token that it has read. A revocation waits this out before it is acknowledged. */
const LEASE_MS = 250;

/** Says whose a bearer token is. */
export class Credentials {
  readonly sessions: Sessions;
  readonly #journal: Journal;
  readonly #fixed = new Map<string, Principal>();
  /** Spares the guard a query for each call. */
  readonly #leased = new LRUCache<string, Principal>({ max: 10_000, ttl: LEASE_MS, ttlResolution: 0 });

  constructor(journal: Journal, tokens: FixedTokens, clock: Clock) {
    if (tokens.ingest && tokens.ingest === tokens.administrator) {
      throw new Refusal(
        "invalid",
        "NIGHTDESK_INGEST_TOKEN equals NIGHTDESK_TOKEN, so any sender could approve. Change one.",
      );
    }
    this.sessions = new Sessions(journal, clock);
    this.#journal = journal;
    const admin = { actor: "admin", role: "administrator", issuer: FIXED_NAMES.administrator } as const;
    if (tokens.administrator) this.#fixed.set(hashOf(tokens.administrator), admin);
    if (tokens.ingest) this.#fixed.set(hashOf(tokens.ingest), { actor: "ingest", role: "ingest" });
  }

  async identify(token: string): Promise<Principal> {
    const hash = hashOf(token);
    const principal = this.#fixed.get(hash) ?? this.#leased.get(hash) ?? (await this.#read(hash));
    if (!principal) throw new Refusal("unauthenticated", "The token is wrong, has expired or was revoked.");
    return principal;
  }

  /** By the database as it is now, for a reply that began earlier. */
  async isStillGood(token: string): Promise<boolean> {
    const hash = hashOf(token);
    return this.#fixed.has(hash) || (await this.#read(hash)) !== undefined;
  }

  async createToken(name: string, grant: Grant, stamp: Stamp): Promise<NamedToken & { secret: string }> {
    const secret = newSecret();
    return { ...(await this.#journal.transact((db) => storeToken(db, hashOf(secret), name, grant, stamp))), secret };
  }

  async revokeToken(name: string, stamp: Stamp): Promise<NamedToken> {
    const token = await this.#journal.transact(async (db) => {
      await db.deleteFrom("credentials").where("issuer", "=", name).execute();
      return deleteToken(db, name, stamp);
    });
    this.#leased.clear();
    await delay(LEASE_MS);
    return token;
  }

  async #read(hash: string): Promise<Principal | undefined> {
    const start = performance.now();
    const token = await findToken(this.#journal.db, hash);
    if (!token) return this.sessions.find(hash);
    const { name, role, agent, person, teams } = token;
    const principal = { actor: name, issuer: name, role, agent, person, teams };
    this.#leased.set(hash, principal, { start });
    return principal;
  }
}
