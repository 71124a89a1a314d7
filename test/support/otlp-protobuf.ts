import protobuf from "protobufjs";
import { root } from "../../demo/dynatrace/otlp-messages.ts";

// Tests send values that are nested past the product's own limit.
protobuf.util.recursionLimit = 1000;

const ID_FIELDS = new Set(["traceId", "spanId", "parentSpanId"]);

/** Encodes an OTLP/JSON request as protobuf. */
export function toProtobuf(signal: "traces" | "metrics" | "logs", request: object): Buffer {
  const type = root.lookupType(signal);
  const withIdBytes = JSON.parse(JSON.stringify(request), (key, value) =>
    ID_FIELDS.has(key) ? Buffer.from(value, "hex") : value,
  );
  return Buffer.from(type.encode(type.fromObject(withIdBytes)).finish());
}

export function fromProtobuf(name: "Response" | "Status", bytes: Uint8Array): object {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { longs: Number });
}

/** The request as OTLP/JSON. Undefined unless the bytes are exactly what an encoder writes: readers may differ on others. */
export function decodeInFull(signal: "traces" | "metrics" | "logs", bytes: Buffer): object | undefined {
  const type = root.lookupType(signal);
  try {
    const fields = type.toObject(type.decode(bytes), { longs: String, bytes: String, json: true });
    const request = JSON.parse(JSON.stringify(fields), (key, value) =>
      ID_FIELDS.has(key) ? Buffer.from(value, "base64").toString("hex") : value,
    );
    return toProtobuf(signal, request).equals(bytes) ? request : undefined;
  } catch {
    return undefined;
  }
}
