import { formatNumber } from "../../core/format.ts";
import { entryOf } from "../../core/maps.ts";
import { subjectKey } from "../../core/subject.ts";
import { SECOND } from "../../core/time.ts";
import { type MetricRole, metricRole } from "../../sources/metric-role.ts";
import { type MetricSeries, type SeriesRef, seriesKey } from "../../sources/source.ts";
import type { Frame } from "../frame.ts";
import { RESTART_RULE } from "../rules/fixed.ts";
import { levelRule } from "../rules/level.ts";
import type { Rule } from "../rules/rule.ts";
import type { SignalKind, Target } from "../signal.ts";
import { decidingShare, materialityOf, msPerUnitOf } from "./materiality.ts";
import { countsFailuresApart, requestCounter, tallyOf } from "./metered.ts";
import { latencySeverity, samplesOf, type Watch } from "./watch.ts";

/** What a sample of a gauge counts for when its subject reports no traffic, so that it takes four to convince. */
const UNKNOWN_WEIGHT = 3;

export function metricTargets(found: MetricSeries, series: SeriesRef, frame: Frame): Target[] {
  const { aspect } = metricRole(found);
  const tally = tallyOf(found);
  const counted: Target[] = [
    { measure: "error-share", series: { ...series, detail: "" } },
    { measure: "rate", series: { ...series, name: "", detail: "" } },
  ];
  if (tally === "failures" || aspect === "traffic") return tally ? counted : [];
  const msPerUnit = aspect === "latency" ? msPerUnitOf(found, frame) : undefined;
  const metric = { kind: found.kind, unit: found.unit, msPerUnit };
  if (countsFailuresApart(found, frame)) return [{ measure: "error-share", series, metric }];
  return [...(tally ? counted : []), { measure: aspect === "restarts" ? "restarts" : "value", series, metric }];
}

function describe({ name, detail, subject }: SeriesRef): string {
  return `${name}${detail && ` {${detail}}`} of ${subject}`;
}

function kindOf({ aspect }: MetricRole): SignalKind {
  if (aspect === "errors" || aspect === "success") return "errors";
  return aspect === "latency" ? "latency" : "resource";
}

/** A rule holds no state, so the series that share a role share it too. */
const rules = new WeakMap<MetricRole, Map<string, Rule | undefined>>();

export function metricWatch({ series, metric }: Target, bucketMs: number): Watch | undefined {
  const identity = metric && { name: series.name, detail: series.detail, ...metric };
  if (!identity) return undefined;
  const role = metricRole(identity);
  const share = decidingShare(identity);
  const alike = rules.get(role) ?? new Map<string, Rule | undefined>();
  rules.set(role, alike);
  const rule = entryOf(alike, `${share} ${identity.msPerUnit} ${bucketMs}`, () => {
    const material = materialityOf(identity, identity.msPerUnit);
    return material && levelRule(material, bucketMs);
  });
  if (!rule) return undefined;
  const key = seriesKey(series);
  const requestsAt = role.kind === "symptom" ? requestCounter(subjectKey(series)) : undefined;
  const unit = /^[a-z%]/i.test(identity.unit) ? ` ${identity.unit}${identity.kind === "counter" ? "/s" : ""}` : "";
  return {
    kind: kindOf(role),
    rule,
    samples(frame) {
      const found = frame.byKey.get(key);
      if (found?.family !== "metrics") return [];
      const { value, count } = found.values;
      return samplesOf(
        found.times,
        (index) => value[index],
        (index, time) => {
          if (!requestsAt || found.kind === "histogram") return count[index] ?? 1;
          const requests = requestsAt(frame, time);
          // With no requests the weight is 0, since a latency or an error rate then says nothing.
          return requests === undefined ? UNKNOWN_WEIGHT : requests * share;
        },
      );
    },
    severity(level, { normal }) {
      if (role.kind !== "symptom") return "low";
      const scale = identity.msPerUnit;
      return role.aspect === "latency" && scale ? latencySeverity(level * scale, normal * scale) : "high";
    },
    summary: (level, { normal }) =>
      `${describe(series)} is ${formatNumber(level)}${unit}, against ${formatNumber(normal)}${unit} normally.`,
  };
}

/** Samples are the restarts since the sample before, whether the metric is a running total or a rate. */
export function restartWatch({ series }: Target): Watch {
  const key = seriesKey(series);
  let previous: { readonly time: number; readonly value: number } | undefined;
  return {
    kind: "resource",
    rule: RESTART_RULE,
    samples({ byKey }) {
      const found = byKey.get(key);
      if (found?.family !== "metrics") return [];
      return samplesOf(found.times, (index, time) => {
        const value = found.values.max[index] ?? found.values.value[index] ?? 0;
        const before = previous;
        previous = { time, value };
        if (!before) return undefined;
        return Math.round(
          found.kind === "level" ? Math.max(0, value - before.value) : (value * (time - before.time)) / SECOND,
        );
      });
    },
    severity: () => "low",
    summary: () => `${describe(series)} keeps rising: it is restarting in a loop.`,
  };
}
