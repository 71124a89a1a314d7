import { gunzipSync } from "node:zlib";
import { MIB } from "../../core/bytes.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Batch } from "../records.ts";
import type { Payload } from "../store.ts";
import { BadRecord } from "./bad-record.ts";
import { BatchBuilder } from "./batch.ts";
import { readJson } from "./json/request.ts";
import { bodyTooLarge, LIMITS } from "./limits.ts";
import { readProtobuf } from "./protobuf/request.ts";

/** Throws only a `Refusal`: "invalid" or "too-large". A bad record is counted in `rejected`, and the rest are kept. */
export function decodePayload(payload: Payload): Batch {
  const { signal, encoding } = payload;
  const { body } = inflate(payload);
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  const batch = new BatchBuilder();
  try {
    if (encoding === "json") readJson(bytes, signal, batch);
    else if (signal) readProtobuf(bytes, signal, batch);
    else throw new Error("protobuf does not say which signal it holds");
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const cause = error instanceof BadRecord ? error.reason : messageOf(error);
    throw new Refusal("invalid", `Not valid OTLP/${encoding === "json" ? "JSON" : "protobuf"}: ${cause}.`);
  }
  return batch.finish();
}

export function inflate(payload: Payload): Payload {
  const { body, gzip } = payload;
  if (body.length > LIMITS.bodyBytes) throw bodyTooLarge();
  if (!gzip || body.length === 0) return payload;
  try {
    // The trailer tells the size, unless it lies. One chunk of that size is never copied.
    const stated = body.length < 4 ? 0 : Buffer.from(body.subarray(-4)).readUInt32LE();
    const chunkSize = Math.min(Math.max(stated + 1, 16 * 1024), 4 * MIB);
    return { ...payload, gzip: false, body: gunzipSync(body, { maxOutputLength: LIMITS.bodyBytes, chunkSize }) };
  } catch (error) {
    if (error instanceof RangeError) throw bodyTooLarge();
    throw new Refusal("invalid", `Not valid gzip: ${messageOf(error)}.`);
  }
}
