import { entryOf } from "../../core/maps.ts";
import { sum, weightedMean } from "../../core/statistics.ts";
import type { SubjectRef } from "../../core/subject.ts";
import type { Labels } from "../naming.ts";
import { type MetricSeries, seriesKey } from "../source.ts";
import type { Row } from "./client.ts";
import type { Measure } from "./promql.ts";
import type { Metric } from "./settings.ts";

export interface Measured {
  readonly measure: Measure;
  readonly row: Row;
  readonly about: SubjectRef;
}

type Cell = Partial<Record<Measure, number>>;

const SERVER_FAULTS = /^(Unknown|DeadlineExceeded|Unimplemented|Internal|Unavailable|DataLoss)$/i;

function detailOf(labels: Labels, naming: ReadonlySet<string>): string {
  const pairs = Object.entries(labels).filter(([label]) => label !== "__name__" && !naming.has(label));
  // A failure is known by its status, and gRPC's codes are words.
  if (SERVER_FAULTS.test(labels.grpc_code?.replaceAll("_", "") ?? "")) pairs.push(["status", "error"]);
  return pairs
    .map(([label, value]) => `${label}=${value}`)
    .sort()
    .join(",");
}

/** Several rows are one series when their labels differ only in ways that name the same subject. */
export function seriesOf(
  metric: Metric,
  measured: readonly Measured[],
  { naming, stepMs, query }: { naming: ReadonlySet<string>; stepMs: number; query: string },
): MetricSeries[] {
  const { name, kind, unit } = metric;
  const found = new Map<
    string,
    { ref: Omit<MetricSeries, "times" | "values">; parts: Map<string, Map<number, Cell>> }
  >();
  for (const { measure, row, about } of measured) {
    const ref = { ...about, family: "metrics", name, detail: detailOf(row.labels, naming), kind, unit, query } as const;
    const { parts } = entryOf(found, seriesKey(ref), () => ({ ref, parts: new Map() }));
    const cells = entryOf(parts, JSON.stringify(Object.entries(row.labels).sort()), () => new Map<number, Cell>());
    for (const [end, value] of row.points) entryOf(cells, end - stepMs, (): Cell => ({}))[measure] = value;
  }
  return [...found.values()].flatMap(({ ref, parts }) => {
    const all = [...parts.values()];
    const times = [...new Set(all.flatMap((cells) => [...cells.keys()]))].sort((a, b) => a - b);
    const merged = times.map((time) =>
      merge(
        kind,
        all.flatMap((cells) => cells.get(time) ?? []),
      ),
    );
    const column = (measure: Measure): (number | null)[] => merged.map((cell) => cell[measure] ?? null);
    const values = { value: column("value"), max: column("max"), count: column("count"), p95: column("p95") };
    return times.length > 0 ? { ...ref, times, values } : [];
  });
}

function merge(kind: Metric["kind"], cells: readonly Cell[]): Cell {
  if (cells.length === 1) return cells[0] ?? {};
  const fold = (
    measure: Measure,
    combine: (known: { value: number; weight: number }[]) => number,
  ): number | undefined => {
    const known = cells.flatMap(({ [measure]: value, count }) =>
      value === undefined ? [] : { value, weight: count ?? 1 },
    );
    return known.length > 0 ? combine(known) : undefined;
  };
  const total = (known: readonly { value: number }[]): number => sum(known.map(({ value }) => value));
  return {
    value: fold("value", kind === "counter" ? total : weightedMean),
    max: fold("max", (known) => Math.max(...known.map(({ value }) => value))),
    count: fold("count", total),
    p95: fold("p95", weightedMean),
  };
}
