import { digestOf } from "../../core/digest.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Distribution, MetricPoint, Resource } from "../records.ts";
import { BadRecord } from "./bad-record.ts";
import { isCount } from "./distribution.ts";
import { clip, LIMITS } from "./limits.ts";
import { isTime, nanosToMs, requireTime, textOf } from "./values.ts";

export const METRIC_TYPES = ["gauge", "sum", "histogram", "exponentialHistogram", "summary"] as const;
export type MetricType = (typeof METRIC_TYPES)[number];

/** What all points of one metric share, as either wire format gives it. */
export interface WireMetric {
  readonly resource: Resource;
  /** From `originKey`. */
  readonly origin: string;
  readonly name: string;
  readonly unit: string;
  readonly type: MetricType;
  readonly temporality: number;
  readonly monotonic: boolean;
}

export interface WirePoint {
  readonly attributes: JsonObject;
  readonly startNanos: number;
  readonly timeNanos: number;
  readonly flags: number;
  /** A number's value, or a histogram's sum. */
  readonly value: number | undefined;
  readonly count: number;
  readonly distribution: Distribution | undefined;
}

const DELTA = 1;
const NO_RECORDED_VALUE = 1;

/** Stands for all that a resource and scope say, so that series differ even by attributes that are not kept. */
export function originKey(
  resourceKey: string,
  scope: { name: string; version: string; attributes: JsonObject },
): string {
  return digestOf([resourceKey, scope]).slice(0, 24);
}

/** Undefined for a gap: a point that is flagged as having no value, or whose value is not finite. */
export function toPoint(metric: WireMetric, wire: WirePoint): MetricPoint | undefined {
  if (wire.flags & NO_RECORDED_VALUE) return undefined;
  const { resource, name } = metric;
  if (!name || name.length > LIMITS.name) {
    throw new BadRecord(`a metric's name must have 1 to ${LIMITS.name} characters`);
  }
  const pairs = labelPairs(wire.attributes);
  const kind = kindOf(metric);
  const unit = clip(metric.unit, LIMITS.name);
  const point = {
    resource,
    name,
    unit,
    seriesKey: JSON.stringify([metric.origin, name, unit, kind, pairs]),
    labels: Object.fromEntries(pairs.map(([key, value]) => [clip(key, LIMITS.name), clip(value, LIMITS.label)])),
    kind,
    cumulative: kind !== "level" && metric.temporality !== DELTA,
    start: isTime(wire.startNanos) ? nanosToMs(wire.startNanos) : 0,
    time: requireTime(wire.timeNanos, "a data point's time"),
    value: wire.value !== undefined && Number.isFinite(wire.value) ? wire.value : Number.NaN,
  };
  if (kind === "histogram") {
    const { count, distribution } = wire;
    if (!isCount(count)) throw new BadRecord("a histogram's count is negative or not a number");
    return distribution ? { ...point, count, distribution } : { ...point, count };
  }
  if (wire.value === undefined) throw new BadRecord("a data point has no value");
  return Number.isNaN(point.value) ? undefined : point;
}

function kindOf({ type, monotonic, temporality }: WireMetric): MetricPoint["kind"] {
  if (type === "gauge") return "level";
  if (type === "sum") return monotonic || temporality === DELTA ? "counter" : "level";
  return "histogram";
}

function labelPairs(attributes: JsonObject): (readonly [string, string])[] {
  const keys = Object.keys(attributes);
  if (keys.length > LIMITS.labels) throw new BadRecord(`a data point has more than ${LIMITS.labels} attributes`);
  return keys.sort().map((key) => [key, textOf(attributes[key])]);
}
