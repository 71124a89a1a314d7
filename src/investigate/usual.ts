import { groupBy, maxBy } from "../core/lists.ts";
import { median, sum, weightedMedian } from "../core/statistics.ts";
import { type SubjectRef, subjectKey } from "../core/subject.ts";
import type { Window } from "../core/time.ts";
import type { MetricRole } from "../sources/metric-role.ts";
import type { MetricSeries, Series } from "../sources/source.ts";
import { levelsOf, pointsOf, within } from "./shift.ts";
import type { Survey } from "./survey.ts";

export interface Metric {
  readonly series: MetricSeries;
  readonly role: MetricRole;
}

/** A subject with this share of the average subject's traffic counts for half as much as a busy one. */
const SMALL_TRAFFIC = 1;
/** Delays below this are not felt in any system. */
export const LEAST_DELAY_MS = 2;
/** Nor is a delay of this share of the time that a user's request takes anyway. */
const UNFELT_SHARE = 0.5;

/** How the system behaved during the baseline: the yardsticks by which a move is large or small. */
export class Usual {
  /** A delay too small to matter in this system. */
  readonly slackMs: number;
  readonly #stepMs: number;
  readonly #baseline: Window;
  readonly #typical = new Map<string, number>();
  readonly #traffic: ReadonlyMap<string, number>;
  readonly #meanTraffic: number;
  readonly #latency: ReadonlyMap<string, number>;

  constructor({ series, stepMs, graph }: Survey, metrics: readonly Metric[], baseline: Window) {
    this.#stepMs = stepMs;
    this.#baseline = baseline;
    const all = metrics.map((metric) => metric.series);
    for (const [name, peers] of groupBy(all, (one) => one.name)) {
      this.#typical.set(name, median(peers.map((peer) => Math.abs(this.levelOf(peer)))));
    }

    const served = metrics.filter(({ role }) => role.aspect === "traffic" || role.counts !== undefined);
    this.#traffic = perSubject(widest(served), (own) => sum(own.map((one) => this.#rateOf(one))));
    this.#meanTraffic = sum([...this.#traffic.values()]) / this.#traffic.size;
    const timed = metrics.filter(({ role }) => role.aspect === "latency");
    this.#latency = perSubject(widest(timed), (own) => median(own.map((one) => this.levelOf(one))));

    const entries = series.filter((one) => one.family === "requests" && graph.callers(one).length === 0);
    const waits = entries.flatMap((one) => within(pointsOf({ series: one, measure: "p50Ms", stepMs }), baseline));
    this.slackMs = Math.max(LEAST_DELAY_MS, UNFELT_SHARE * weightedMedian(waits));
  }

  levelOf(series: MetricSeries): number {
    return weightedMedian(within(pointsOf({ series, measure: "value", stepMs: this.#stepMs }), this.#baseline));
  }

  /** The level of this metric in the median subject that reports it. */
  typicalOf({ name }: MetricSeries): number {
    return this.#typical.get(name) ?? 0;
  }

  /** By its metrics, in their own unit. */
  trafficOf(subject: SubjectRef): number | undefined {
    return this.#traffic.get(subjectKey(subject));
  }

  /** By its metrics, in their own unit. */
  latencyOf(subject: SubjectRef): number | undefined {
    return this.#latency.get(subjectKey(subject));
  }

  /** From 0 to 1: how much of the system's traffic would feel trouble in the subject. 1 when that is unknown. */
  reachOf(subject: SubjectRef): number {
    const traffic = this.trafficOf(subject);
    if (traffic === undefined || !this.#meanTraffic) return 1;
    return Math.min(1, ((1 + SMALL_TRAFFIC) * traffic) / (traffic + SMALL_TRAFFIC * this.#meanTraffic));
  }

  #rateOf(series: MetricSeries): number {
    if (series.kind !== "histogram") return this.levelOf(series);
    return levelsOf({ series, measure: "perSecond", stepMs: this.#stepMs }, this.#baseline, this.#baseline).before;
  }
}

/** Each subject's series of one metric: the one that most subjects report, so that their values compare. */
function widest(metrics: readonly Metric[]): MetricSeries[] {
  const all = metrics.map(({ series }) => series);
  const byName = groupBy(all, ({ name }) => name);
  const spread = new Map([...byName].map(([name, peers]) => [name, new Set(peers.map(subjectKey)).size]));
  return [...groupBy(all, subjectKey).values()].flatMap((own) => {
    const chosen = maxBy(own, ({ name }) => spread.get(name) ?? 0);
    return own.filter(({ name }) => name === chosen?.name);
  });
}

function perSubject<One extends Series>(all: readonly One[], value: (own: One[]) => number): Map<string, number> {
  return new Map([...groupBy(all, subjectKey)].map(([key, own]) => [key, value(own)]));
}
