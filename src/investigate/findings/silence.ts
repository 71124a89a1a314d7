import { formatDuration } from "../../core/format.ts";
import { groupBy, maxBy } from "../../core/lists.ts";
import { quantile } from "../../core/statistics.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { Series } from "../../sources/source.ts";
import { compareRates } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { levelsOf } from "../shift.ts";
import { type Finding, strengthOf } from "./finding.ts";

/** Callers that fail may have given up before they came to call it. */
const CALLERS_FAIL = 0.4;

/** Spans and log lines also stop when nobody calls, and then no caller fails. Metrics would go on. */
function tellingOf(subject: SubjectRef, scene: Scene): number {
  const { survey, periods, stepMs } = scene;
  const callers = survey.graph.callers(subject);
  const isFailing = (series: Series): boolean =>
    (compareRates({ series, measure: "errorRate", stepMs }, periods, 1)?.z ?? 0) > 2;
  const requests = callers.flatMap((caller) => scene.of(caller, "requests"));
  if (requests.length === 0 || scene.of(subject, "metrics").length > 0) return 1;
  return requests.some(isFailing) ? CALLERS_FAIL : 0;
}

/** A subject that reported steadily, and has sent nothing of any kind since about the onset. */
export function silence(scene: Scene): Finding[] {
  const { survey, periods, stepMs } = scene;
  if (!survey.complete.has("requests") || !survey.complete.has("metrics")) return [];
  return [...groupBy(survey.series, subjectKey).values()].flatMap((all): Finding[] => {
    const lastOf = (series: Series): number => series.times.at(-1) ?? 0;
    const series = maxBy(all, ({ times }) => times.length);
    if (!series || scene.isDependency(series)) return [];
    const from = lastOf(maxBy(all, lastOf) ?? series) + stepMs;
    const quiet = { from, to: survey.completeThrough };
    const usual = series.times.filter((time) => time < periods.baseline.to);
    const pauses = usual.slice(1).map((time, index) => time - (usual[index] ?? time));
    const longestPause = quantile(pauses, 1);
    if (pauses.length < 3 || quiet.to <= from || from < scene.onset - 3 * longestPause) return [];

    const missed = (quiet.to - from) / longestPause;
    const plot = { series, measure: "perSecond", stepMs };
    const baseline = { from: usual[0] ?? 0, to: Math.min(from, periods.baseline.to) };
    const levels = levelsOf(plot, baseline, quiet);
    return [
      {
        kind: "silence",
        subject: series,
        strength: strengthOf(2 * missed, 4) * tellingOf(series, scene),
        text: `${series.subject} has sent no telemetry for ${formatDuration(quiet.to - from)}, after reporting at least every ${formatDuration(longestPause)}.`,
        suggests: "outage",
        ...(levels.before > 0
          ? { moved: { plot, baseline, during: quiet, z: missed, unit: "/s", ...levels } }
          : { sample: { of: "series", series } }),
      },
    ];
  });
}
