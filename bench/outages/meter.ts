import { type Attributes, keyValues, nanos } from "./otlp.ts";

export type Temporality = "cumulative" | "delta";
export type HistogramKind = "explicit" | "exponential";

interface Distribution {
  count: number;
  sum: number;
  readonly buckets: Map<number, number>;
}

const BOUNDS_MS = [5, 10, 25, 50, 75, 100, 250, 500, 750, 1000, 2500, 5000, 7500, 10_000];
const SCALE = 2;

/** One process's metrics SDK: it keeps the running totals, and writes each reading as OTLP/JSON. */
export class Meter {
  readonly #isDelta: boolean;
  readonly #histograms: HistogramKind;
  readonly #totals = new Map<string, number>();
  readonly #distributions = new Map<string, Distribution>();
  #start: number;
  #now = 0;
  #metrics: object[] = [];

  constructor(startedAt: number, temporality: Temporality, histograms: HistogramKind) {
    this.#start = startedAt;
    this.#isDelta = temporality === "delta";
    this.#histograms = histograms;
  }

  /** The metrics that `record` writes, stamped `now`. */
  collect(now: number, record: () => void): object[] {
    this.#now = now;
    this.#metrics = [];
    record();
    if (this.#isDelta) {
      this.#start = now;
      this.#totals.clear();
      this.#distributions.clear();
    }
    return this.#metrics;
  }

  gauge(name: string, unit: string, value: number): void {
    const point = { timeUnixNano: nanos(this.#now), asDouble: rounded(value) };
    this.#metrics.push({ name, unit, gauge: { dataPoints: [point] } });
  }

  /** An up-down counter, which stays cumulative whatever the exporter prefers. */
  level(name: string, unit: string, value: number, attributes: Attributes = {}): void {
    const dataPoints = [{ timeUnixNano: nanos(this.#now), attributes: keyValues(attributes), asInt: String(value) }];
    this.#metrics.push({ name, unit, sum: { aggregationTemporality: 2, dataPoints } });
  }

  counter(name: string, unit: string, increase: number, attributes: Attributes = {}): void {
    const key = name + JSON.stringify(attributes);
    const total = (this.#totals.get(key) ?? 0) + increase;
    this.#totals.set(key, total);
    this.#metrics.push({
      name,
      unit,
      sum: { isMonotonic: true, ...this.#body(attributes, { asDouble: rounded(total) }) },
    });
  }

  /** A series exists only once it has had a value. */
  durations(name: string, unit: "s" | "ms", valuesMs: readonly number[], attributes: Attributes = {}): void {
    const key = name + JSON.stringify(attributes);
    const held = this.#distributions.get(key) ?? { count: 0, sum: 0, buckets: new Map<number, number>() };
    const msPerUnit = unit === "s" ? 1000 : 1;
    const isExplicit = this.#histograms === "explicit";
    for (const ms of valuesMs) {
      const index = isExplicit
        ? BOUNDS_MS.findLastIndex((bound) => bound < ms) + 1
        : Math.ceil(Math.log2(ms / msPerUnit) * 2 ** SCALE) - 1;
      held.buckets.set(index, (held.buckets.get(index) ?? 0) + 1);
      held.count++;
      held.sum += ms / msPerUnit;
    }
    if (held.count === 0) return;
    this.#distributions.set(key, held);

    const offset = isExplicit ? 0 : Math.min(...held.buckets.keys());
    const last = isExplicit ? BOUNDS_MS.length : Math.max(...held.buckets.keys());
    const bucketCounts = Array.from({ length: last - offset + 1 }, (_, i) => String(held.buckets.get(offset + i) ?? 0));
    const point = {
      count: String(held.count),
      sum: rounded(held.sum),
      ...(isExplicit
        ? { bucketCounts, explicitBounds: BOUNDS_MS.map((bound) => bound / msPerUnit) }
        : { scale: SCALE, positive: { offset, bucketCounts } }),
    };
    this.#metrics.push({
      name,
      unit,
      [isExplicit ? "histogram" : "exponentialHistogram"]: this.#body(attributes, point),
    });
  }

  #body(attributes: Attributes, value: object): object {
    const times = { startTimeUnixNano: nanos(this.#start), timeUnixNano: nanos(this.#now) };
    return {
      aggregationTemporality: this.#isDelta ? 1 : 2,
      dataPoints: [{ ...times, attributes: keyValues(attributes), ...value }],
    };
  }
}

function rounded(value: number): number {
  return Math.round(value * 1e5) / 1e5;
}
