import { NIGHTDESK } from "../core/actor.ts";
import { Refusal } from "../core/errors.ts";
import { type Clock, DAY, type Instant, toInstant, toMs } from "../core/time.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Journal, Stamp } from "../state/journal.ts";
import type { Tables } from "../state/tables.ts";
import { recordAccess, type SignInMethod } from "./events.ts";
import { plain } from "./person.ts";
import type { Principal } from "./principal.ts";
import { hashOf, newSecret } from "./secrets.ts";

type Kind = Tables["credentials"]["kind"];

export interface Issued {
  readonly secret: string;
  readonly expiresAt: Instant;
}

export interface SignedIn {
  readonly token: string;
  readonly actor: string;
}

/** A session, or a sign-in link that has not been used. */
export type SessionEntry = Principal & { readonly kind: Kind; readonly expiresAt: Instant };

const LIFETIMES: Readonly<Record<Kind, number>> = { link: DAY, session: 30 * DAY };

/** People's sessions, and the one-time links that begin them. */
export class Sessions {
  readonly #journal: Journal;
  readonly #clock: Clock;

  constructor(journal: Journal, clock: Clock) {
    this.#journal = journal;
    this.#clock = clock;
  }

  async find(hash: string): Promise<Principal | undefined> {
    const [session] = await this.#live(this.#journal.db, hash);
    if (!session) return undefined;
    const { kind, ...holder } = session;
    return kind === "session" ? holder : undefined;
  }

  list(): Promise<SessionEntry[]> {
    return this.#live(this.#journal.db);
  }

  /** A code that signs its holder in, once. The server's own, which it makes at each start, is no news until used. */
  issueLink(holder: Principal, actor: string): Promise<Issued> {
    return this.#journal.transact(async (db) => {
      if (actor !== NIGHTDESK) await recordAccess(db, { type: "link.issued", holder }, this.#stamp(actor));
      return this.#store(db, "link", holder);
    });
  }

  async redeem(code: string): Promise<SignedIn> {
    const hash = hashOf(code);
    const take = async (db: StateDatabase): Promise<SignedIn | undefined> => {
      const link = await this.#delete(db, hash, "link");
      return link && this.#start(db, link, "link");
    };
    // Anyone may send a code, so a wrong one does not get to hold up writers.
    const isKnown = (await this.#live(this.#journal.db, hash)).length > 0;
    const session = isKnown && (await this.#journal.transact(take));
    if (session) return session;
    const mend = "Get a new one from the console's menu or `nightdesk link`, or restart the server.";
    throw new Refusal("unauthenticated", `This sign-in link was already used or has expired. ${mend}`);
  }

  /** For someone whom the identity provider has vouched for. */
  admit(holder: Principal): Promise<SignedIn> {
    return this.#journal.transact((db) => this.#start(db, holder, "sso"));
  }

  end(token: string): Promise<void> {
    return this.#journal.transact(async (db) => {
      const session = await this.#delete(db, hashOf(token), "session");
      if (session) await recordAccess(db, { type: "session.ended" }, this.#stamp(session.actor));
    });
  }

  /** Ends every session and unused link in a name, and says how many there were. */
  revoke(name: string, actor: string): Promise<number> {
    return this.#journal.transact(async (db) => {
      const theirs = (await this.#live(db)).filter((one) => plain(one.actor) === plain(name));
      if (theirs.length === 0) throw new Refusal("not-found", `Nobody is signed in as ${name}.`);
      const spellings = [...new Set(theirs.map((one) => one.actor))];
      await db.deleteFrom("credentials").where("actor", "in", spellings).execute();
      await recordAccess(db, { type: "session.revoked", name, count: theirs.length }, this.#stamp(actor));
      return theirs.length;
    });
  }

  async #start(db: StateDatabase, holder: Principal, method: SignInMethod): Promise<SignedIn> {
    const { secret } = await this.#store(db, "session", holder);
    await recordAccess(db, { type: "session.started", holder, method }, this.#stamp(holder.actor));
    return { token: secret, actor: holder.actor };
  }

  async #store(db: StateDatabase, kind: Kind, holder: Principal): Promise<Issued> {
    const [now, secret, { actor, issuer = null }] = [this.#clock(), newSecret(), holder];
    const expiresAt = toInstant(Math.min(now + LIFETIMES[kind], holder.expiresAt ? toMs(holder.expiresAt) : Infinity));
    await db.deleteFrom("credentials").where("expires_at", "<=", toInstant(now)).execute();
    const row = { hash: hashOf(secret), kind, actor, issuer, expires_at: expiresAt, data: JSON.stringify(holder) };
    await db.insertInto("credentials").values(row).execute();
    return { secret, expiresAt };
  }

  async #delete(db: StateDatabase, hash: string, kind: Kind): Promise<Principal | undefined> {
    const query = db.deleteFrom("credentials").where((where) => where.and({ hash, kind }));
    const row = await query.returning("data").executeTakeFirst();
    return row && JSON.parse(row.data);
  }

  async #live(db: StateDatabase, hash?: string): Promise<SessionEntry[]> {
    let query = db.selectFrom("credentials").selectAll().where("expires_at", ">", toInstant(this.#clock()));
    if (hash) query = query.where("hash", "=", hash);
    const rows = await query.orderBy("actor").orderBy("expires_at").execute();
    return rows.map(({ data, kind, expires_at }) => ({ ...JSON.parse(data), kind, expiresAt: expires_at }));
  }

  #stamp(actor: string): Stamp {
    return { at: toInstant(this.#clock()), actor };
  }
}
