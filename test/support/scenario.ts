import type { Window } from "../../src/core/time.ts";
import type { Edge, Reading, Series, SeriesQuery, Source } from "../../src/sources/source.ts";

/** A Monday, at midnight. */
export const START = Date.parse("2027-03-01T00:00:00Z");

/** One bucket of a service. Left out, it serves 100 requests of 50 ms with no errors. */
export interface Load {
  readonly count?: number;
  readonly errors?: number;
  readonly ms?: number;
  readonly gauges?: Record<string, number>;
  /** Increases per second, by "name{labels}". */
  readonly counters?: Record<string, number>;
}

/** `chance` is the same for a service and time, however often it is asked. Undefined is silence. */
export type Behaviour = (minute: number, chance: number) => Load | undefined;

export const ref = (subject: string) => ({ subject, environment: "", namespace: "" });

function chanceAt(subject: string, time: number): number {
  let hash = Math.floor((time - START) / 1000);
  for (const character of `${subject}..`) hash = Math.imul(hash ^ (hash >>> 15) ^ character.charCodeAt(0), 0x2c1b3c6d);
  return ((hash ^ (hash >>> 13)) >>> 0) / 2 ** 32;
}

/** A source that works out its series from how each service behaves, so that weeks cost no storage. */
export function scenario(services: Record<string, Behaviour>, calls: [string, string][] = [], bucketMs = 30_000) {
  const reading = <Item>(items: Item[]): Reading<Item> => ({
    items,
    resolutionMs: bucketMs,
    completeThrough: Number.MAX_SAFE_INTEGER,
    truncated: false,
  });

  function seriesOf(subject: string, behaviour: Behaviour, { from, to }: Window): Series[] {
    const found = new Map<string, { times: number[]; values: Record<string, unknown[]> }>();
    const add = (identity: { name: string; [more: string]: string }, time: number, row: object) => {
      const key = identity.name + (identity.detail ?? "");
      const series = found.get(key) ?? { ...ref(subject), detail: "", ...identity, times: [], values: {} };
      found.set(key, series);
      series.times.push(time);
      for (const [measure, value] of Object.entries(row)) {
        series.values[measure] ??= [];
        series.values[measure].push(value);
      }
    };
    for (let time = Math.max(START, Math.floor(from / bucketMs) * bucketMs); time < to; time += bucketMs) {
      const chance = chanceAt(subject, time);
      const load = behaviour((time - START) / 60_000, chance);
      if (!load) continue;
      const { count = 100, errors = 0, gauges = {}, counters = {} } = load;
      const ms = (load.ms ?? 50) * (0.95 + chance / 10);
      const timing = { meanMs: ms, p50Ms: ms, p95Ms: ms * 1.5, logMean: Math.log(ms), logSd: 0.25 };
      const self = { selfMeanMs: ms, selfP50Ms: ms, selfLogMean: Math.log(ms), selfLogSd: 0.25, ownErrors: errors };
      if (count > 0) add({ family: "requests", name: "GET /" }, time, { count, errors, ...timing, ...self });
      for (const [kind, metrics] of Object.entries({ level: gauges, counter: counters })) {
        for (const [text, value] of Object.entries(metrics)) {
          const [name = "", detail = ""] = text.split(/[{}]/);
          add({ family: "metrics", name, detail, kind, unit: "" }, time, { value, max: value, count: null, p95: null });
        }
      }
    }
    return [...found.values()] as unknown as Series[];
  }

  const series = async (query: SeriesQuery) =>
    reading(
      Object.entries(services)
        .filter(([name]) => query.subjects?.some(({ subject }) => subject === name) ?? true)
        .flatMap(([name, behaviour]) => seriesOf(name, behaviour, query))
        .filter(({ family, name }) => (query.families?.includes(family) ?? true) && (query.name ?? name) === name),
    );
  const edges = calls.map(
    ([caller, callee]): Edge => ({ caller: ref(caller), callee: ref(callee), calls: 1, errors: 0 }),
  );
  const seen = { kind: "service", version: "", firstSeen: START, lastSeen: Number.MAX_SAFE_INTEGER } as const;
  const source: Source = {
    series,
    edges: async () => reading(edges),
    subjects: async ({ to }) =>
      reading(to > START ? Object.keys(services).map((name) => ({ ...ref(name), ...seen })) : []),
    spans: async () => reading([]),
    logs: async () => reading([]),
    changes: async () => reading([]),
  };
  return { ...source, agentSpans: async () => [] };
}

export const steady: Behaviour = () => ({});

/** Behaves like `trouble` from one minute to another, and otherwise like `usual`. */
export function between(from: number, to: number, trouble: Load | undefined, usual: Load = {}): Behaviour {
  return (minute) => (minute >= from && minute < to ? trouble : usual);
}
