import Big from "big.js";
import type { StateDatabase } from "../../state/database.ts";
import type { Charge, Spent } from "../budgets.ts";

interface Account {
  /** The moment that it was read for. */
  readonly asOf: number;
  /** Where its new charges go: never before the last, so that the running totals stay in order. */
  readonly time: number;
  readonly windowMs: number;
  /** The running total when the window began, when the account was read, and now. */
  readonly atStart: Big;
  readonly before: Big;
  after: Big;
}

/**
 * The stored use of budgets, for one transaction. The guard's book is its own, so that telemetry, which anyone on the
 * host may send, cannot use up an agent's budget.
 */
export class Accounts {
  readonly #db: StateDatabase;
  readonly #book: string;
  readonly #open = new Map<string, Account>();

  constructor(db: StateDatabase, book: "guarded" | "observed" | "anonymous") {
    this.#db = db;
    this.#book = book;
  }

  async spent(charges: readonly Charge[], now: number): Promise<Spent> {
    const spent = new Map<string, Big>();
    for (const charge of charges) {
      const { after, atStart } = await this.#account(charge, now);
      spent.set(charge.account, after.minus(atStart));
    }
    return spent;
  }

  async charge(charges: readonly Charge[], now: number): Promise<void> {
    for (const charge of charges) {
      const account = await this.#account(charge, now);
      account.after = account.after.plus(charge.amount);
    }
  }

  async save(): Promise<void> {
    for (const [name, account] of this.#open) await this.#write(name, account);
    this.#open.clear();
  }

  async #account({ account: name, budget }: Charge, now: number): Promise<Account> {
    const open = this.#open.get(name);
    if (open?.asOf === now) return open;
    if (open) await this.#write(name, open);
    const rows = this.#db
      .selectFrom("budget_charges")
      .select(["time", "before", "after"])
      .where("account", "=", this.#book + name)
      .limit(1);
    const last = await rows.orderBy("time", "desc").executeTakeFirst();
    const inWindow = rows.where("time", ">", now - budget.window).orderBy("time");
    const first = last && (await inWindow.executeTakeFirst());
    const before = Big(last?.after ?? 0);
    const time = Math.max(now, last?.time ?? now);
    const atStart = Big(first?.before ?? before);
    const account = { asOf: now, time, windowMs: budget.window, atStart, before, after: before };
    this.#open.set(name, account);
    return account;
  }

  async #write(name: string, { time, windowMs, before, after }: Account): Promise<void> {
    if (after.eq(before)) return;
    const totals = { before: before.toFixed(), after: after.toFixed() };
    await this.#db
      .insertInto("budget_charges")
      .values({ account: this.#book + name, time, expires: time + windowMs, ...totals })
      .onConflict((conflict) => conflict.columns(["account", "time"]).doUpdateSet({ after: totals.after }))
      .execute();
  }
}

export async function dropExpiredCharges(db: StateDatabase, before: number): Promise<void> {
  await db.deleteFrom("budget_charges").where("expires", "<", before).execute();
}
