import type { Redact } from "../core/redact.ts";
import { ceilTo, type Window } from "../core/time.ts";
import type { Reading, SeriesFamily, Source } from "./source.ts";

/** Telemetry that stays with its vendor. */
export interface OutsideSource {
  /** As people know it, such as "Prometheus". Signals and gaps carry it. */
  readonly name: string;
  /** Only the reads that it can answer. Each throws when it fails. */
  readonly reads: Partial<Source>;
  /** The families that its `series` has. It is never asked for others. */
  readonly families: readonly SeriesFamily[];
  /** Those of `families` that detection reads in every bucket. Default: all. */
  readonly watched?: readonly SeriesFamily[];
  /** How long its data takes to arrive. Detection stays this far behind. */
  readonly lagMs: number;
}

/** A vendor's error may quote the credential that it refuses, and what a source says of a failure is stored. */
export function discreet(source: OutsideSource, redact: Redact): OutsideSource {
  const hide = (error: unknown): never => {
    for (let one = error; one instanceof Error; one = one.cause) {
      Reflect.defineProperty(one, "message", { value: redact(one.message) });
    }
    throw error;
  };
  const tidy = (reading: Reading<unknown>): Reading<unknown> =>
    reading.failures ? { ...reading, failures: reading.failures.map(redact) } : reading;
  const reads = new Proxy(source.reads, {
    get(target, name): unknown {
      const read = Reflect.get(target, name);
      return typeof read === "function" ? (query: unknown) => read.call(target, query).then(tidy, hide) : read;
    },
  });
  return { ...source, reads };
}

/** The whole interface: what the vendor does not have is empty, and costs no query. */
export function asSource({ reads, families }: Pick<OutsideSource, "reads" | "families">, bucketMs: number): Source {
  const nothing = async ({ to }: Window, resolutionMs = 0): Promise<Reading<never>> => ({
    items: [],
    resolutionMs,
    completeThrough: to,
    truncated: false,
  });
  return {
    subjects: (window) => reads.subjects?.(window) ?? nothing(window),
    edges: (window) => reads.edges?.(window) ?? nothing(window),
    spans: (query) => reads.spans?.(query) ?? nothing(query),
    logs: (query) => reads.logs?.(query) ?? nothing(query),
    changes: (query) => reads.changes?.(query) ?? nothing(query),
    series(query) {
      const asked = families.filter((family) => query.families?.includes(family) ?? true);
      const stepMs = ceilTo(query.stepMs || bucketMs, bucketMs);
      if (asked.length === 0 || !reads.series) return nothing(query, stepMs);
      return reads.series({ ...query, stepMs, families: asked });
    },
  };
}
