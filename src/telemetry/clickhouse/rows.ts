const TWO_32 = 2 ** 32;

/** Rows in ClickHouse's RowBinary format, which costs both sides a fraction of JSON and keeps numbers exact. */
export class Rows {
  length = 0;
  #buffer = Buffer.allocUnsafeSlow(4096);
  #view = new DataView(this.#buffer.buffer);

  bytes(): Buffer {
    return this.#buffer.subarray(0, this.length);
  }

  /** A `UInt8` or a `Bool`. */
  byte(value: number): this {
    const at = this.#take(1);
    this.#buffer[at] = value;
    return this;
  }

  /** An `Int64` or a `UInt64`. */
  integer(value: number): this {
    const at = this.#take(8);
    this.#view.setUint32(at, value >>> 0, true);
    this.#view.setInt32(at + 4, Math.floor(value / TWO_32), true);
    return this;
  }

  float(value: number): this {
    const at = this.#take(8);
    this.#view.setFloat64(at, value, true);
    return this;
  }

  /** A `FixedString` of `size` bytes, or several in a row. What `digits` leave of it is zero. */
  hex(digits: string, size: number): this {
    const at = this.#take(size);
    const written = this.#buffer.write(digits, at, size, "hex");
    if (written < size) this.#buffer.fill(0, at + written, at + size);
    return this;
  }

  text(value: string): this {
    if (value === "") return this.byte(0);
    const size = Buffer.byteLength(value);
    const at = this.size(size).#take(size);
    this.#buffer.write(value, at);
    return this;
  }

  /** Opens an `Array` or a `Map` of so many items. */
  size(count: number): this {
    let rest = count;
    for (; rest >= 0x80; rest >>>= 7) this.byte((rest & 0x7f) | 0x80);
    return this.byte(rest);
  }

  #take(bytes: number): number {
    const at = this.length;
    this.length += bytes;
    if (this.length > this.#buffer.length) {
      const larger = Buffer.allocUnsafeSlow(2 * this.length);
      this.#buffer.copy(larger, 0, 0, at);
      this.#buffer = larger;
      this.#view = new DataView(larger.buffer);
    }
    return at;
  }
}
