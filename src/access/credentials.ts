import { hash, randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { Refusal } from "../core/errors.ts";
import { type Clock, DAY, type Instant, SECOND, toInstant } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Journal, Stamp } from "../state/journal.ts";
import type { Tables } from "../state/tables.ts";
import { deleteToken, findToken, type Grant, type NamedToken, storeToken } from "./tokens.ts";

/** Who a request comes from. */
export type Principal = Grant & {
  readonly actor: string;
  /** The named token that it is, or that its sign-in link came from. Revoking that ends it. */
  readonly issuer?: string;
};

/** Tokens that the operator set in the environment. */
export interface FixedTokens {
  readonly administrator?: string;
  readonly ingest?: string;
}

export interface Issued {
  readonly secret: string;
  readonly expiresAt: Instant;
}

const LIFETIMES = { link: DAY, session: 30 * DAY };

function hashOf(secret: string): string {
  return hash("sha256", secret);
}

function newSecret(): string {
  return `nd_${randomBytes(24).toString("base64url")}`;
}

/** Only hashes are stored, so nothing in the data folder lets its reader sign in. */
export class Credentials {
  readonly #db: StateDatabase;
  readonly #clock: Clock;
  readonly #fixed = new Map<string, Principal>();
  /** Spares the guard a query for each call. */
  readonly #named = new LRUCache<string, Principal>({ max: 10_000, ttl: SECOND });

  constructor(db: StateDatabase, tokens: FixedTokens, clock: Clock) {
    if (tokens.ingest && tokens.ingest === tokens.administrator) {
      throw new Refusal(
        "invalid",
        "NIGHTDESK_INGEST_TOKEN equals NIGHTDESK_TOKEN, so any sender could approve. Change one.",
      );
    }
    this.#db = db;
    this.#clock = clock;
    if (tokens.administrator) this.#fixed.set(hashOf(tokens.administrator), { actor: "admin", role: "administrator" });
    if (tokens.ingest) this.#fixed.set(hashOf(tokens.ingest), { actor: "ingest", role: "ingest" });
  }

  async identify(token: string): Promise<Principal> {
    const hash = hashOf(token);
    const known = this.#fixed.get(hash) ?? this.#named.get(hash);
    if (known) return known;
    const named = await findToken(this.#db, hash);
    if (named) {
      const principal = { ...named, actor: named.name, issuer: named.name };
      this.#named.set(hash, principal);
      return principal;
    }
    const session = await this.#db
      .selectFrom("credentials")
      .select(["actor", "issuer"])
      .where((where) => where.and({ hash, kind: "session" }))
      .where("expires_at", ">", toInstant(this.#clock()))
      .executeTakeFirst();
    if (!session) throw new Refusal("unauthenticated", "The token is wrong or has expired.");
    return { actor: session.actor, issuer: session.issuer ?? undefined, role: "administrator" };
  }

  async createToken(
    journal: Journal,
    name: string,
    grant: Grant,
    stamp: Stamp,
  ): Promise<NamedToken & { secret: string }> {
    const secret = newSecret();
    return { ...(await journal.transact((db) => storeToken(db, hashOf(secret), name, grant, stamp))), secret };
  }

  async revokeToken(journal: Journal, name: string, stamp: Stamp): Promise<NamedToken> {
    const token = await journal.transact(async (db) => {
      await db.deleteFrom("credentials").where("issuer", "=", name).execute();
      return deleteToken(db, name, stamp);
    });
    this.#named.clear();
    return token;
  }

  /** A code that signs one person in, once. */
  issueLink(actor: string, issuer?: string): Promise<Issued> {
    return this.#issue("link", { actor, issuer: issuer ?? null });
  }

  async redeem(code: string): Promise<{ token: string; actor: string }> {
    const link = await this.#db
      .deleteFrom("credentials")
      .where((where) => where.and({ hash: hashOf(code), kind: "link" }))
      .where("expires_at", ">", toInstant(this.#clock()))
      .returning(["actor", "issuer"])
      .executeTakeFirst();
    if (!link) {
      const mend = "Get a new one from the console's menu or `nightdesk link`, or restart the server.";
      throw new Refusal("unauthenticated", `This sign-in link was already used or has expired. ${mend}`);
    }
    return { token: (await this.#issue("session", link)).secret, actor: link.actor };
  }

  async revoke(token: string): Promise<void> {
    await this.#db.deleteFrom("credentials").where("hash", "=", hashOf(token)).execute();
  }

  async #issue(
    kind: Tables["credentials"]["kind"],
    holder: Pick<Tables["credentials"], "actor" | "issuer">,
  ): Promise<Issued> {
    const now = this.#clock();
    const issued = {
      secret: newSecret(),
      expiresAt: toInstant(now + LIFETIMES[kind]),
    };
    await this.#db.deleteFrom("credentials").where("expires_at", "<=", toInstant(now)).execute();
    const row = { hash: hashOf(issued.secret), kind, ...holder, expires_at: issued.expiresAt };
    await this.#db.insertInto("credentials").values(row).execute();
    return issued;
  }
}
