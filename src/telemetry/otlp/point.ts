import { clip } from "../../core/clip.ts";
import { digestOf } from "../../core/digest.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Distribution, MetricPoint, Resource } from "../records.ts";
import { BadRecord } from "./bad-record.ts";
import { isCount } from "./distribution.ts";
import { LIMITS } from "./limits.ts";
import { isTime, nanosToMs, requireTime, textOf } from "./values.ts";

export const METRIC_TYPES = ["gauge", "sum", "histogram", "exponentialHistogram", "summary"] as const;
export type MetricType = (typeof METRIC_TYPES)[number];

/** A metric as either wire format gives it. */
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

/** What all points of one metric share. */
export interface Metric extends Pick<MetricPoint, "resource" | "name" | "unit" | "kind" | "cumulative"> {
  readonly key: string;
}

/** A point's attributes as they are kept, with a key that tells apart even those that were cut. */
export interface Labels {
  readonly labels: MetricPoint["labels"];
  readonly key: string;
}

export interface WirePoint {
  readonly labels: Labels;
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

export function toMetric(wire: WireMetric): Metric {
  const { resource, origin, name } = wire;
  const kind = kindOf(wire);
  const unit = clip(wire.unit, LIMITS.name);
  const cumulative = kind !== "level" && wire.temporality !== DELTA;
  return { resource, name, unit, kind, cumulative, key: JSON.stringify([origin, name, unit, kind]) };
}

/** Undefined for a gap: a point that is flagged as having no value, or whose value is not finite. */
export function toPoint(
  { resource, name, unit, kind, cumulative, key }: Metric,
  wire: WirePoint,
): MetricPoint | undefined {
  if (wire.flags & NO_RECORDED_VALUE) return undefined;
  if (!name || name.length > LIMITS.name) {
    throw new BadRecord(`a metric's name must have 1 to ${LIMITS.name} characters`);
  }
  const { count, distribution } = wire;
  const { labels } = wire.labels;
  const seriesKey = key + wire.labels.key;
  const start = isTime(wire.startNanos) ? nanosToMs(wire.startNanos) : 0;
  const time = requireTime(wire.timeNanos, "a data point's time");
  const value = wire.value !== undefined && Number.isFinite(wire.value) ? wire.value : Number.NaN;
  if (kind === "histogram") {
    if (!isCount(count)) throw new BadRecord("a histogram's count is negative or not a number");
    return { resource, name, unit, seriesKey, labels, kind, cumulative, start, time, value, count, distribution };
  }
  if (wire.value === undefined) throw new BadRecord("a data point has no value");
  return Number.isNaN(value)
    ? undefined
    : { resource, name, unit, seriesKey, labels, kind, cumulative, start, time, value };
}

function kindOf({ type, monotonic, temporality }: WireMetric): MetricPoint["kind"] {
  if (type === "gauge") return "level";
  if (type === "sum") return monotonic || temporality === DELTA ? "counter" : "level";
  return "histogram";
}

export function toLabels(attributes: JsonObject): Labels {
  const keys = Object.keys(attributes);
  if (keys.length > LIMITS.labels) throw new BadRecord(`a data point has more than ${LIMITS.labels} attributes`);
  const pairs = keys.sort().map((key) => [key, textOf(attributes[key])] as const);
  const labels = Object.fromEntries(pairs.map(([key, value]) => [clip(key, LIMITS.name), clip(value, LIMITS.label)]));
  return { labels, key: JSON.stringify(pairs) };
}
