import { formatDuration, formatNumber, formatPercent } from "../../core/format.ts";
import { subjectKey } from "../../core/subject.ts";
import { MINUTE, SECOND } from "../../core/time.ts";
import { type CallSeries, type RequestSeries, type SeriesRef, seriesKey } from "../../sources/source.ts";
import type { Frame } from "../frame.ts";
import { absenceRule } from "../rules/absence.ts";
import { levelRule, type Materiality } from "../rules/level.ts";
import { risesBy, shareRule } from "../rules/share.ts";
import type { Sample } from "../samples.ts";
import type { Target } from "../signal.ts";
import { GAUGE_LASTS_MS, SLOWER } from "./materiality.ts";
import { errorsPerRequest, meteredErrors, meteredTraffic } from "./metered.ts";
import { errorSeverity, latencySeverity, samplesOf, type Watch } from "./watch.ts";

const TYPICAL_SLOWER: Materiality = { ...SLOWER, lastsMs: 6 * SECOND, weight: 8 };
/** The slowest requests are noisy, so they have to be far slower, for longer. */
const TAIL_SLOWER: Materiality = { bad: "up", ratio: 3, change: 250, lastsMs: 2 * MINUTE, weight: 400 };
/** A busy host holds up its local calls for some seconds at a time. */
const LOSSIER: Materiality = { ...TYPICAL_SLOWER, change: 100, lastsMs: MINUTE };
const MORE_ERRORS = 0.02;

/**
 * A step that nearly always follows is missed as soon as it often does not. How often any other follows depends on the
 * mix of requests, so it has to all but stop, and a rare one is not watched.
 */
function skippedLimit(normal: number, usualPeak: number): number {
  if (normal < 0.05) return risesBy(0.3)(normal, usualPeak);
  return normal > 0.9 ? 1 : 1 - (1 - normal) / 10;
}

/** Reads each bucket of a request or call series, weighted by its count. */
function timed(
  ref: SeriesRef,
  value: (series: RequestSeries | CallSeries, index: number) => number | null | undefined,
): Watch["samples"] {
  const key = seriesKey(ref);
  return (frame) => {
    const series = frame.byKey.get(key);
    if (series?.family !== "requests" && series?.family !== "calls") return [];
    return samplesOf(
      series.times,
      (index) => value(series, index),
      (index) => series.values.count[index],
    );
  };
}

function describe({ family, subject, name, detail }: SeriesRef): string {
  return family === "calls" ? `calls from ${subject} to ${detail} (${name})` : `requests to ${subject} (${name})`;
}

/** A failed call is low severity by itself, because the caller may retry it or do without. */
export function errorWatch({ series, metric }: Target, bucketMs: number): Watch {
  return {
    kind: "errors",
    rule: shareRule(risesBy(MORE_ERRORS), bucketMs, metric?.kind === "level" ? GAUGE_LASTS_MS : undefined),
    samples:
      series.family === "metrics"
        ? (metric ? errorsPerRequest : meteredErrors)(series)
        : timed(series, ({ values }, index) => (values.errors[index] ?? 0) / (values.count[index] ?? 0)),
    severity: (share) => (series.family === "calls" ? "low" : errorSeverity(share)),
    summary: (share, { normal }) =>
      `${formatPercent(share)} of ${describe(series)} fail, against ${formatPercent(normal)} normally.`,
  };
}

export function latencyWatch({ series, measure }: Target, bucketMs: number): Watch {
  const tail = measure === "tail-latency";
  return {
    kind: "latency",
    rule: levelRule(tail ? TAIL_SLOWER : TYPICAL_SLOWER, bucketMs),
    samples: timed(series, ({ values }, index) =>
      tail ? values.p95Ms[index] : Math.exp(values.logMean[index] ?? Number.NaN),
    ),
    severity: (ms, { normal }) => latencySeverity(ms, normal),
    summary: (ms, { normal }) =>
      `${tail ? "The slowest 5% of" : "Typical"} ${describe(series)} take ${formatDuration(ms)}, ` +
      `against ${formatDuration(normal)} normally.`,
  };
}

export function gapWatch({ series }: Target, bucketMs: number): Watch {
  return {
    kind: "latency",
    rule: levelRule(LOSSIER, bucketMs),
    samples: timed(series, (calls, index) =>
      calls.family === "calls" ? Math.exp(calls.values.gapLogMean[index] ?? Number.NaN) : null,
    ),
    severity: () => "low",
    summary: (ms, { normal }) =>
      `Typical ${describe(series)} lose ${formatDuration(ms)} between the two, against ${formatDuration(normal)} normally.`,
  };
}

export function skippedWatch({ series }: Target, bucketMs: number): Watch {
  const childKey = seriesKey(series);
  const parentKey = seriesKey({ ...series, detail: "" });
  return {
    kind: "behaviour",
    rule: shareRule(skippedLimit, bucketMs),
    samples({ byKey }) {
      const parent = byKey.get(parentKey);
      if (parent?.family !== "steps") return [];
      const child = byKey.get(childKey);
      const followed = new Map(child?.times.map((time, index) => [time, child.values.count[index]]));
      const { count } = parent.values;
      return samplesOf(
        parent.times,
        (index, time) => Math.max(0, 1 - (followed.get(time) ?? 0) / (count[index] ?? 0)),
        (index) => count[index],
      );
    },
    severity: () => "low",
    summary: (share, { normal }) =>
      `In ${series.subject}, ${formatPercent(share)} of "${series.name}" spans end without "${series.detail}", ` +
      `against ${formatPercent(normal)} normally.`,
  };
}

/** The requests of one operation, or of all the subject's when the name is empty. */
export function requestsReader(ref: SeriesRef): (frame: Frame) => readonly RequestSeries[] {
  const key = ref.name ? seriesKey(ref) : subjectKey(ref);
  return (frame) =>
    (ref.name ? [frame.byKey.get(key)] : (frame.bySubject.get(key) ?? [])).filter(
      (series) => series?.family === "requests",
    );
}

/** Below this share of its normal traffic, a subject is as good as unreachable. */
const UNREACHABLE = 0.05;

/** One operation can be retired or renamed, so only a subject that loses nearly all of its traffic pages. */
export function rateWatch({ series }: Target): Watch {
  const requests = requestsReader(series);
  return {
    kind: "traffic",
    rule: absenceRule(),
    samples(frame): Sample[] {
      if (series.family === "metrics") {
        const traffic = [...meteredTraffic(frame, subjectKey(series))].sort(([a], [b]) => a - b);
        return traffic.map(([time, { requests, gauged }]) => ({
          time,
          value: gauged ? requests : (requests * SECOND) / frame.bucketMs,
          weight: 1,
        }));
      }
      const counts = new Map<number, number>();
      for (const { times, values } of requests(frame)) {
        times.forEach((time, index) => {
          counts.set(time, (counts.get(time) ?? 0) + (values.count[index] ?? 0));
        });
      }
      return samplesOf(frame.alive(), (_, time) => ((counts.get(time) ?? 0) * SECOND) / frame.bucketMs);
    },
    severity: (rate, { normal }) => (!series.name && rate < normal * UNREACHABLE ? "high" : "low"),
    summary: (rate, { normal }) =>
      series.family === "metrics"
        ? `The traffic of ${series.subject} has fallen to ${formatPercent(rate / normal)} of its normal level.`
        : `${series.subject}${series.name && ` (${series.name})`} serves ${formatNumber(rate)} requests a second, ` +
          `against ${formatNumber(normal)} normally.`,
  };
}
