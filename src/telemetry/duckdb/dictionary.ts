import type { Database } from "./database.ts";

const MAX_ENTRIES = 1_000_000;

/** The group in which a value is counted, and how many values that group may hold. */
export type Quota<Value> = (value: Value) => readonly [group: string | number, limit: number];

/** Numbers the values that many rows share. Equal values must list their keys in the same order. */
export class Dictionary<Value> {
  readonly values = new Map<number, Value>();
  readonly #ids = new Map<string, number>();
  readonly #sizes = new Map<string | number, number>();
  readonly #database: Database;
  readonly #kind: string;
  readonly #quota: Quota<Value>;
  #lastId = 0;

  constructor(database: Database, kind: string, quota: Quota<Value>) {
    this.#database = database;
    this.#kind = kind;
    this.#quota = quota;
  }

  async load(): Promise<void> {
    this.values.clear();
    this.#ids.clear();
    this.#sizes.clear();
    await this.#database.each<[number, string]>(
      "SELECT id, value FROM dictionary WHERE kind = $kind",
      { kind: this.#kind },
      ([id, text]) => this.#remember(id, text, JSON.parse(text)),
    );
  }

  get(id: number): Value {
    const value = this.values.get(id);
    if (value === undefined) throw new Error(`The telemetry store has lost entry ${id} of its ${this.#kind}`);
    return value;
  }

  find(value: Value): number | undefined {
    return this.#ids.get(JSON.stringify(value));
  }

  /** The value's number, or undefined if it is new and its group is full. */
  admit(value: Value): number | undefined {
    const known = this.find(value);
    if (known !== undefined) return known;
    const [group, limit] = this.#quota(value);
    return (this.#sizes.get(group) ?? 0) < limit && this.values.size < MAX_ENTRIES ? this.force(value) : undefined;
  }

  /** Ignores the quota: for the entries into which the overflow is folded. */
  force(value: Value): number {
    const text = JSON.stringify(value);
    const known = this.#ids.get(text);
    if (known !== undefined) return known;
    const id = this.#lastId + 1;
    this.#remember(id, text, value);
    this.#database.append("dictionary", [this.#kind, id, text]);
    return id;
  }

  idsWhere(wanted: (value: Value, id: number) => boolean): number[] {
    const ids: number[] = [];
    for (const [id, value] of this.values) if (wanted(value, id)) ids.push(id);
    return ids;
  }

  async keep(wanted: (value: Value, id: number) => boolean): Promise<void> {
    const ids = this.idsWhere((value, id) => !wanted(value, id));
    if (ids.length === 0) return;
    await this.#database.run("DELETE FROM dictionary WHERE kind = $kind AND id IN (SELECT unnest($ids))", {
      kind: this.#kind,
      ids,
    });
    await this.load();
  }

  #remember(id: number, text: string, value: Value): void {
    const [group] = this.#quota(value);
    this.#sizes.set(group, (this.#sizes.get(group) ?? 0) + 1);
    this.values.set(id, value);
    this.#ids.set(text, id);
    this.#lastId = Math.max(this.#lastId, id);
  }
}
