/** The room in one dictionary, in characters. An entry takes at least `SMALLEST`, so there is room for a million. */
const ROOM = 100e6;
const SMALLEST = 100;
/** A further quarter is kept for the first entries of each group, so that others' floods do not shut out a new service. */
const FIRST_ENTRIES = 200;

/** The group in which a value is counted, and how many values that group may hold. */
export type Quota<Value> = (value: Value) => readonly [group: string | number, limit: number];

/** How a store numbers and keeps the entries of its dictionaries. */
export interface Numbering {
  /** The number of a new entry, which is never 0. `highest` is the highest so far. */
  add(kind: string, text: string, highest: number): number;
  /** Told each time that an entry is given out for a row. */
  used?(kind: string, id: number): void;
}

/** Numbers the values that many rows share. Equal values must list their keys in the same order. */
export class Dictionary<Value> {
  readonly kind: string;
  readonly values = new Map<number, Value>();
  readonly #ids = new Map<string, number>();
  readonly #sizes = new Map<string | number, number>();
  readonly #numbering: Numbering;
  readonly #quota: Quota<Value>;
  #lastId = 0;
  #used = 0;

  constructor(numbering: Numbering, kind: string, quota: Quota<Value>) {
    this.#numbering = numbering;
    this.kind = kind;
    this.#quota = quota;
  }

  /** Takes in an entry that the store holds. */
  restore(id: number, text: string): void {
    if (!this.values.has(id)) this.#remember(id, text, JSON.parse(text));
  }

  clear(): void {
    this.values.clear();
    this.#ids.clear();
    this.#sizes.clear();
    this.#used = 0;
  }

  get(id: number): Value {
    const value = this.values.get(id);
    if (value === undefined) throw new Error(`The telemetry store has lost entry ${id} of its ${this.kind}`);
    return value;
  }

  find(value: Value): number | undefined {
    return this.#ids.get(JSON.stringify(value));
  }

  /** The value's number, or undefined if it is new and its group is full. */
  admit(value: Value): number | undefined {
    const known = this.find(value);
    if (known !== undefined) return this.#use(known);
    const [group, limit] = this.#quota(value);
    const size = this.#sizes.get(group) ?? 0;
    return size < limit && this.#used < (size < FIRST_ENTRIES ? 1.25 * ROOM : ROOM) ? this.force(value) : undefined;
  }

  /** Ignores the quota: for the entries into which the overflow is folded. */
  force(value: Value): number {
    const text = JSON.stringify(value);
    const known = this.#ids.get(text);
    if (known !== undefined) return this.#use(known);
    const id = this.#numbering.add(this.kind, text, this.#lastId);
    this.#remember(id, text, value);
    return this.#use(id);
  }

  idsWhere(wanted: (value: Value, id: number) => boolean): number[] {
    const ids: number[] = [];
    for (const [id, value] of this.values) if (wanted(value, id)) ids.push(id);
    return ids;
  }

  #use(id: number): number {
    this.#numbering.used?.(this.kind, id);
    return id;
  }

  #remember(id: number, text: string, value: Value): void {
    const [group] = this.#quota(value);
    this.#sizes.set(group, (this.#sizes.get(group) ?? 0) + 1);
    this.#used += Math.max(SMALLEST, text.length);
    this.values.set(id, value);
    this.#ids.set(text, id);
    this.#lastId = Math.max(this.#lastId, id);
  }
}
