import { groupBy, maxBy } from "../../core/lists.ts";
import { entryOf } from "../../core/maps.ts";
import { subjectKey } from "../../core/subject.ts";
import { floorTo } from "../../core/time.ts";
import { type Series, seriesKey } from "../source.ts";

type Head<One> = One extends Series ? Omit<One, "times" | "values"> : never;
export type SeriesHead = Head<Series>;
export type Measures = Readonly<Record<string, number | null>>;

/** Part of one bucket of one series. Several may share a bucket: one for each version, say. */
export interface Cell {
  readonly head: SeriesHead;
  readonly time: number;
  readonly values: Measures;
  /** Of a service's own requests. */
  readonly seen?: { readonly version: string; readonly first: number; readonly last: number };
}

type BySubject = ReadonlyMap<string, readonly Cell[]>;

function remembered<Result>(derive: (cells: readonly Cell[]) => Result): (cells: readonly Cell[]) => Result {
  const results = new WeakMap<readonly Cell[], Result>();
  return (cells) => results.get(cells) ?? (results.set(cells, derive(cells)).get(cells) as Result);
}

export const bySubject = remembered((cells): BySubject => groupBy(cells, ({ head }) => subjectKey(head)));

/** One cell for each subject, version and bucket, which is all that it takes to tell who was there. */
export const witnesses = remembered((cells): readonly Cell[] =>
  [...bySubject(cells).values()].flatMap((own) =>
    [...groupBy(own, ({ head, time, seen }) => `${time} ${head.family} ${seen?.version}`).values()].flatMap(
      (alike) => maxBy(alike, ({ seen }) => -(seen?.first ?? 0)) ?? [],
    ),
  ),
);

const TOTALS = new Set(["count", "errors", "ownErrors", "unanswered"]);

/** One series for each head, in steps of `stepMs`. */
export function toSeries(cells: readonly Cell[], stepMs: number): Series[] {
  const keys = new Map<SeriesHead, string>();
  const grouped = new Map<string, { head: SeriesHead; steps: Map<number, Measures[]> }>();
  for (const { head, time, values } of cells) {
    const key = entryOf(keys, head, () => seriesKey(head));
    const { steps } = entryOf(grouped, key, () => ({ head, steps: new Map() }));
    entryOf(steps, floorTo(time, stepMs), (): Measures[] => []).push(values);
  }
  return [...grouped.values()].map(({ head, steps }) => {
    const ordered = [...steps].sort(([a], [b]) => a - b);
    const columns = Object.keys(ordered[0]?.[1][0] ?? {}).map((measure) => [
      measure,
      ordered.map(([, parts]) => merged(measure, parts)),
    ]);
    return { ...head, times: ordered.map(([time]) => time), values: Object.fromEntries(columns) } as Series;
  });
}

function merged(measure: string, all: readonly Measures[]): number | null {
  if (all.length === 1) return all[0]?.[measure] ?? null;
  const parts = all.filter((part) => part[measure] !== null);
  if (parts.length === 0) return null;
  const total = (of: (part: Measures) => number): number => parts.reduce((sum, part) => sum + of(part), 0);
  const read = (part: Measures, name = measure): number => part[name] ?? 0;
  const weight = ({ count }: Measures): number => count || 1;
  const mean = (of: (part: Measures) => number): number => total((part) => of(part) * weight(part)) / total(weight);
  if (TOTALS.has(measure)) return total(read);
  if (measure === "max") return Math.max(...parts.map((part) => read(part)));
  if (!measure.endsWith("Sd")) return mean(read);
  const centre = measure.replace(/Sd$/, "Mean");
  const squares = mean((part) => read(part) ** 2 + read(part, centre) ** 2);
  return Math.sqrt(Math.max(0, squares - mean((part) => read(part, centre)) ** 2));
}
