import type { Window } from "../../core/time.ts";
import type { Catalog } from "../engine/catalog.ts";
import { rollUpMetric, type StreamPoint } from "./metrics.ts";
import type { AppendRollup } from "./tables.ts";

export type PointRow = [
  series: number,
  stream: number,
  time: number,
  cumulative: boolean,
  start: number,
  value: number,
  count: number,
  bounds: string | null,
  counts: string | null,
];

/** Rolls up the metric points in a window. */
export class PointRollup {
  readonly #catalog: Catalog;
  readonly #window: Window;
  readonly #bucketMs: number;
  readonly #append: AppendRollup;
  #series = 0;
  #bounds: { readonly text: string | null; readonly numbers: number[] } = { text: null, numbers: [] };
  #points: StreamPoint[] = [];

  constructor(catalog: Catalog, window: Window, bucketMs: number, append: AppendRollup) {
    this.#catalog = catalog;
    this.#window = window;
    this.#bucketMs = bucketMs;
    this.#append = append;
  }

  /** Takes the points by series and then time, with those that lead up to the window. */
  add([series, stream, time, cumulative, start, value, count, bounds, counts]: PointRow): void {
    if (series !== this.#series) this.finishSeries();
    this.#series = series;
    const distribution = counts ? { bounds: this.#boundsIn(bounds), counts: numbersIn(counts) } : undefined;
    this.#points.push({ stream, time, cumulative, start, value, count, distribution });
  }

  /** To be called after the last point. */
  finishSeries(): void {
    const kind = this.#catalog.series.values.get(this.#series)?.kind;
    for (const { bucket, value, max, count, p95 } of kind ? rollUpMetric(kind, this.#points, this.#bucketMs) : []) {
      if (bucket >= this.#window.from) this.#append("readings", [bucket, this.#series, value, max, count, p95]);
    }
    this.#points = [];
  }

  /** One point's bounds are nearly always those of the last. */
  #boundsIn(text: string | null): number[] {
    if (text !== this.#bounds.text) this.#bounds = { text, numbers: numbersIn(text) };
    return this.#bounds.numbers;
  }
}

function numbersIn(list: string | null): number[] {
  return list ? list.split(",").map(Number) : [];
}
