import { setImmediate } from "node:timers/promises";
import type { StateDatabase } from "../../state/database.ts";
import type { LedgerEntry, UsageEntry } from "../ledger/entry.ts";
import { ledger } from "../ledger/ledger.ts";
import { Fleet } from "./fleet.ts";

export interface ConductWatchOptions {
  readonly db: StateDatabase;
  readonly bucketMs: number;
  /** Read all that the ledger holds at the start, as replay does, and not only each agent's latest. */
  readonly whole?: boolean;
}

type Item = LedgerEntry | UsageEntry;

/** What a restart reads back, of calls and of model calls. Each agent gets its share, however busy the others are. */
const REBUILT = { inAll: 100_000, least: 2000, most: 20_000 };
const PAGE = 500;

/** Keeps a `Fleet` up with the ledger. It stores nothing, so a restart rebuilds it from there. */
export class ConductWatch {
  readonly fleet: Fleet;
  readonly #options: ConductWatchOptions;
  #positions: { calls: number; usage: number } | undefined;
  /** What the ledger held at the start and the clock has not reached, newest first. */
  #backlog: Item[] = [];
  #pass: Promise<unknown> = Promise.resolve();

  constructor(options: ConductWatchOptions) {
    this.#options = options;
    this.fleet = new Fleet(options.bucketMs);
  }

  advance(now: number): Promise<void> {
    const pass = this.#pass.then(() => this.#advance(now));
    this.#pass = pass.catch(() => undefined);
    return pass;
  }

  async #advance(now: number): Promise<void> {
    const { db } = this.#options;
    this.#positions ??= await this.#begin();
    const positions = this.#positions;
    const firstDue = this.#backlog.findLastIndex(({ time }) => time > now) + 1;
    await this.#add(this.#backlog.splice(firstDue).reverse());
    for (let full = true; full; ) {
      const calls = await ledger.entriesAfter(db, positions.calls, PAGE);
      const usage = await ledger.usageAfter(db, positions.usage, PAGE);
      positions.calls = calls.at(-1)?.position ?? positions.calls;
      positions.usage = usage.at(-1)?.position ?? positions.usage;
      // A sender whose clock runs ahead must not keep a signal firing, or hide the calls that follow.
      const items = [...calls, ...usage].map((item) => ({
        ...item,
        time: Math.min(item.time, now + this.#options.bucketMs),
      }));
      await this.#add(items.sort((a, b) => a.time - b.time));
      full = calls.length === PAGE || usage.length === PAGE;
    }
    this.fleet.advance(now);
  }

  async #add(items: readonly Item[]): Promise<void> {
    for (const [index, item] of items.entries()) {
      if ("tool" in item) this.fleet.addCall(item);
      else this.fleet.addUsage(item);
      // The guard answers on this thread.
      if (index % 100 === 99) await setImmediate();
    }
  }

  async #begin(): Promise<{ calls: number; usage: number }> {
    const [calls, usage] = [await this.#latest("ledger"), await this.#latest("model_calls")];
    this.#backlog = [...calls.items, ...usage.items].sort((a, b) => b.time - a.time);
    return { calls: calls.position, usage: usage.position };
  }

  async #latest(table: "ledger" | "model_calls"): Promise<{ position: number; items: Item[] }> {
    const { db, whole } = this.#options;
    const agents = await db
      .selectFrom(table)
      .select(({ fn }) => ["agent" as const, fn.max("position").as("last")])
      .groupBy("agent")
      .execute();
    const position = agents.reduce((highest, { last }) => Math.max(highest, Number(last)), 0);
    const each = Math.min(REBUILT.most, Math.max(REBUILT.least, Math.floor(REBUILT.inAll / agents.length)));
    const items: Item[] = [];
    for (const { agent } of agents) {
      const query = db.selectFrom(table).select("data").where("agent", "=", agent).where("position", "<=", position);
      const ordered = query.orderBy("time", "desc").orderBy("position", "desc");
      for (const { data } of await (whole ? ordered : ordered.limit(each)).execute()) items.push(JSON.parse(data));
    }
    return { position, items };
  }
}
