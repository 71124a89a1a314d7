import { ceilTo, floorTo, type Window } from "../../core/time.ts";
import type { Reading, SeriesFamily, SubjectInfo } from "../../sources/source.ts";
import type { RecordTable } from "../rollup/tables.ts";
import type { TelemetryStore } from "../store.ts";
import { readChanges, readLogs, readSpans } from "./record-reads.ts";
import { FAMILIES, type Found, readEdges, readSeries } from "./series-reads.ts";
import type { Tables } from "./tables.ts";

export type Reads = Pick<TelemetryStore, "subjects" | "series" | "edges" | "spans" | "logs" | "changes" | "extent">;

/** What every store answers in the same way from its tables. */
export function readsOf(tables: Tables, bucketMs: number, completeThrough: () => number): Reads {
  /** Brings the window's rollups up to date, and returns it widened to the start of its first step. */
  async function refresh(sources: readonly RecordTable[], { from, to }: Window, stepMs: number): Promise<Window> {
    const window = { from: floorTo(from, stepMs), to };
    await tables.refresh(sources, window);
    return window;
  }

  function reading<Item>(found: Found<Item>, resolutionMs: number): Reading<Item> {
    return { ...found, resolutionMs, completeThrough: completeThrough() };
  }

  return {
    async subjects(window) {
      const { from, to } = await refresh(["spans"], window, bucketMs);
      const { presence, subjects } = tables.catalog;
      const items = [...presence.bySubject.keys()].flatMap((subject): SubjectInfo[] => {
        const known = presence.describe(subject, to);
        return known && known.lastSeen >= from ? [{ ...subjects.get(subject), ...known }] : [];
      });
      return reading({ items, truncated: false }, bucketMs);
    },
    async series(query) {
      const stepMs = Math.max(bucketMs, ceilTo(query.stepMs ?? 0, bucketMs));
      const families = query.families ?? (Object.keys(FAMILIES) as SeriesFamily[]);
      const sources = families.map((family) => FAMILIES[family].source);
      const window = await refresh(sources, query, stepMs);
      return reading(await readSeries(tables, { ...query, ...window, stepMs, families }), stepMs);
    },
    async edges(window) {
      const items = await readEdges(tables, await refresh(["spans"], window, bucketMs));
      return reading({ items, truncated: false }, bucketMs);
    },
    spans: async (query) => reading(await readSpans(tables, query), 0),
    logs: async (query) => reading(await readLogs(tables, query), 0),
    changes: async (query) => reading({ items: await readChanges(tables, query), truncated: false }, 0),
    extent: async () => {
      const stints = tables.catalog.presence.all().filter(({ kind }) => kind !== "dependency");
      if (stints.length === 0) return undefined;
      return {
        first: stints.reduce((first, stint) => Math.min(first, stint.first), Infinity),
        last: stints.reduce((last, stint) => Math.max(last, stint.last), -Infinity),
      };
    },
  };
}
