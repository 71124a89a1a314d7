import { createHash, randomBytes } from "node:crypto";
import { Refusal } from "../core/errors.ts";
import { type Clock, DAY, type Instant, toInstant } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Tables } from "../state/tables.ts";

/** Who a request comes from. An ingest token can send telemetry and post changes, and nothing else. */
export interface Principal {
  readonly actor: string;
  readonly role: "administrator" | "ingest";
}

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
  return createHash("sha256").update(secret).digest("hex");
}

/** Only hashes are stored, so nothing in the data folder lets its reader sign in. */
export class Credentials {
  readonly #db: StateDatabase;
  readonly #clock: Clock;
  readonly #fixed = new Map<string, Principal>();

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
    const fixed = this.#fixed.get(hash);
    if (fixed) return fixed;
    const session = await this.#db
      .selectFrom("credentials")
      .select("actor")
      .where((where) => where.and({ hash, kind: "session" }))
      .where("expires_at", ">", toInstant(this.#clock()))
      .executeTakeFirst();
    if (!session) throw new Refusal("unauthenticated", "The token is wrong or has expired.");
    return { actor: session.actor, role: "administrator" };
  }

  /** A code that signs one person in, once. */
  issueLink(actor: string): Promise<Issued> {
    return this.#issue("link", actor);
  }

  async redeem(code: string): Promise<{ token: string; actor: string }> {
    const link = await this.#db
      .deleteFrom("credentials")
      .where((where) => where.and({ hash: hashOf(code), kind: "link" }))
      .where("expires_at", ">", toInstant(this.#clock()))
      .returning("actor")
      .executeTakeFirst();
    if (!link) {
      const mend = "Get a new one from the console's menu or `nightdesk link`, or restart the server.";
      throw new Refusal("unauthenticated", `This sign-in link was already used or has expired. ${mend}`);
    }
    return { token: (await this.#issue("session", link.actor)).secret, actor: link.actor };
  }

  async revoke(token: string): Promise<void> {
    await this.#db.deleteFrom("credentials").where("hash", "=", hashOf(token)).execute();
  }

  async #issue(kind: Tables["credentials"]["kind"], actor: string): Promise<Issued> {
    const now = this.#clock();
    const issued = {
      secret: `nd_${randomBytes(24).toString("base64url")}`,
      expiresAt: toInstant(now + LIFETIMES[kind]),
    };
    await this.#db.deleteFrom("credentials").where("expires_at", "<=", toInstant(now)).execute();
    const row = { hash: hashOf(issued.secret), kind, actor, expires_at: issued.expiresAt };
    await this.#db.insertInto("credentials").values(row).execute();
    return issued;
  }
}
