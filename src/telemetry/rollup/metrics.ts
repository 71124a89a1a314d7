import { floorTo, MINUTE, SECOND } from "../../core/time.ts";
import type { Distribution, MetricPoint } from "../records.ts";
import { percentileOf, subtractDistribution } from "./distribution.ts";

/** Points further apart than this are not compared. It lets a five-minute metric miss one report. */
export const METRIC_REACH = 11 * MINUTE;
/** A first cumulative point that began longer ago than this holds history, and is only a baseline. */
const NEW_SERIES = 5 * MINUTE;

export interface StreamPoint extends Pick<MetricPoint, "cumulative" | "start" | "time" | "value"> {
  /** Tells apart the instances that report one metric. */
  readonly stream: number;
  readonly count: number;
  readonly distribution: Distribution | undefined;
}

type Gain = Omit<StreamPoint, "stream" | "cumulative">;

export interface MetricBucket {
  readonly bucket: number;
  readonly value: number | null;
  readonly max: number | null;
  readonly count: number | null;
  readonly p95: number | null;
}

/** One instance's points in one bucket. Its value is `amount / weight`. */
interface Share {
  amount: number;
  weight: number;
}

interface Stream extends Share {
  last: StreamPoint;
  /** When its next point is due. */
  due: number;
}

/** Rolls up one metric of one subject. `points` are in order of time, and may repeat. */
export function rollUpMetric(
  kind: MetricPoint["kind"],
  points: readonly StreamPoint[],
  bucketMs: number,
): MetricBucket[] {
  const streams = new Map<number, Stream>();
  const buckets: MetricBucket[] = [];
  let count = 0;
  let distributions: Distribution[] = [];
  let measured = false;
  points.forEach((point, index) => {
    const bucket = floorTo(point.time, bucketMs);
    const stream = streams.get(point.stream) ?? { amount: 0, weight: 0, last: point, due: 0 };
    const known = streams.has(point.stream);
    if (!known || stream.last.time < point.time) {
      const before = known && point.time - stream.last.time <= METRIC_REACH ? stream.last : undefined;
      if (stream.last.time < bucket) stream.amount = stream.weight = 0;
      const gain = kind === "level" ? point : gainOf(point, before, bucketMs);
      if (gain) {
        measured = true;
        count += gain.count;
        if (gain.distribution) distributions.push(gain.distribution);
        if (!Number.isNaN(gain.value)) {
          stream.amount += gain.value;
          stream.weight += weightOf(kind, gain);
        }
      }
      stream.due = before ? 2 * point.time - before.time : point.time;
      stream.last = point;
      streams.set(point.stream, stream);
    }
    if ((points[index + 1]?.time ?? Infinity) < bucket + bucketMs) return;
    if (measured) {
      const histogram = kind === "histogram";
      const { value, max } = acrossInstances(kind, streams, bucket);
      buckets.push({
        bucket,
        value,
        max,
        count: histogram ? count : null,
        p95: histogram ? percentileOf(distributions, 0.95) : null,
      });
    }
    count = 0;
    distributions = [];
    measured = false;
  });
  return buckets;
}

function weightOf(kind: MetricPoint["kind"], gain: Gain): number {
  if (kind === "level") return 1;
  return kind === "counter" ? (gain.time - gain.start) / SECOND : gain.count;
}

/** The point as a delta, or undefined when it can only serve as a baseline. */
function gainOf(point: StreamPoint, before: StreamPoint | undefined, bucketMs: number): Gain | undefined {
  const { start, time } = point;
  const started = start > 0 && start < time;
  if (!point.cumulative) return started ? point : startingAt(before?.time ?? time - bucketMs, point);
  if (!before) return started && time - start <= NEW_SERIES ? point : undefined;
  const restarted = started && before.start > 0 && start > before.start && start >= before.time;
  // A histogram's sum falls when it records negative values, so its count tells instead.
  const fell = point.count + before.count > 0 ? point.count < before.count : point.value < before.value;
  if (restarted || fell) return startingAt(restarted ? start : before.time, point);
  return {
    start: before.time,
    time,
    value: point.value - before.value,
    count: point.count - before.count,
    distribution:
      point.distribution && before.distribution && subtractDistribution(point.distribution, before.distribution),
  };
}

function startingAt(start: number, { time, value, count, distribution }: StreamPoint): Gain {
  return { start, time, value, count, distribution };
}

/**
 * Instances report at different moments. One whose next point is not yet overdue keeps its last level or rate,
 * or the total would jump with whichever instances happened to report in the bucket.
 */
function acrossInstances(
  kind: MetricPoint["kind"],
  streams: Map<number, Stream>,
  bucket: number,
): Pick<MetricBucket, "value" | "max"> {
  let total = 0;
  let weights = 0;
  let max = -Infinity;
  for (const [id, { amount, weight, last, due }] of streams) {
    if (last.time < bucket - METRIC_REACH) streams.delete(id);
    const counts = last.time >= bucket || (kind !== "histogram" && due >= bucket);
    if (!counts || weight <= 0) continue;
    total += kind === "histogram" ? amount : amount / weight;
    weights += kind === "histogram" ? weight : 1;
    max = Math.max(max, amount / weight);
  }
  if (weights === 0) return { value: null, max: null };
  return { value: kind === "counter" ? total : total / weights, max };
}
