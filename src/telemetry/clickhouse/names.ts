import { hash, randomInt } from "node:crypto";
import { Refusal } from "../../core/errors.ts";
import { floorTo, MINUTE } from "../../core/time.ts";
import { Catalog } from "../engine/catalog.ts";
import type { Numbering } from "../engine/dictionary.ts";
import type { Client } from "./client.ts";
import { Rows } from "./rows.ts";
import { NAME_RENEWAL } from "./schema.ts";

const SLOT_MS = 10 * MINUTE;
const ERASURE = "erasure";

/** Both from one reading of the table, so that the counts are of the entries that came with them. */
const ENTRIES_AND_COUNTS = `
  SELECT kind, id, any(value), slot, count() FROM dictionary WHERE slot IN {slots:Array(Int64)}
  GROUP BY GROUPING SETS ((kind, id), (slot))`;

type EntryOrCount = [kind: string, id: number, text: string, slot: number, count: number];

/**
 * One replica's copy of the catalog, good for a day. A name's number is its hash, so replicas agree without asking
 * each other. Each writes the names that it uses before the rows that use them, and reads what the others wrote.
 */
export class Names implements Numbering {
  readonly catalog: Catalog;
  readonly #client: Client;
  readonly #madeAt: number;
  readonly #keptFrom: number;
  readonly #written = new Set<number>();
  readonly #unwritten = new Map<number, string>();
  /** How many rows of each slot have been read. Rows come in no order, but a slot's count only grows. */
  readonly #read = new Map<number, number>();
  readonly #erasures = new Set<number>();
  #hasRead = false;
  #outdated = false;

  constructor(client: Client, bucketMs: number, now: number, keptMs: number) {
    this.#client = client;
    this.#madeAt = now;
    this.#keptFrom = floorTo(now - keptMs - NAME_RENEWAL - NAME_RENEWAL / 2, SLOT_MS);
    this.catalog = new Catalog(this, bucketMs);
  }

  isSpent(now: number): boolean {
    return this.#outdated || Math.abs(now - this.#madeAt) >= NAME_RENEWAL;
  }

  add(kind: string, text: string): number {
    return Number(hash("sha256", kind + text, "buffer").readBigUInt64BE() >> 11n) || 1;
  }

  used(kind: string, id: number): void {
    if (!this.#written.has(id)) this.#unwritten.set(id, kind);
  }

  /** Takes in what any replica has written. Throws if names were erased meanwhile, and is then spent. */
  async read(): Promise<void> {
    const counts = await this.#client.rows<[number, number]>(
      "SELECT slot, count() FROM dictionary WHERE slot >= {from:Int64} GROUP BY slot",
      { from: this.#keptFrom },
    );
    const slots = counts.filter(([slot, count]) => count > (this.#read.get(slot) ?? 0)).map(([slot]) => slot);
    const rows = slots.length > 0 ? await this.#client.rows<EntryOrCount>(ENTRIES_AND_COUNTS, { slots }) : [];
    const dictionaries = this.#dictionaries();
    for (const [kind, id, text, slot, count] of rows) {
      if (kind === ERASURE) {
        this.#outdated ||= this.#hasRead && !this.#erasures.has(id);
        this.#erasures.add(id);
      } else if (kind) dictionaries.get(kind)?.restore(id, text);
      else this.#read.set(slot, count);
    }
    this.#hasRead = true;
    if (this.#outdated) throw new Refusal("busy", "An erasure has just changed the names of some telemetry.");
  }

  /** Entries go in one insert with the subjects that they name, so that none is ever seen or kept without them. */
  async write(now: number): Promise<void> {
    const dictionaries = this.#dictionaries();
    const slot = floorTo(now, SLOT_MS);
    const rows = new Rows();
    // The loop also visits the subjects that it adds.
    for (const [id, kind] of this.#unwritten) {
      const value = dictionaries.get(kind)?.get(id);
      rows.integer(slot).text(kind).integer(id).text(JSON.stringify(value));
      for (const subject of subjectsIn(value)) this.#unwritten.set(subject, this.catalog.subjects.kind);
    }
    await this.#client.insert("dictionary", rows);
    for (const id of this.#unwritten.keys()) this.#written.add(id);
    this.#unwritten.clear();
  }

  #dictionaries(): Map<string, Catalog["dictionaries"][number]> {
    return new Map(this.catalog.dictionaries.map((dictionary) => [dictionary.kind, dictionary]));
  }
}

/** Makes every replica forget the names that it holds. */
export function announceErasure(client: Client, now: number): Promise<void> {
  const row = new Rows()
    .integer(floorTo(now, SLOT_MS))
    .text(ERASURE)
    .integer(randomInt(2 ** 47))
    .text("");
  return client.insert("dictionary", row);
}

function subjectsIn(entry: unknown): number[] {
  const { subject, caller, callee } = entry as Record<string, unknown>;
  return [subject, caller, callee].filter((id) => typeof id === "number");
}
