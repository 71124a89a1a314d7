import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { CallSeries } from "../../sources/source.ts";
import { type Comparison, compareTimings } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { levelsOf, pointsOf, within } from "../shift.ts";
import { groupBy, maxBy } from "../statistics.ts";
import { doublings, type Finding, movement, SLACK_MS, strengthOf } from "./finding.ts";
import { GAP_TIME } from "./timings.ts";

interface Link {
  readonly series: CallSeries;
  readonly moved?: Comparison;
  readonly strength: number;
}

/** When one link alone is slow, either end may be at fault, and it is more often the callee. */
const CALLER_PRIOR = 0.8;

/**
 * Time lost between a caller's span and its callee's. Trouble with one subject's network slows all of its links,
 * so each end is blamed by the share of its links that lost as much.
 */
export function callGap(scene: Scene): Finding[] {
  const timed = scene.all("calls").flatMap((series) => linkOf(series, scene));
  const pairs = groupBy(timed, ({ series }) => subjectKey(series) + subjectKey(series.callee));
  const links = [...pairs.values()].flatMap((operations) => maxBy(operations, ({ strength }) => strength) ?? []);
  const ends = links.flatMap((link) => [link.series, link.series.callee].map((end) => ({ end, link })));
  const linksOf = groupBy(ends, ({ end }) => subjectKey(end));

  return links.flatMap((link) => {
    const { series, moved, strength } = link;
    if (!moved || strength === 0) return [];
    const blame = (subject: SubjectRef, prior: number): Finding => {
      const own = linksOf.get(subjectKey(subject)) ?? [];
      const slow = own.filter((other) => lostMs(other.link) >= lostMs(link) / 4);
      return {
        kind: "call-gap",
        subject,
        strength: strength * prior * (slow.length / own.length),
        text: `The median time lost between ${series.subject} and ${series.detail} on ${series.name} ${movement(moved, "ms")}.`,
        suggests: "network-delay",
        moved: { ...moved, unit: "ms" },
        harm: { amount: lostMs(link), scale: "spans" },
      };
    };
    return [blame(series.callee, 1), blame(series, CALLER_PRIOR)];
  });
}

function lostMs({ moved }: Link): number {
  return moved ? moved.after - moved.before : 0;
}

function linkOf(series: CallSeries, { stepMs, periods }: Scene): Link[] {
  const gaps = pointsOf({ series, measure: "gapLogMean", stepMs });
  if (within(gaps, periods.during).length === 0 || within(gaps, periods.baseline).length === 0) return [];
  const moved = compareTimings({ series, stepMs }, GAP_TIME, periods, 1);
  if (!moved) return [{ series, strength: 0 }];
  const usual = levelsOf({ series, measure: "p50Ms", stepMs }, moved.baseline, moved.during).before;
  const size = doublings(usual, usual + moved.after - moved.before, SLACK_MS);
  return [{ series, moved, strength: strengthOf(moved.z, size) }];
}
