import { floorTo, MINUTE, toInstant } from "../../../src/core/time.ts";
import type { Detection, Signal } from "../../../src/detect/signal.ts";
import type { Reading, RequestSeries, SeriesQuery, Source } from "../../../src/sources/source.ts";
import type { Service, World } from "../world.ts";

export const START = Date.parse("2027-03-01T12:00:00Z");
export const BUCKET = MINUTE;
/** Services have been sending since then. */
const FIRST = START - 30 * BUCKET;
const TIMING = { meanMs: 50, p50Ms: 50, p95Ms: 75, logMean: Math.log(50), logSd: 0.25 };
const STEADY = { ...TIMING, selfMeanMs: 50, selfP50Ms: 50, selfLogMean: Math.log(50), selfLogSd: 0.25 };

const refOf = ({ name }: Service) => ({ subject: name, environment: "", namespace: "" });
const seriesRefOf = (service: Service) =>
  ({ ...refOf(service), family: "requests", name: "GET /", detail: "" }) as const;

/** Two requests a second. */
function loadOf(service: Service, from: number, to: number): { count: number; errors: number } {
  const [good, errors] = (["healthy", "failing"] as const).map((as) => Math.ceil(service.spent(as, from, to) / 500));
  return { count: good + errors, errors };
}

/** The services' telemetry, stamped with the true time. Each read of series first waits on `io`. */
export function sourceOf({ services, time }: World, io: () => Promise<void>): Source {
  const reading = <Item>(items: Item[], resolutionMs = BUCKET): Reading<Item> => ({
    items,
    resolutionMs,
    completeThrough: floorTo(time.clock(), BUCKET),
    truncated: false,
  });

  function seriesOf(service: Service, { from, to, stepMs = BUCKET }: SeriesQuery): RequestSeries[] {
    const [times, counts, errors]: number[][] = [[], [], []];
    for (let at = floorTo(Math.max(from, FIRST), stepMs); at < Math.min(to, time.now()); at += stepMs) {
      const load = loadOf(service, at, Math.min(at + stepMs, time.now()));
      if (load.count === 0) continue;
      times.push(at);
      counts.push(load.count);
      errors.push(load.errors);
    }
    const steady = Object.fromEntries(Object.entries(STEADY).map(([name, level]) => [name, times.map(() => level)]));
    const values = { ...steady, count: counts, errors, ownErrors: errors } as RequestSeries["values"];
    return times.length > 0 ? [{ ...seriesRefOf(service), times, values }] : [];
  }

  const nothing = async () => reading([]);
  const seen = () => ({ kind: "service", version: "", firstSeen: FIRST, lastSeen: time.now() }) as const;
  return {
    async series(query) {
      if (query.name === "" || query.families?.includes("requests") === false) return nothing();
      await io();
      const asked = services.filter(({ name }) => query.subjects?.some(({ subject }) => subject === name) ?? true);
      return reading(
        asked.flatMap((service) => seriesOf(service, query)),
        query.stepMs,
      );
    },
    subjects: async () => reading(services.map((service) => ({ ...refOf(service), ...seen() }))),
    edges: nothing,
    spans: nothing,
    logs: nothing,
    changes: nothing,
  };
}

/** A careless detector: it goes by the last bucket alone, so it also stops firing when a service falls silent. */
export function detectionOf(services: readonly Service[], { time }: World): Detection {
  let through = 0;
  const signalOf = (service: Service): Signal[] => {
    const { count, errors } = loadOf(service, through - BUCKET, Math.min(through, time.now()));
    if (errors === 0) return [];
    const series = seriesRefOf(service);
    const levels = { normal: 0, limit: 0.02, level: errors / count };
    return [
      {
        ...refOf(service),
        ...{ key: `errors ${service.name}`, origin: "detector", kind: "errors", severity: "critical" },
        onsetAt: toInstant(floorTo(service.outages.findLast((at) => at < through) ?? through, BUCKET)),
        summary: `${service.name} is failing.`,
        series,
        breach: { ...levels, measure: "error-share", series, firedAt: toInstant(through) },
      },
    ];
  };
  return {
    async advance(now) {
      through = floorTo(now, BUCKET);
    },
    firing: () => services.flatMap(signalOf),
    lapsed: () => new Set(),
    health: () => [],
    through: () => through,
    expect() {},
  };
}
