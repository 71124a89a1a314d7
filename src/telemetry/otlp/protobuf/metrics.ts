import type { Distribution, Resource } from "../../records.ts";
import { type Buckets, fromExplicit, fromExponential } from "../distribution.ts";
import { type Labels, type MetricType, originKey, toLabels, toMetric, toPoint, type WirePoint } from "../point.ts";
import { Known } from "./known.ts";
import { ABSENT, BYTES, FIXED64, VARINT, type Wire } from "./wire.ts";

/** Each type of point numbers the same things differently. 0 is for what a type lacks. */
interface Layout {
  readonly type: MetricType;
  readonly attributes: number;
  readonly flags: number;
  readonly double: number;
  readonly integer: number;
  readonly count: number;
  readonly distribution?: (wire: Wire, point: number) => Distribution | undefined;
}

const NUMBER = { attributes: 7, flags: 8, double: 4, integer: 6, count: 0 };
const AGGREGATE = { double: 5, integer: 0, count: 4 };

/** By the field of `Metric` that holds the data. */
const LAYOUTS = new Map<number, Layout>([
  [5, { type: "gauge", ...NUMBER }],
  [7, { type: "sum", ...NUMBER }],
  [9, { type: "histogram", ...AGGREGATE, attributes: 9, flags: 10, distribution: readExplicit }],
  [10, { type: "exponentialHistogram", ...AGGREGATE, attributes: 1, flags: 10, distribution: readExponential }],
  [11, { type: "summary", ...AGGREGATE, attributes: 7, flags: 8 }],
]);

const LABELS = new Known<Labels>();

export function readScopeMetrics(wire: Wire, resource: Resource, resourceKey: string, place: number): void {
  const scope = wire.find(place, 1);
  const origin = originKey(resourceKey, {
    name: wire.textAt(wire.find(scope, 1)),
    version: wire.textAt(wire.find(scope, 2)),
    attributes: wire.attributes(scope, 3),
  });
  wire.each(wire.open(place), 2, (metric) => readMetric(wire, resource, origin, metric));
}

function readMetric(wire: Wire, resource: Resource, origin: string, place: number): void {
  let name = "";
  let unit = "";
  let data: { layout: Layout; place: number } | undefined;
  const end = wire.open(place);
  for (let tag = wire.tag(end); tag; tag = wire.tag(end)) {
    const layout = (tag & 7) === BYTES ? LAYOUTS.get(tag >>> 3) : undefined;
    if (layout) data = { layout, place: wire.pass() };
    else if (tag === ((1 << 3) | BYTES)) name = wire.text();
    else if (tag === ((3 << 3) | BYTES)) unit = wire.text();
    else wire.skip(tag);
  }
  if (!data) return;

  const { layout } = data;
  const metric = toMetric({ resource, origin, name, unit, type: layout.type, ...readAggregation(wire, data.place) });
  const { batch } = wire;
  wire.each(wire.open(data.place), 1, (point) =>
    batch.add(batch.points, (at) => toPoint(metric, readPoint(wire, layout, at)), point),
  );
}

function readAggregation(wire: Wire, place: number): { temporality: number; monotonic: boolean } {
  const aggregation = { temporality: 0, monotonic: false };
  const end = wire.open(place);
  for (let tag = wire.tag(end); tag; tag = wire.tag(end)) {
    if (tag === ((2 << 3) | VARINT)) aggregation.temporality = wire.reader.int32();
    else if (tag === ((3 << 3) | VARINT)) aggregation.monotonic = wire.reader.bool();
    else wire.skip(tag);
  }
  return aggregation;
}

function readPoint(wire: Wire, layout: Layout, place: number): WirePoint {
  let startNanos = 0;
  let timeNanos = 0;
  let flags = 0;
  let count = 0;
  let labelsFrom = ABSENT;
  let labelsTo = ABSENT;
  // A summary's sum is not optional, so zero is left out.
  let value = layout.type === "summary" ? 0 : undefined;
  const end = wire.open(place);
  for (let tag = wire.tag(end); tag; tag = wire.tag(end)) {
    if (tag === ((2 << 3) | FIXED64)) startNanos = wire.fixed64();
    else if (tag === ((3 << 3) | FIXED64)) timeNanos = wire.fixed64();
    else if (tag === ((layout.double << 3) | FIXED64)) value = wire.reader.double();
    else if (tag === ((layout.integer << 3) | FIXED64)) value = wire.signedFixed64();
    else if (tag === ((layout.count << 3) | FIXED64)) count = wire.fixed64();
    else if (tag === ((layout.flags << 3) | VARINT)) flags = wire.reader.uint32();
    else if (tag === ((layout.attributes << 3) | BYTES)) {
      const pair = wire.pass();
      labelsFrom ||= pair;
      labelsTo = wire.reader.pos;
    } else wire.skip(tag);
  }
  const read = (): Labels => toLabels(wire.attributes(place, layout.attributes));
  const labels = LABELS.of(layout.attributes, wire.bytes, labelsFrom, labelsTo, read);
  return { labels, startNanos, timeNanos, flags, value, count, distribution: layout.distribution?.(wire, place) };
}

function readExplicit(wire: Wire, point: number): Distribution | undefined {
  const counts: number[] = [];
  const bounds: number[] = [];
  const end = wire.open(point);
  for (let tag = wire.tag(end); tag; tag = wire.tag(end)) {
    if (isRepeated(tag, 6, FIXED64)) readRepeated(wire, tag, counts, () => wire.fixed64());
    else if (isRepeated(tag, 7, FIXED64)) readRepeated(wire, tag, bounds, () => wire.reader.double());
    else wire.skip(tag);
  }
  return fromExplicit(bounds, counts);
}

function readExponential(wire: Wire, point: number): Distribution | undefined {
  const zero = { scale: 0, zeroCount: 0, zeroThreshold: 0 };
  let positive = ABSENT;
  let negative = ABSENT;
  const end = wire.open(point);
  for (let tag = wire.tag(end); tag; tag = wire.tag(end)) {
    if (tag === ((6 << 3) | VARINT)) zero.scale = wire.reader.sint32();
    else if (tag === ((7 << 3) | FIXED64)) zero.zeroCount = wire.fixed64();
    else if (tag === ((8 << 3) | BYTES)) positive = wire.pass();
    else if (tag === ((9 << 3) | BYTES)) negative = wire.pass();
    else if (tag === ((14 << 3) | FIXED64)) zero.zeroThreshold = wire.reader.double();
    else wire.skip(tag);
  }
  return fromExponential({ ...zero, positive: readBuckets(wire, positive), negative: readBuckets(wire, negative) });
}

function readBuckets(wire: Wire, place: number): Buckets {
  let offset = 0;
  const counts: number[] = [];
  const end = wire.open(place);
  for (let tag = wire.tag(end); tag; tag = wire.tag(end)) {
    if (tag === ((1 << 3) | VARINT)) offset = wire.reader.sint32();
    else if (isRepeated(tag, 2, VARINT)) readRepeated(wire, tag, counts, () => wire.uint64());
    else wire.skip(tag);
  }
  return { offset, counts };
}

/** Repeated numbers come packed into one field, or one to a field. */
function isRepeated(tag: number, field: number, type: number): boolean {
  return tag === ((field << 3) | BYTES) || tag === ((field << 3) | type);
}

function readRepeated(wire: Wire, tag: number, list: number[], read: () => number): void {
  const end = (tag & 7) === BYTES ? wire.open(wire.reader.pos) : wire.reader.pos + 1;
  while (wire.reader.pos < end) {
    wire.batch.countBucket(list.length);
    list.push(read());
  }
}
