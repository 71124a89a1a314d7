import protobuf from "protobufjs/minimal.js";
import type { Json, JsonObject } from "../../../core/json.ts";
import type { BatchBuilder } from "../batch.ts";
import { clip, LIMITS } from "../limits.ts";
import { doubleValue, integerValue } from "../values.ts";

/** A tag is `(field << 3) | type`, with the field numbers of opentelemetry-proto. */
export const VARINT = 0;
export const FIXED64 = 1;
export const BYTES = 2;

/** Where an absent message is: no field's content can start at the first byte. */
export const ABSENT = 0;

const SHORT_TEXT_BYTES = 96;
const RECENT_TEXTS = 8192;
const recentTexts = new Array<string>(RECENT_TEXTS).fill("");

/**
 * Reads one request. A message is known by its place, the offset of its length prefix, so it can be passed over
 * and read later, or never.
 */
export class Wire {
  readonly reader: protobuf.Reader;
  readonly batch: BatchBuilder;
  readonly #bytes: Buffer;

  constructor(bytes: Buffer, batch: BatchBuilder) {
    this.reader = protobuf.Reader.create(bytes);
    this.batch = batch;
    this.#bytes = bytes;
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
    const tag = reader.uint32();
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

  /** Keys and names repeat endlessly, and recognising their bytes is far cheaper than making a string of them. */
  text(): string {
    const bytes = this.#bytes;
    const end = this.#end();
    const start = this.reader.pos;
    const length = end - start;
    this.reader.pos = end;
    if (length > SHORT_TEXT_BYTES) return bytes.toString("utf8", start, end);

    let hash = length;
    for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + (bytes[at] ?? 0)) | 0;
    const slot = hash & (RECENT_TEXTS - 1);
    const recent = recentTexts[slot] ?? "";
    if (recent.length === length) {
      let same = 0;
      while (same < length && recent.charCodeAt(same) === bytes[start + same]) same++;
      if (same === length) return recent;
    }
    const text = bytes.toString("utf8", start, end);
    // Only in ASCII are a string's characters its bytes.
    if (text.length === length) recentTexts[slot] = text;
    return text;
  }

  textAt(place: number): string {
    this.reader.pos = place;
    return place === ABSENT ? "" : this.text();
  }

  encoded(encoding: "hex" | "base64"): string {
    const end = this.#end();
    const start = this.reader.pos;
    this.reader.pos = end;
    return this.#bytes.toString(encoding, start, end);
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
    this.each(this.open(message), field, (pair) => {
      entries.push([this.textAt(this.find(pair, 1)), this.value(this.find(pair, 2), depth)]);
    });
    return Object.fromEntries(entries);
  }

  #array(depth: number): Json[] {
    const values: Json[] = [];
    this.each(this.#end(), 1, (place) => values.push(this.value(place, depth)));
    return values;
  }

  #integer(): Json {
    const { low, high } = this.reader.int64();
    return high === 0 ? low >>> 0 : integerValue(String((BigInt(high) << 32n) + BigInt(low >>> 0)));
  }

  /** Reads a length prefix, and gives the end of what it covers. */
  #end(): number {
    const end = this.reader.uint32() + this.reader.pos;
    if (end > this.reader.len) throw new Error("a field runs past the end of the request");
    return end;
  }
}
