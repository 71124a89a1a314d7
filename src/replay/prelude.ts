import { ceilTo, floorTo } from "../core/time.ts";
import { overriding, type Series, type Source, seriesKey } from "../sources/source.ts";
import { sliceOf } from "./read-ahead.ts";

/** A known-good recording, and the time of its last record. */
export interface Prelude {
  readonly source: Pick<Source, "series">;
  readonly last: number;
}

/** The same source, with the prelude's series moved in time so that they end at `start`, which begins a bucket. */
export function withPrelude<Inner extends Source>(
  source: Inner,
  prelude: Prelude,
  start: number,
  bucketMs: number,
): Inner {
  const shift = start - ceilTo(prelude.last + 1, bucketMs);
  return overriding(source, {
    async series(query) {
      const own = await source.series(query);
      const stepMs = own.resolutionMs;
      const before = { from: floorTo(query.from, stepMs), to: Math.min(query.to, floorTo(start, stepMs)) };
      if (before.to <= before.from) return own;
      const earlier = await prelude.source.series({ ...query, from: before.from - shift, to: before.to - shift });
      const joined = new Map<string, Series>();
      for (const series of earlier.items) {
        const moved = sliceOf({ ...series, times: series.times.map((time) => floorTo(time + shift, stepMs)) }, before);
        if (moved) joined.set(seriesKey(series), moved);
      }
      for (const series of own.items) joined.set(seriesKey(series), join(joined.get(seriesKey(series)), series));
      return { ...own, items: [...joined.values()], truncated: own.truncated || earlier.truncated };
    },
  });
}

function join(first: Series | undefined, second: Series): Series {
  if (!first) return second;
  const later = new Map(Object.entries(second.values));
  const columns = Object.entries(first.values).map(([name, column]) => [name, [...column, ...(later.get(name) ?? [])]]);
  return { ...second, times: [...first.times, ...second.times], values: Object.fromEntries(columns) };
}
