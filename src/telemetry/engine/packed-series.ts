import { setImmediate } from "node:timers/promises";
import type { Column, Reading, Series, SeriesFamily } from "../../sources/source.ts";
import { FAMILIES } from "./series-reads.ts";

/**
 * A message between threads is read in one piece, which for many series would hold up the guard for most of a second.
 * Text and typed arrays cross at the speed of a copy, and are made into series again a part at a time.
 */
export interface PackedSeries {
  /** JSON of the series, with `times` as their number and no `values`. */
  readonly heads: string;
  /** Each series' times, and then its columns. */
  readonly numbers: Float64Array;
  /** 1 where the number stands for a null. */
  readonly gaps: Uint8Array;
}

const PART = { series: 500, numbers: 50_000 };

const MEASURES = Object.fromEntries(
  Object.entries(FAMILIES).map(([family, { measures }]) => [family, Object.keys(measures)]),
) as Record<SeriesFamily, string[]>;

export function packSeries(reading: Reading<Series>): Reading<PackedSeries> {
  const items: PackedSeries[] = [];
  let [start, size] = [0, 0];
  reading.items.forEach(({ family, times }, index) => {
    const end = index + 1;
    size += times.length * (1 + MEASURES[family].length);
    if (end - start < PART.series && size < PART.numbers && end < reading.items.length) return;
    items.push(packPart(reading.items.slice(start, end), size));
    [start, size] = [end, 0];
  });
  return { ...reading, items };
}

function packPart(part: readonly Series[], size: number): PackedSeries {
  const [numbers, gaps] = [new Float64Array(size), new Uint8Array(size)];
  let at = 0;
  const put = (column: Column = []): void => {
    for (const value of column) {
      if (value === null) gaps[at++] = 1;
      else numbers[at++] = value;
    }
  };
  const heads = part.map((series) => {
    const columns: Readonly<Record<string, Column>> = series.values;
    put(series.times);
    for (const measure of MEASURES[series.family]) put(columns[measure]);
    return { ...series, times: series.times.length, values: null };
  });
  return { heads: JSON.stringify(heads), numbers, gaps };
}

export async function unpackSeries(reading: Reading<PackedSeries>): Promise<Reading<Series>> {
  const items: Series[] = [];
  for (const part of reading.items) {
    if (items.length > 0) await setImmediate();
    items.push(...unpackPart(part));
  }
  return { ...reading, items };
}

function unpackPart({ heads, numbers, gaps }: PackedSeries): Series[] {
  let at = 0;
  const take = (length: number): Column => {
    const column = new Array<number | null>(length);
    for (let index = 0; index < length; index++, at++) column[index] = gaps[at] ? null : (numbers[at] as number);
    return column;
  };
  const part = JSON.parse(heads);
  for (const series of part) {
    const length: number = series.times;
    series.times = take(length);
    series.values = {};
    for (const measure of MEASURES[series.family as SeriesFamily]) series.values[measure] = take(length);
  }
  return part;
}
