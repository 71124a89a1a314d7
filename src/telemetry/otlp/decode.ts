import { gunzipSync } from "node:zlib";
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
  const bytes = plainBytes(payload);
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

function plainBytes({ body, gzip }: Payload): Buffer {
  if (body.length > LIMITS.bodyBytes) throw bodyTooLarge();
  if (!gzip || body.length === 0) return Buffer.from(body.buffer, body.byteOffset, body.length);
  try {
    return gunzipSync(body, { maxOutputLength: LIMITS.bodyBytes, chunkSize: 256 * 1024 });
  } catch (error) {
    if (error instanceof RangeError) throw bodyTooLarge();
    throw new Refusal("invalid", `Not valid gzip: ${messageOf(error)}.`);
  }
}
