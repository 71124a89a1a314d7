import { floorTo, type Window } from "../core/time.ts";
import { eachInTurns } from "../core/turns.ts";
import type { Column, Reading, Series, SeriesQuery, Source } from "../sources/source.ts";

/** Stretches grow or shrink until they hold about this many points. */
const STRETCH_POINTS = 200_000;
const FIRST_STRETCH_BUCKETS = 64;

interface Stretch extends Window {
  readonly reading: Reading<Series>;
  /** The buckets that hold anything, ascending. */
  readonly busy: readonly number[];
}

/** Answers detection's query for each next bucket from one query for many. An answer holds only what was asked for. */
export class ReadAhead {
  readonly #source: Pick<Source, "series">;
  readonly #bucketMs: number;
  readonly #end: number;
  #stretch: Stretch | undefined;
  /** From here to the stretch there is nothing. */
  #knownFrom = 0;
  #buckets = FIRST_STRETCH_BUCKETS;

  constructor(source: Pick<Source, "series">, bucketMs: number, end: number) {
    this.#source = source;
    this.#bucketMs = bucketMs;
    this.#end = end;
  }

  async series(query: SeriesQuery): Promise<Reading<Series>> {
    const { from, to, stepMs, families, subjects, name, detail } = query;
    const narrowed = [families, subjects, name, detail].some((part) => part !== undefined);
    const stretch = this.#stretch;
    const isHeld = stretch && from >= this.#knownFrom && to <= stretch.to;
    if (narrowed || stepMs !== this.#bucketMs || !isHeld) return this.#source.series(query);
    const { reading } = stretch;
    const items: Series[] = [];
    await eachInTurns(reading.items, (series) => {
      const slice = sliceOf(series, query);
      if (slice) items.push(slice);
    });
    return { ...reading, items };
  }

  /** The first bucket from `time` on that holds anything, or else the end. */
  async nextBusy(time: number): Promise<number> {
    this.#knownFrom = floorTo(time, this.#bucketMs);
    for (let from = this.#knownFrom; from < this.#end; ) {
      const { busy, to } = await this.#stretchAt(from);
      const found = busy[indexFrom(busy, from)];
      if (found !== undefined) return found;
      from = to;
    }
    return this.#end;
  }

  async #stretchAt(from: number): Promise<Stretch> {
    if (this.#stretch && from >= this.#stretch.from && from < this.#stretch.to) return this.#stretch;
    const buckets = this.#buckets;
    const to = Math.min(Math.max(this.#end, from + this.#bucketMs), from + buckets * this.#bucketMs);
    const reading = await this.#source.series({ from, to, stepMs: this.#bucketMs });
    const points = reading.items.reduce((sum, { times }) => sum + times.length, 1);
    this.#buckets = Math.max(1, Math.min(4 * buckets, Math.floor((buckets * STRETCH_POINTS) / points)));
    if (reading.truncated && this.#buckets < buckets) return this.#stretchAt(from);
    const busy = new Set<number>();
    await eachInTurns(reading.items, ({ times }) => {
      for (const time of times) busy.add(time);
    });
    this.#stretch = { from, to, reading, busy: [...busy].sort((a, b) => a - b) };
    return this.#stretch;
  }
}

/** The part of a series that lies in a window, if any does. */
export function sliceOf(series: Series, { from, to }: Window): Series | undefined {
  const [start, end] = [indexFrom(series.times, from), indexFrom(series.times, to)];
  if (start === end) return undefined;
  const columns: Readonly<Record<string, Column>> = series.values;
  // A copy already has its shape, which spares building one for each series in each bucket.
  const sliced: Record<string, Column | undefined> = { ...columns };
  for (const measure in sliced) sliced[measure] = sliced[measure]?.slice(start, end);
  const values: object = sliced;
  return { ...series, times: series.times.slice(start, end), values } as Series;
}

function indexFrom(times: readonly number[], time: number): number {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((times[middle] ?? time) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
