import type { JsonObject } from "../../core/json.ts";
import { type Clock, floorTo, MINUTE, SECOND, type Window } from "../../core/time.ts";
import { textOf } from "../../telemetry/otlp/values.ts";
import { metricRole } from "../metric-role.ts";
import type { MetricSeries } from "../source.ts";
import type { Cell } from "./cells.ts";
import { among, assign, field, IDENTITY, pipe, quoted, timeframe } from "./dql.ts";
import type { Fetched } from "./history.ts";
import type { DqlPort } from "./port.ts";
import { listOf, numberOf, subjectOf, textsOf, timeOf } from "./records.ts";
import { MOST_RECORDS } from "./transport.ts";

interface Metric extends Pick<MetricSeries, "name" | "kind" | "unit"> {
  readonly labels: readonly string[];
  /** The dimensions that say whose it is, down to the instance. */
  readonly owners: readonly string[];
}

const MOST_METRICS = 30;
const CATALOGUE_LIFE = 10 * MINUTE;
/** Spans already tell of symptoms, so those metrics come last. */
const PREFERENCE = ["resource", "host", "unknown", "symptom"];
const OWNER =
  /^(service\.(name|namespace|instance\.id)|dt\.service\.name|deployment\.environment(\.name)?|k8s\.(workload|pod)\.name|host\.name)$/;
const OF_RESOURCE =
  /^(dt|service|deployment|k8s|host|process|container|telemetry|otel|os|cloud|metric|aws|azure|gcp)\./;
const KINDS: Readonly<Record<string, Metric["kind"]>> = {
  count: "counter",
  counter: "counter",
  histogram: "histogram",
};
const UNITS: Readonly<Record<string, string>> = {
  Second: "s",
  MilliSecond: "ms",
  MicroSecond: "us",
  NanoSecond: "ns",
  Byte: "By",
  Percent: "%",
  Ratio: "1",
  Count: "",
  Unspecified: "",
};

/** Grail keeps metrics by the minute. A minute's value goes into its last bucket, which closes when the minute does. */
export class Metrics {
  readonly #port: DqlPort;
  readonly #chosen: readonly string[] | undefined;
  readonly #clock: Clock;
  #catalogue: { readonly until: number; readonly metrics: readonly Metric[] } | undefined;

  constructor(port: DqlPort, chosen: readonly string[] | undefined, clock: Clock) {
    this.#port = port;
    this.#chosen = chosen;
    this.#clock = clock;
  }

  statement(name: string, window: Window): string | undefined {
    const metric = this.#catalogue?.metrics.find((one) => one.name === name);
    return metric && timeseriesOf(metric, window);
  }

  async fetch({ from, to }: Window, bucketMs: number): Promise<Fetched<Cell>> {
    const minutes = { from: floorTo(from, MINUTE), to: floorTo(to, MINUTE) };
    const metrics = minutes.from < minutes.to ? await this.#known() : [];
    const [first, ...others] = metrics.map((metric) => timeseriesOf(metric, minutes));
    if (!first) return { rows: [], truncated: false, tooLong: false };
    const { records, truncated } = await this.#port.run(pipe(first, ...others.map((one) => `append [${one}]`)));
    const rows = records.flatMap((record) => {
      const metric = metrics.find(({ name }) => name === record.metric);
      return metric ? cellsOf(record, metric, bucketMs).filter(({ time }) => time >= from && time < to) : [];
    });
    return { rows, truncated, tooLong: truncated && records.length < MOST_RECORDS };
  }

  async #known(): Promise<readonly Metric[]> {
    if (this.#chosen?.length === 0) return [];
    if (this.#catalogue && this.#clock() < this.#catalogue.until) return this.#catalogue.metrics;
    const { records } = await this.#port.run(catalogueStatement(this.#chosen));
    const rank = (metric: Metric): number => PREFERENCE.indexOf(metricRole({ ...metric, detail: "" }).kind);
    const ranked = records.map(metricOf).sort((a, b) => rank(a) - rank(b));
    const metrics = this.#chosen ? ranked : ranked.slice(0, MOST_METRICS);
    this.#catalogue = { until: this.#clock() + (metrics.length > 0 ? CATALOGUE_LIFE : 0), metrics };
    return metrics;
  }
}

export function catalogueStatement(chosen: readonly string[] | undefined): string {
  const ofServices = 'in(dimensions, {"service.name"}) and not startsWith(metric.key, "dt.")';
  return pipe(
    'load "/dt/platform/metrics.metadata"',
    `filter ${chosen ? among("metric.key", chosen) : `${ofServices} and not startsWith(metric.key, "nightdesk.")`}`,
    "fields metric.key, kind, unit, dimensions",
    "sort metric.key asc",
  );
}

function metricOf(record: JsonObject): Metric {
  const [unit, dimensions] = [textOf(record.unit), textsOf(record.dimensions).sort()];
  return {
    name: textOf(record["metric.key"]),
    kind: KINDS[textOf(record.kind).toLowerCase()] ?? "level",
    unit: UNITS[unit] ?? unit,
    labels: dimensions.filter((name) => !OF_RESOURCE.test(name)),
    owners: dimensions.filter((name) => OWNER.test(name)),
  };
}

function timeseriesOf({ name, kind, labels, owners }: Metric, window: Window): string {
  const key = field(name);
  const combine = kind === "counter" ? "sum" : "avg";
  const counted = kind === "histogram";
  const each = { own: `${combine}(${key})`, ...(counted && { seen: `sum(${key}, rollup: total)` }) };
  const across = { value: `${combine}(own[])`, ...(counted && { count: "sum(seen[])" }) };
  // After `timeseries`, a field that it did not group by is an error rather than null.
  const identity = Object.entries(IDENTITY).map(([part, expression]) => [
    part,
    expression.replace(/([a-z\d]+\.[\w.]+), /g, (whole, dimension) => (owners.includes(dimension) ? whole : "")),
  ]);
  const by = ["timeframe", "interval", assign(Object.fromEntries(identity)), ...labels.map(field)];
  return pipe(
    `timeseries {${assign(each)}}, by: {${[...owners, ...labels].map(field).join(", ")}}, interval: 1m, ${timeframe(window)}`,
    `summarize {${assign({ ...across, highest: "max(own[])" })}}, by: {${by.join(", ")}}`,
    `fieldsAdd metric = ${quoted(name)}`,
  );
}

function cellsOf(record: JsonObject, { name, kind, unit, labels }: Metric, bucketMs: number): Cell[] {
  const pairs = labels.flatMap((label) => (textOf(record[label]) ? [`${label}=${textOf(record[label])}`] : []));
  const head = { ...subjectOf(record), family: "metrics", name, detail: pairs.join(","), kind, unit } as const;
  const start = timeOf((record.timeframe as JsonObject | undefined)?.start);
  const intervalMs = (numberOf(record.interval) ?? 0) / 1e6;
  const per = kind === "counter" ? intervalMs / SECOND : 1;
  const [highest, counts] = [listOf(record.highest), listOf(record.count)];
  return listOf(record.value).flatMap((given, index) => {
    const value = numberOf(given);
    if (value === null) return [];
    const max = (numberOf(highest[index]) ?? value) / per;
    const time = floorTo(start + (index + 1) * intervalMs - 1, bucketMs);
    return [{ head, time, values: { value: value / per, max, count: numberOf(counts[index]), p95: null } }];
  });
}
