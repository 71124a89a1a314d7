import { groupBy, maxBy } from "../../core/lists.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { CallSeries } from "../../sources/source.ts";
import { type Comparison, compareTimings } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { levelsOf, pointsOf, within } from "../shift.ts";
import { doublings, type Finding, movement, strengthOf } from "./finding.ts";
import { GAP_TIME } from "./timings.ts";

interface Link {
  readonly series: CallSeries;
  readonly moved?: Comparison;
  readonly strength: number;
}

/** When one link alone is slow, either end may be at fault. It is the caller this often for each time the callee. */
const LONE_CALLER = 0.5;

/**
 * Time lost between a caller's span and its callee's. Trouble with one subject's network slows all of its links,
 * so each end is blamed by the share of its links that lost as much.
 */
export function callGap(scene: Scene): Finding[] {
  const timed = scene.all("calls").flatMap((series) => linkOf(series, scene));
  const pairs = groupBy(timed, ({ series }) => subjectKey(series) + subjectKey(series.callee));
  const links = [...pairs.values()].flatMap((operations) => maxBy(operations, ({ strength }) => strength) ?? []);
  const outgoing = groupBy(links, ({ series }) => subjectKey(series));
  const incoming = groupBy(links, ({ series }) => subjectKey(series.callee));

  return links.flatMap((link) => {
    const { series, moved, strength } = link;
    if (!moved || strength === 0) return [];
    const slowOf = (own: readonly Link[] = []): { slow: number; all: number } => ({
      slow: own.filter((other) => lostMs(other) >= lostMs(link) / 4).length,
      all: own.length,
    });
    const out = slowOf(outgoing.get(subjectKey(series)));
    const into = slowOf(incoming.get(subjectKey(series.callee)));
    const callers = (out.slow - 1 + LONE_CALLER) / out.all;
    // A callee that is slow to reach for one caller only is excused when that caller has other slow links.
    const excuse = into.slow === 1 && out.slow > 1 ? callers / 2 : 0;
    const callees = ((into.slow + 1) / (into.all + 1)) * (1 - excuse);
    const blame = (subject: SubjectRef, share: number): Finding => {
      return {
        kind: "call-gap",
        subject,
        strength: strength * share,
        text: `The median time lost between ${series.subject} and ${series.detail} on ${series.name} ${movement(moved, "ms")}.`,
        suggests: "network-delay",
        moved: { ...moved, unit: "ms" },
        harm: { amount: lostMs(link), scale: "spans" },
      };
    };
    return [blame(series.callee, callees), blame(series, callers)];
  });
}

function lostMs({ moved }: Link): number {
  return moved ? moved.after - moved.before : 0;
}

function linkOf(series: CallSeries, { stepMs, periods, usual }: Scene): Link[] {
  const gaps = pointsOf({ series, measure: "gapLogMean", stepMs });
  if (within(gaps, periods.during).length === 0 || within(gaps, periods.baseline).length === 0) return [];
  const moved = compareTimings({ series, stepMs }, GAP_TIME, periods, 1);
  if (!moved) return [{ series, strength: 0 }];
  const { before } = levelsOf({ series, measure: "p50Ms", stepMs }, moved.baseline, moved.during);
  const size = doublings(before, before + moved.after - moved.before, usual.slackMs);
  return [{ series, moved, strength: strengthOf(moved.z, size) }];
}
