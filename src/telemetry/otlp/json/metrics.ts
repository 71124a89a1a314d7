import type { Distribution, Resource } from "../../records.ts";
import type { BatchBuilder } from "../batch.ts";
import { type Buckets, fromExplicit, fromExponential } from "../distribution.ts";
import { METRIC_TYPES, type MetricType, originKey, toLabels, toMetric, toPoint, type WirePoint } from "../point.ts";
import { attributes, enumeration, type Fields, isAbsent, isTrue, list, number, object, text } from "./fields.ts";

const TEMPORALITIES = ["unspecified", "delta", "cumulative"];

export function readScopeMetrics(batch: BatchBuilder, resource: Resource, resourceKey: string, group: Fields): void {
  const scope = object(group.scope, "scope");
  const origin = originKey(resourceKey, {
    name: text(scope.name, "a scope's name"),
    version: text(scope.version, "a scope's version"),
    attributes: attributes(scope.attributes, batch),
  });
  for (const metric of list(group.metrics, "metrics")) readMetric(batch, resource, origin, object(metric, "a metric"));
}

function readMetric(batch: BatchBuilder, resource: Resource, origin: string, fields: Fields): void {
  const type = METRIC_TYPES.find((candidate) => !isAbsent(fields[candidate]));
  if (!type) return;
  const data = object(fields[type], type);
  const metric = toMetric({
    resource,
    origin,
    name: text(fields.name, "a metric's name"),
    unit: text(fields.unit, "a metric's unit"),
    type,
    temporality: enumeration(data.aggregationTemporality, "aggregationTemporality", (word) =>
      TEMPORALITIES.indexOf(word),
    ),
    monotonic: isTrue(data.isMonotonic),
  });
  for (const point of list(data.dataPoints, "dataPoints")) {
    batch.add(batch.points, (raw) => toPoint(metric, readPoint(batch, type, object(raw, "a data point"))), point);
  }
}

function readPoint(batch: BatchBuilder, type: MetricType, point: Fields): WirePoint {
  const value = type === "gauge" || type === "sum" ? (point.asDouble ?? point.asInt) : point.sum;
  return {
    labels: toLabels(attributes(point.attributes, batch)),
    startNanos: number(point.startTimeUnixNano, "startTimeUnixNano"),
    timeNanos: number(point.timeUnixNano, "timeUnixNano"),
    flags: number(point.flags, "flags"),
    // A summary's sum is not optional, so zero is left out.
    value: isAbsent(value) && type !== "summary" ? undefined : number(value, "a data point's value"),
    count: number(point.count, "count"),
    distribution: readDistribution(batch, type, point),
  };
}

function readDistribution(batch: BatchBuilder, type: MetricType, point: Fields): Distribution | undefined {
  if (type === "histogram") {
    const counts = numbers(batch, point.bucketCounts, "bucketCounts");
    return fromExplicit(numbers(batch, point.explicitBounds, "explicitBounds"), counts);
  }
  if (type !== "exponentialHistogram") return undefined;
  return fromExponential({
    scale: number(point.scale, "scale"),
    zeroCount: number(point.zeroCount, "zeroCount"),
    zeroThreshold: number(point.zeroThreshold, "zeroThreshold"),
    positive: readBuckets(batch, object(point.positive, "positive")),
    negative: readBuckets(batch, object(point.negative, "negative")),
  });
}

function readBuckets(batch: BatchBuilder, { offset, bucketCounts }: Fields): Buckets {
  return { offset: number(offset, "offset"), counts: numbers(batch, bucketCounts, "bucketCounts") };
}

function numbers(batch: BatchBuilder, values: unknown, name: string): number[] {
  return list(values, name).map((value, index) => {
    batch.countBucket(index);
    return number(value, name);
  });
}
