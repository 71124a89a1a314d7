import { entryOf } from "../../core/maps.ts";
import { subjectKey } from "../../core/subject.ts";
import { MINUTE, SECOND } from "../../core/time.ts";
import { type MetricRole, metricRole } from "../../sources/metric-role.ts";
import { type MetricSeries, type SeriesRef, seriesKey } from "../../sources/source.ts";
import type { Frame } from "../frame.ts";
import { combine, samplesOf, type Watch } from "./watch.ts";

/** Requests and their failures as metrics count them, for subjects that send no traces. */

type Tally = MetricRole["counts"];

/** Which requests a series counts, if any. Failures are those that a label sets apart from the metric's others. */
export function tallyOf(metric: MetricSeries): Tally {
  const { counts, aspect } = metricRole(metric);
  if (metric.kind === "histogram") return counts;
  if (aspect === "traffic") return "requests";
  return aspect === "errors" && metricRole({ ...metric, detail: "" }).aspect === "traffic" ? "failures" : undefined;
}

/** The requests behind one sample of a counter or histogram, or what a gauge of traffic shows. */
function requestsIn({ kind, values }: MetricSeries, index: number, bucketMs: number): number | null {
  if (kind === "histogram") return values.count[index] ?? null;
  const value = values.value[index] ?? null;
  return value !== null && kind === "counter" ? (value * bucketMs) / SECOND : value;
}

function talliedIn(frame: Frame, subject: string): MetricSeries[] {
  return frame.once(`tallied${subject}`, () =>
    (frame.bySubject.get(subject) ?? []).filter((series) => series.family === "metrics").filter(tallyOf),
  );
}

/** Reads the failed share across a metric's labels, since the series of failures often begins with the outage. */
export function meteredErrors(ref: SeriesRef): Watch["samples"] {
  const subject = subjectKey(ref);
  return (frame) =>
    combine(
      talliedIn(frame, subject)
        .filter(({ name }) => name === ref.name)
        .flatMap((series) => {
          const failed = Number(tallyOf(series) === "failures");
          return samplesOf(
            series.times,
            () => failed,
            (index) => requestsIn(series, index, frame.bucketMs),
          );
        }),
    );
}

/** Whether a metric counts failures apart from the subject's requests, which a metric of the same kind counts. */
export function countsFailuresApart(metric: MetricSeries, frame: Frame): boolean {
  const { aspect, ceiling } = metricRole(metric);
  const mayBeShare = ceiling !== undefined || (metric.kind === "level" && /rate/i.test(metric.name));
  if (aspect !== "errors" || mayBeShare || metric.kind === "histogram") return false;
  return talliedIn(frame, subjectKey(metric)).some(({ kind }) => (kind === "level") === (metric.kind === "level"));
}

/** Reads such a metric as a share of the subject's requests. */
export function errorsPerRequest(ref: SeriesRef): Watch["samples"] {
  const [key, subject] = [seriesKey(ref), subjectKey(ref)];
  const requestsAt = requestCounter(subject);
  return (frame) => {
    const found = frame.byKey.get(key);
    if (found?.family !== "metrics") return [];
    const traffic = meteredTraffic(frame, subject);
    const shareAt = (index: number, time: number): number =>
      Math.min(1, (requestsIn(found, index, frame.bucketMs) ?? Number.NaN) / (traffic.get(time)?.requests ?? 0));
    return samplesOf(found.times, shareAt, (_, time) => requestsAt(frame, time));
  };
}

const LONGEST_INTERVAL_MS = 5 * MINUTE;

/** Tells how many requests stand behind each sample of one series, when it is asked about each in order. */
export function requestCounter(subject: string): (frame: Frame, time: number) => number | undefined {
  let previous: number | undefined;
  return (frame, time) => {
    const interval = previous === undefined ? frame.bucketMs : time - previous;
    const isFirst = previous === undefined;
    previous = time;
    const seen = meteredTraffic(frame, subject).get(time);
    if (!seen) return undefined;
    // Counts per period are whole, and come a minute or more apart. Any other gauge is a rate.
    const isRate = seen.gauged && ((interval < MINUTE && !isFirst) || !Number.isInteger(seen.requests));
    return seen.requests * (isRate ? Math.min(interval, LONGEST_INTERVAL_MS) / SECOND : 1);
  };
}

export interface Traffic {
  readonly requests: number;
  /** From a gauge, which does not say whether it is a count or a rate. */
  readonly gauged: boolean;
}

/** A subject's requests in each bucket for which its metrics tell, by the metric that counts the most. */
export function meteredTraffic(frame: Frame, subject: string): ReadonlyMap<number, Traffic> {
  return frame.once(`traffic${subject}`, () => {
    const byMetric = new Map<string, Map<number, Traffic>>();
    for (const series of talliedIn(frame, subject)) {
      const totals = entryOf(byMetric, series.name, () => new Map<number, Traffic>());
      series.times.forEach((time, index) => {
        const own = requestsIn(series, index, frame.bucketMs);
        if (own === null) return;
        totals.set(time, { requests: own + (totals.get(time)?.requests ?? 0), gauged: series.kind === "level" });
      });
    }
    const most = new Map<number, Traffic>();
    for (const totals of byMetric.values()) {
      for (const [time, total] of totals) if (total.requests > (most.get(time)?.requests ?? -1)) most.set(time, total);
    }
    return most;
  });
}
