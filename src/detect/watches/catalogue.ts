import { isModelCall } from "../../agents/conduct/own-work.ts";
import { boundedKey } from "../../core/digest.ts";
import { refOf } from "../../core/subject.ts";
import { type Series, type SeriesRef, seriesKey } from "../../sources/source.ts";
import type { Frame } from "../frame.ts";
import type { Measure, Target } from "../signal.ts";
import { metricTargets, metricWatch, restartWatch } from "./metrics.ts";
import { objectiveWatch } from "./objective.ts";
import { errorWatch, gapWatch, latencyWatch, rateWatch, skippedWatch } from "./spans.ts";
import { errorLogWatch, presenceWatch } from "./subject.ts";
import type { Watch } from "./watch.ts";

const WATCHES: Readonly<Record<Measure, (target: Target, bucketMs: number) => Watch | undefined>> = {
  "error-share": errorWatch,
  latency: latencyWatch,
  "tail-latency": latencyWatch,
  gap: gapWatch,
  rate: rateWatch,
  presence: presenceWatch,
  "skipped-share": skippedWatch,
  "error-log-share": errorLogWatch,
  value: metricWatch,
  restarts: restartWatch,
  burn: objectiveWatch,
};

export function watchFor(target: Target, bucketMs: number): Watch | undefined {
  return WATCHES[target.measure](target, bucketMs);
}

export function targetKey({ measure, series, objective }: Target): string {
  const burn = objective ? `${objective.target}/${objective.latencyMs ?? ""}/${objective.windowMs}` : "";
  return boundedKey(`${measure}${burn}${seriesKey(series)}`);
}

/** What is watched because a series exists. Those of the whole subject come up again for each of its series. */
export function targetsOf(found: Series, frame: Frame): Target[] {
  // Field by field: a start does this for every series, and spreading takes far longer.
  const { subject, environment, namespace, family, name, detail } = found;
  const series: SeriesRef = { subject, environment, namespace, family, name, detail };
  const whole: SeriesRef = { subject, environment, namespace, family, name: "", detail: "" };
  const presence: Target = { measure: "presence", series: { ...whole, family: "requests" } };
  const each = (...measures: Measure[]): Target[] => measures.map((measure) => ({ measure, series }));
  switch (found.family) {
    case "requests":
      // How often a model is called follows the agents' work, so a quiet spell is no outage of its provider.
      if (isModelCall(found)) return each("error-share");
      return [presence, { measure: "rate", series: whole }, ...each("error-share", "latency", "tail-latency", "rate")];
    case "calls":
      return each("error-share", "gap").map((target) => ({ ...target, callee: refOf(found.callee) }));
    case "steps":
      return found.detail ? each("skipped-share") : [];
    case "logs":
      return [presence, { measure: "error-log-share", series: whole }];
    case "metrics":
      return [presence, ...metricTargets(found, series, frame)];
  }
}
