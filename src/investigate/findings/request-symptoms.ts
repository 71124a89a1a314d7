import type { RequestSeries } from "../../sources/source.ts";
import { compareRates, compareTimings } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { doublings, type Finding, failureSize, movement, strengthOf } from "./finding.ts";
import { averageName, TOTAL_TIME } from "./timings.ts";

/** Operations that got slower or fail more, wherever the reason lies. */
export function requestSymptoms(scene: Scene): Finding[] {
  return scene.all("requests").flatMap((series) => symptomsOfOperation(series, scene));
}

export function symptomsOfOperation(series: RequestSeries, scene: Scene): Finding[] {
  return [...slower(series, scene), ...failing(series, scene)];
}

function slower(series: RequestSeries, { stepMs, periods, usual }: Scene): Finding[] {
  const moved = compareTimings({ series, stepMs }, TOTAL_TIME, periods, 1);
  if (!moved) return [];
  return [
    {
      kind: "latency",
      subject: series,
      strength: strengthOf(moved.z, doublings(moved.before, moved.after, usual.slackMs)),
      text: `The ${averageName(moved)} latency of ${series.name} on ${series.subject} ${movement(moved, "ms")}.`,
      suggests: "slowdown",
      moved: { ...moved, unit: "ms" },
      harm: { amount: moved.after - moved.before, scale: "spans" },
    },
  ];
}

function failing(series: RequestSeries, { stepMs, periods }: Scene): Finding[] {
  const moved = compareRates({ series, measure: "errorRate", stepMs }, periods, 1);
  if (!moved) return [];
  return [
    {
      kind: "errors",
      subject: series,
      strength: strengthOf(moved.z, failureSize(moved.after - moved.before)),
      text: `The error rate of ${series.name} on ${series.subject} ${movement(moved, "ratio")}.`,
      suggests: "errors",
      moved: { ...moved, unit: "ratio" },
      harm: { amount: moved.after - moved.before, scale: "spans" },
    },
  ];
}
