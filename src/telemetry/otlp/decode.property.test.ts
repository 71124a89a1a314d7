import fc from "fast-check";
import { expect, test } from "vitest";
import { Random } from "../../../bench/outages/random.ts";
import { root } from "../../../demo/dynatrace/otlp-messages.ts";
import { decodeInFull, respell, toProtobuf } from "../../../test/support/otlp-protobuf.ts";
import { logs, metrics, traces } from "../../../test/support/otlp-requests.ts";
import { Refusal } from "../../core/errors.ts";
import { decodePayload } from "./decode.ts";

const some = (fields, requiredKeys = []) => fc.record(fields, { requiredKeys });
const few = (item) => fc.array(item, { maxLength: 4 });
const text = fc.oneof(fc.string(), fc.string({ unit: "binary" }));
const hex = (bytes) =>
  fc.uint8Array({ minLength: bytes, maxLength: bytes }).map((id) => Buffer.from(id).toString("hex"));
const unsigned = fc.bigInt(0n, 2n ** 64n - 1n).map(String);
const signed = fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.integer({ min: -2, max: 600 })).map(String);
const double = fc.double().map(String);
const key = fc.oneof(
  text,
  fc.constantFrom(
    ...`service.name service.version http.method http.route http.status_code rpc.grpc.status_code server.address url.full
    db.system gen_ai.tool.name exception.message __proto__`.split(/\s+/),
  ),
);
const { value, attributes } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.record({ stringValue: text }),
    fc.record({ intValue: signed }),
    fc.record({ doubleValue: double }),
    fc.record({ boolValue: fc.boolean() }),
    fc.record({ bytesValue: fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("base64")) }),
    fc.record({ arrayValue: fc.record({ values: few(tie("value")) }) }),
    fc.record({ kvlistValue: fc.record({ values: tie("attributes") }) }),
    fc.constant({}),
  ),
  attributes: few(some({ key, value: tie("value") }, ["key"])),
}));

const span = some(
  {
    traceId: hex(16),
    spanId: hex(8),
    parentSpanId: fc.oneof(hex(8), hex(0), hex(3)),
    name: text,
    kind: fc.integer({ min: -1, max: 6 }),
    startTimeUnixNano: unsigned,
    endTimeUnixNano: unsigned,
    flags: fc.nat(),
    attributes,
    events: few(some({ name: fc.constantFrom("exception", "other"), attributes })),
    status: some({ code: fc.nat(2), message: text }),
  },
  ["traceId", "spanId", "startTimeUnixNano", "endTimeUnixNano"],
);
const log = some({
  timeUnixNano: unsigned,
  observedTimeUnixNano: unsigned,
  severityNumber: fc.nat(25),
  severityText: fc.constantFrom("warn", "x"),
  body: value,
  attributes,
  traceId: hex(16),
  spanId: hex(8),
});
const points = (fields, data = {}) => {
  const point = some({ startTimeUnixNano: unsigned, timeUnixNano: unsigned, flags: fc.nat(2), attributes, ...fields }, [
    "timeUnixNano",
  ]);
  return some({ dataPoints: few(point), ...data }, ["dataPoints"]);
};
const temporal = { aggregationTemporality: fc.nat(2) };
const totals = { count: unsigned, sum: fc.double({ min: 1 }).map(String) };
const buckets = some({ offset: fc.integer({ min: -99, max: 99 }), bucketCounts: few(unsigned) });
const exponential = {
  scale: fc.integer({ min: -10, max: 20 }),
  zeroCount: unsigned,
  positive: buckets,
  negative: buckets,
};
const metric = fc.oneof(
  ...Object.entries({
    gauge: points({ asDouble: double }),
    sum: points({ asInt: signed }, { ...temporal, isMonotonic: fc.boolean() }),
    histogram: points({ ...totals, bucketCounts: few(unsigned), explicitBounds: few(double) }, temporal),
    exponentialHistogram: points({ ...totals, ...exponential }, temporal),
    summary: points(totals),
  }).map(([type, data]) => fc.record({ name: text, unit: text, [type]: data })),
);
const resource = fc.dictionary(key, text, { maxKeys: 3 });
const request = fc.oneof(
  fc.tuple(few(span), resource).map((parts) => ["traces", traces(...parts)]),
  fc.tuple(few(log), resource).map((parts) => ["logs", logs(...parts)]),
  fc.tuple(few(metric), resource, some({ name: text, attributes })).map((parts) => ["metrics", metrics(...parts)]),
);

/** FUZZ=100 runs a hundred times as many. */
const runs = (seed, count) => ({
  seed,
  numRuns: count * Number(process.env.FUZZ ?? 1),
  endOnFailure: !!process.env.FUZZ,
});
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 12 });
const encoders = { protobuf: toProtobuf, json: (_signal, json) => Buffer.from(JSON.stringify(json)) };
const decode = (signal, encoding, body) => decodePayload({ signal, encoding, body, gzip: false, authenticated: true });

test("protobuf and JSON give the same records", () => {
  fc.assert(
    fc.property(request, ([signal, json]) => {
      expect(decode(signal, "protobuf", toProtobuf(signal, json))).toEqual(
        decode(signal, "json", encoders.json(signal, json)),
      );
    }),
    runs(1, 150),
  );
});

test.each(["protobuf", "json"])("damaged %s gives sound records or a refusal", (encoding) => {
  fc.assert(
    fc.property(request, edits, ([signal, json], changes) => {
      const whole = encoders[encoding](signal, json);
      for (const [at, byte] of changes) {
        for (const body of [whole.with(at % whole.length, byte), whole.subarray(0, at % whole.length)]) {
          const outcome = attempt(() => decode(signal, encoding, body));
          if (outcome instanceof Refusal) continue;
          for (const { traceId, start, durationMs } of outcome.spans) {
            expect(traceId).toMatch(/^[\da-f]{32}$/);
            expect(Number.isFinite(start) && durationMs >= 0).toBe(true);
          }
          for (const { time } of [...outcome.logs, ...outcome.points]) expect(Number.isFinite(time)).toBe(true);
        }
      }
    }),
    runs(2, 80),
  );
});

test("protobuf in any valid spelling is read as protobufjs reads it", () => {
  fc.assert(
    fc.property(request, fc.nat(), ([signal, json], seed) => {
      const random = new Random(seed, "spelling");
      const body = respell(root.lookupType(signal), toProtobuf(signal, json), (count) => random.integer(0, count - 1));
      expect(decode(signal, "protobuf", body)).toEqual(
        decode(signal, "json", encoders.json(signal, decodeInFull(signal, body))),
      );
    }),
    runs(4, 150),
  );
});

test("protobuf with bytes changed, added, lost or moved is read as protobufjs reads it", () => {
  let compared = 0;
  fc.assert(
    fc.property(request, edits, ([signal, json], changes) => {
      const whole = toProtobuf(signal, json);
      for (const [place, byte] of changes) {
        const at = place % whole.length;
        const [before, after] = [whole.subarray(0, at), whole.subarray(at)];
        const mutants = [
          whole.with(at, byte),
          whole.with(at, whole[at] ^ (1 << (byte % 8))),
          Buffer.concat([before, Buffer.of(byte), after]).subarray(0, whole.length),
          Buffer.concat([before, after.subarray(1), Buffer.of(byte)]),
          Buffer.from(whole).fill(whole.subarray(byte % whole.length), at, Math.min(whole.length, at + 12)),
        ];
        for (const body of mutants.map((mutant) => Buffer.from(mutant))) {
          const reference = decodeInFull(signal, body);
          // We pass over what we do not keep, so we may accept what it refuses, but must not throw anything else.
          const ours = attempt(() => decode(signal, "protobuf", body));
          if (!reference) continue;
          compared++;
          expect(ours, body.toString("hex")).toEqual(decode(signal, "json", encoders.json(signal, reference)));
        }
      }
    }),
    runs(3, 80),
  );
  expect(compared).toBeGreaterThan(300);
});

function attempt(run) {
  try {
    return run();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
