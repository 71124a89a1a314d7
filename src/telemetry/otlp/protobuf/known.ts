const LONGEST = 4096;
const ROOM = 5e6;

/** What was read from runs of attributes, by their bytes. Every report of a sender repeats its resource and labels. */
export class Known<Value> {
  readonly #values = new Map<string, Value>();
  #characters = 0;

  /** The field's number is part of the key, since it decides which of the bytes are attributes. */
  of(field: number, bytes: Buffer, start: number, end: number, read: () => Value): Value {
    if (end - start > LONGEST) return read();
    const key = field + bytes.toString("latin1", start, end);
    const known = this.#values.get(key);
    if (known) return known;
    const value = read();
    if (this.#characters > ROOM) {
      this.#values.clear();
      this.#characters = 0;
    }
    this.#characters += key.length + 50;
    this.#values.set(key, value);
    return value;
  }
}
