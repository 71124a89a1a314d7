import { formatDuration } from "../../core/format.ts";
import { subjectKey } from "../../core/subject.ts";
import type { Series } from "../../sources/source.ts";
import type { Scene } from "../scene.ts";
import { levelsOf } from "../shift.ts";
import { groupBy, maxBy, quantile } from "../statistics.ts";
import { type Finding, strengthOf } from "./finding.ts";

/** A subject that reported steadily, and has sent nothing of any kind since about the onset. */
export function silence(scene: Scene): Finding[] {
  const { survey, periods, stepMs } = scene;
  if (!survey.complete.has("requests") || !survey.complete.has("metrics")) return [];
  return [...groupBy(survey.series, subjectKey).values()].flatMap((all): Finding[] => {
    const lastOf = (series: Series): number => series.times.at(-1) ?? 0;
    const series = maxBy(all, ({ times }) => times.length);
    if (!series || scene.isDependency(series)) return [];
    const from = lastOf(maxBy(all, lastOf) ?? series) + stepMs;
    const quiet = { from, to: Math.min(periods.during.to, survey.completeThrough) };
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
        strength: strengthOf(2 * missed, 4),
        text: `${series.subject} has sent no telemetry for ${formatDuration(quiet.to - from)}, after reporting at least every ${formatDuration(longestPause)}.`,
        suggests: "outage",
        ...(levels.before > 0
          ? { moved: { plot, baseline, during: quiet, z: missed, unit: "/s", ...levels } }
          : { sample: { of: "series", series } }),
      },
    ];
  });
}
