import protobuf from "protobufjs/minimal.js";
import { clip } from "../../../core/clip.ts";
import type { Json, JsonObject } from "../../../core/json.ts";
import type { BatchBuilder } from "../batch.ts";
import { LIMITS } from "../limits.ts";
import { doubleValue, integerValue } from "../values.ts";
import { RecentTexts } from "./recent.ts";

/** A tag is `(field << 3) | type`, with the field numbers of opentelemetry-proto. */
export const VARINT = 0;
export const FIXED64 = 1;
export const BYTES = 2;

/** Where an absent message is: no field's content can start at the first byte. */
export const ABSENT = 0;

const TEXTS = new RecentTexts((text) => text);

/**
 * Reads one request. A message is known by its place, the offset of its length prefix, so it can be passed over
 * and read later, or never.
 */
export class Wire {
  readonly reader: protobuf.Reader;
  readonly batch: BatchBuilder;
  /** Of the last `pair`. */
  valuePlace = ABSENT;
  readonly bytes: Buffer;
  readonly #view: DataView;

  constructor(bytes: Buffer, batch: BatchBuilder) {
    this.reader = protobuf.Reader.create(bytes);
    this.batch = batch;
    this.bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Moves into the message at `place`, and gives its end. */
  open(place: number): number {
    this.reader.pos = place;
    return place === ABSENT ? place : this.#end();
  }

  /** The next tag of a message, or 0 at its end. */
  tag(end: number): number {
    const { reader } = this;
    if (reader.pos === end) return 0;
    if (reader.pos > end) throw new Error("a field runs past the end of its message");
    const tag = this.#uint32();
    if (tag < 8) throw new Error("a field has the number 0");
    return tag;
  }

  skip(tag: number): void {
    this.reader.skipType(tag & 7);
  }

  /** Passes over a length-prefixed field, and gives its place. */
  pass(): number {
    const place = this.reader.pos;
    this.reader.pos = this.#end();
    return place;
  }

  /** Calls `visit` with the place of each `field` from here to `end`. It may move the reader. */
  each(end: number, field: number, visit: (place: number) => void): void {
    for (let tag = this.tag(end); tag; tag = this.tag(end)) {
      if (tag !== ((field << 3) | BYTES)) {
        this.skip(tag);
        continue;
      }
      const place = this.pass();
      const next = this.reader.pos;
      visit(place);
      this.reader.pos = next;
    }
  }

  /** The place of a message's last `field`, or `ABSENT`. */
  find(message: number, field: number): number {
    let found = ABSENT;
    this.each(this.open(message), field, (place) => {
      found = place;
    });
    return found;
  }

  text(): string {
    return this.recent(TEXTS);
  }

  /** What `texts` makes of the text at the reader. */
  recent<Made>(texts: RecentTexts<Made>): Made {
    const end = this.#end();
    const start = this.reader.pos;
    this.reader.pos = end;
    return texts.of(this.bytes, this.#view, start, end);
  }

  /** Passes over the `KeyValue` at the reader. Gives what `keys` makes of its key, and sets `valuePlace`. */
  pair<Key>(keys: RecentTexts<Key>): Key {
    const bytes = this.bytes;
    const end = this.#end();
    const start = this.reader.pos;
    // Nearly always it is a short key and then a short value.
    const keyLength = end - start > 3 && bytes[start] === ((1 << 3) | BYTES) ? (bytes[start + 1] as number) : 128;
    const keyEnd = start + 2 + keyLength;
    const rest = end - keyEnd - 2;
    if (
      keyLength < 128 &&
      rest >= 0 &&
      rest < 128 &&
      bytes[keyEnd] === ((2 << 3) | BYTES) &&
      bytes[keyEnd + 1] === rest
    ) {
      this.reader.pos = end;
      this.valuePlace = keyEnd + 1;
      return keys.of(bytes, this.#view, start + 2, keyEnd);
    }
    let key = keys.of(bytes, this.#view, start, start);
    this.valuePlace = ABSENT;
    for (let tag = this.tag(end); tag; tag = this.tag(end)) {
      if (tag === ((1 << 3) | BYTES)) key = this.recent(keys);
      else if (tag === ((2 << 3) | BYTES)) this.valuePlace = this.pass();
      else this.skip(tag);
    }
    return key;
  }

  textAt(place: number): string {
    this.reader.pos = place;
    return place === ABSENT ? "" : this.text();
  }

  encoded(encoding: "hex" | "base64"): string {
    const end = this.#end();
    const start = this.reader.pos;
    this.reader.pos = end;
    return this.bytes.toString(encoding, start, end);
  }

  fixed64(): number {
    return this.reader.fixed32() + this.reader.fixed32() * 2 ** 32;
  }

  signedFixed64(): number {
    return this.reader.fixed32() + this.reader.sfixed32() * 2 ** 32;
  }

  uint64(): number {
    const { low, high } = this.reader.uint64();
    return (low >>> 0) + (high >>> 0) * 2 ** 32;
  }

  /** The `AnyValue` at `place`. */
  value(place: number, depth = 0): Json {
    this.batch.countValue(depth);
    let value: Json = null;
    const end = this.open(place);
    for (let tag = this.tag(end); tag; tag = this.tag(end)) {
      if (tag === ((1 << 3) | BYTES)) value = clip(this.text(), LIMITS.attribute);
      else if (tag === ((2 << 3) | VARINT)) value = this.reader.bool();
      else if (tag === ((3 << 3) | VARINT)) value = this.#integer();
      else if (tag === ((4 << 3) | FIXED64)) value = doubleValue(this.reader.double());
      else if (tag === ((5 << 3) | BYTES)) value = this.#array(depth + 1);
      else if (tag === ((6 << 3) | BYTES)) value = this.attributes(this.reader.pos, 1, depth + 1);
      else if (tag === ((7 << 3) | BYTES)) value = clip(this.encoded("base64"), LIMITS.attribute);
      else this.skip(tag);
    }
    return value;
  }

  /** The `KeyValue`s in a message's `field`. Leaves the reader at the message's end. */
  attributes(message: number, field: number, depth = 0): JsonObject {
    const entries: [string, Json][] = [];
    this.each(this.open(message), field, (place) => {
      this.reader.pos = place;
      entries.push([this.pair(TEXTS), this.value(this.valuePlace, depth)]);
    });
    return Object.fromEntries(entries);
  }

  #array(depth: number): Json[] {
    const values: Json[] = [];
    this.each(this.#end(), 1, (place) => values.push(this.value(place, depth)));
    return values;
  }

  #integer(): Json {
    const { reader } = this;
    // Up to two bytes hold a status code, and need no 64-bit arithmetic.
    if ((this.bytes[reader.pos] ?? 128) < 128 || (this.bytes[reader.pos + 1] ?? 128) < 128) return reader.uint32();
    const { low, high } = reader.int64();
    return high === 0 ? low >>> 0 : integerValue(String((BigInt(high) << 32n) + BigInt(low >>> 0)));
  }

  /** Most tags and lengths are one byte. */
  #uint32(): number {
    const { reader } = this;
    const first = reader.pos < reader.len ? (this.bytes[reader.pos] as number) : 128;
    if (first >= 128) return reader.uint32();
    reader.pos++;
    return first;
  }

  /** Reads a length prefix, and gives the end of what it covers. */
  #end(): number {
    const end = this.#uint32() + this.reader.pos;
    if (end > this.reader.len) throw new Error("a field runs past the end of the request");
    return end;
  }
}
