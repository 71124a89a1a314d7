import type { Database } from "./database.ts";

const MAX_RECENT = 100_000;

/** Recognises what was stored before. A repeat has the same event time, which narrows the search to a few rows. */
export class Receipts {
  readonly #database: Database;
  readonly #recent = new Set<string>();
  /** Every receipt later than this is among the recent ones. */
  #forgottenThrough: number;
  #latest: number;

  private constructor(database: Database, latest: number) {
    this.#database = database;
    this.#forgottenThrough = latest;
    this.#latest = latest;
  }

  static async load(database: Database): Promise<Receipts> {
    return new Receipts(database, await database.number("SELECT max(time) FROM receipts"));
  }

  /** Bounds the memory held. To be called between commits. */
  async trim(): Promise<void> {
    if (this.#recent.size < MAX_RECENT) return;
    await this.#database.settle();
    this.#recent.clear();
    this.#forgottenThrough = this.#latest;
  }

  /** True the first time only. The receipt is part of the current commit. */
  async claim(key: string, time: number): Promise<boolean> {
    if (this.#recent.has(key)) return false;
    const sql = "SELECT 1 FROM receipts WHERE time = $time AND key = $key";
    if (time <= this.#forgottenThrough && (await this.#database.number(sql, { time, key }))) return false;
    this.#recent.add(key);
    this.#latest = Math.max(this.#latest, time);
    this.#database.append("receipts", [time, key]);
    return true;
  }
}
