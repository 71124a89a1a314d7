import { groupBy, maxBy } from "../core/lists.ts";
import { sum } from "../core/statistics.ts";
import { floorTo, type Window } from "../core/time.ts";
import type { Episode } from "./episodes.ts";
import { Scene, sampleInterval } from "./scene.ts";
import type { Survey } from "./survey.ts";

/** A shorter episode is a blip. */
const OUTAGE_POINTS = 3;
const OUTAGE_REQUESTS = 60;
/** A baseline is worth having from this many samples on. */
const BASELINE_POINTS = 4;
const ONSETS_TRIED = 4;
const ENDING_SHARES = [1 / 2, 1 / 4, 1 / 8, 1 / 12];

/** Splits a survey at an onset. The baseline is the latest calm stretch, which leaves out earlier outages. */
export function sceneAt(survey: Survey, onset: number, until: number, episodes: readonly Episode[]): Scene {
  const start = floorTo(onset, survey.stepMs);
  const outages = episodes.filter(isOutage);
  const calm = calmStretches(
    { from: survey.window.from, to: start },
    outages.filter(({ to }) => to <= start),
  );
  const enough = BASELINE_POINTS * sampleInterval(survey);
  const baseline = calm.findLast(({ from, to }) => to - from >= enough) ?? { from: survey.window.from, to: start };
  return new Scene(survey, onset, { baseline, during: { from: start, to: until } });
}

/** Only pooled counts suffer from an outage in their baseline. A level is judged by its median, which does not. */
function isOutage({ series, points, size, weight }: Episode): boolean {
  return series.family === "requests" && points >= OUTAGE_POINTS && size >= 1.5 && weight >= OUTAGE_REQUESTS;
}

function calmStretches(window: Window, outages: readonly Window[]): Window[] {
  const stretches: Window[] = [];
  let from = window.from;
  for (const outage of outages.toSorted((a, b) => a.from - b.from)) {
    if (outage.from > from) stretches.push({ from, to: outage.from });
    from = Math.max(from, outage.to);
  }
  return [...stretches, { from, to: window.to }];
}

/** The stretches most likely to be the trouble, best first. */
export function likelyTroubles(survey: Survey, episodes: readonly Episode[]): Window[] {
  const earliest = survey.window.from + BASELINE_POINTS * survey.stepMs;
  const lately = survey.window.to - sampleInterval(survey);
  const weightOf = ({ size, points, siblings }: Episode): number => (size * Math.sqrt(points)) / siblings;
  const starts = groupBy(
    episodes.filter(({ from, to, points }) => from >= earliest && (points >= OUTAGE_POINTS || to >= lately)),
    ({ from }) => String(from),
  );
  const seen = [...starts.values()]
    .map((together) => ({ weight: sum(together.map(weightOf)), leader: maxBy(together, weightOf) }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, ONSETS_TRIED)
    .flatMap(({ leader }) => (leader ? [{ from: leader.from, to: leader.to }] : []));
  return [...seen, ...endings(survey)];
}

/** Lost work and new log lines make no episode, but a recording tends to end soon after its trouble. */
function endings(survey: Survey): Window[] {
  const { from, to } = survey.window;
  const shortest = sampleInterval(survey);
  return ENDING_SHARES.map((share) => ({ from: to - (to - from) * share, to })).filter(
    (ending) => ending.to - ending.from >= shortest,
  );
}
