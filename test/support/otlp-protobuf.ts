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

/** The request as OTLP/JSON, or undefined if protobufjs refuses it. */
export function decodeInFull(signal: "traces" | "metrics" | "logs", bytes: Buffer): object | undefined {
  const type = root.lookupType(signal);
  try {
    const fields = type.toObject(type.decode(bytes), { longs: String, bytes: String, json: true });
    return JSON.parse(JSON.stringify(fields), (key, value) =>
      ID_FIELDS.has(key) ? Buffer.from(value, "base64").toString("hex") : value,
    );
  } catch {
    return undefined;
  }
}

/**
 * The same message as another encoder might write it: fields in another order, with unknown ones among them, and with
 * tags and lengths padded to more bytes than they need. `below(n)` picks a whole number under n.
 */
export function respell(type: protobuf.Type, bytes: Uint8Array, below: (count: number) => number): Buffer {
  const varint = (value: number): Buffer => {
    const short = Buffer.from(protobuf.Writer.create().uint32(value).finish());
    return below(4) > 0 ? short : Buffer.from([...short.map((byte) => byte | 0x80), 0]);
  };
  const fields = new Map<number, Buffer[]>();
  for (const reader = protobuf.Reader.create(bytes); reader.pos < reader.len; ) {
    const tag = reader.uint32();
    const inner = type.fieldsById[tag >>> 3]?.resolve().resolvedType;
    const parts = [varint(tag)];
    if ((tag & 7) === 2) {
      const content = inner instanceof protobuf.Type ? respell(inner, reader.bytes(), below) : reader.bytes();
      parts.push(varint(content.length), Buffer.from(content));
    } else parts.push(Buffer.from(bytes.subarray(reader.pos, reader.skipType(tag & 7).pos)));
    fields.set(tag, [...(fields.get(tag) ?? []), ...parts]);
  }
  const unknown = [
    [0, 0x96, 1],
    [1, ...Array(8).fill(7)],
    [2, 2, 10, 0],
    [5, 1, 2, 3, 4],
  ][below(8)];
  if (unknown) fields.set(0, [varint((99 << 3) | (unknown[0] ?? 0)), Buffer.from(unknown.slice(1))]);
  const left = [...fields.values()];
  return Buffer.concat(Array.from(fields, () => left.splice(below(left.length), 1)).flat(2));
}
