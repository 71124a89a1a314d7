import { formatNumber } from "../../core/format.ts";
import { groupBy } from "../../core/lists.ts";
import { sum } from "../../core/statistics.ts";
import { subjectKey } from "../../core/subject.ts";
import type { LogSeries, Series } from "../../sources/source.ts";
import { type Comparison, compareCounts, compareRates } from "../compare.ts";
import type { Scene } from "../scene.ts";
import { countsOf } from "../shift.ts";
import { COMPLAINT, COUNTED, doublings, type Finding, failureSize, lossStrength, strengthOf } from "./finding.ts";

const QUOTED_CHARACTERS = 120;
const MOST_YARDSTICKS = 30;

/** How far a new or surging line points at a fault. */
function tellingOf({ name, detail }: LogSeries): number {
  if (detail === "error") return 1;
  if (COMPLAINT.test(name)) return 0.8;
  return detail === "warn" ? 0.6 : ROUTINE;
}
const ROUTINE = 0.15;

/** Work that a line may belong to, with its counts during the baseline. */
interface Yardstick {
  readonly whole: readonly Series[];
  readonly counts: ReadonlyMap<number, number>;
  readonly norm: number;
}

/** Log templates that are new, surging or gone. */
export function logTemplates(scene: Scene): Finding[] {
  return [...groupBy(scene.all("logs"), subjectKey).values()].flatMap((templates) => {
    const yardsticks = yardsticksOf(templates, scene);
    const findings = templates.flatMap((series) => {
      const fitting = fittingOf(series, yardsticks, scene);
      if (fitting.length === 0) {
        const requests = scene.isTraced(series) ? scene.of(series, "requests") : undefined;
        return (requests && surging(series, requests, scene)) ?? surging(series, undefined, scene) ?? [];
      }
      // Operations that keep in step cannot be told apart, so a line has moved only if it has against each of them.
      const weakest = (judge: (fit: Fit) => Finding | undefined): Finding[] => {
        const findings = fitting.flatMap((fit) => judge(fit) ?? []).sort((a, b) => a.strength - b.strength);
        return findings.length === fitting.length ? findings.slice(0, 1) : [];
      };
      return [...weakest(({ whole }) => surging(series, whole, scene)), ...weakest((fit) => gone(series, fit, scene))];
    });
    return findings.map((finding) =>
      isDetour(finding, findings) ? { ...finding, strength: finding.strength / 2 } : finding,
    );
  });
}

/** A line that gave way to another routine line shows that requests took another branch, which is no failure. */
function isDetour({ kind, moved }: Finding, all: readonly Finding[]): boolean {
  if (kind !== "log-gone" || !moved) return false;
  return all.some(({ kind, moved: other }) => {
    const line = other?.plot.series;
    return (
      kind === "log-surge" && line?.family === "logs" && tellingOf(line) === ROUTINE && (other?.z ?? 0) >= 0.8 * moved.z
    );
  });
}

function measured(whole: readonly Series[], { periods: { baseline } }: Scene): Yardstick {
  const counts = new Map([...countsOf(whole)].filter(([time]) => time >= baseline.from && time < baseline.to));
  return { whole, counts, norm: Math.hypot(...counts.values()) };
}

/** Each of the subject's operations, and all of them together. With no spans, its commonest routine lines. */
function yardsticksOf(templates: readonly LogSeries[], scene: Scene): Yardstick[] {
  const operations = templates.slice(0, 1).flatMap((subject) => scene.of(subject, "requests"));
  const wholes =
    operations.length > 0
      ? [...operations.map((operation) => [operation]), ...(operations.length > 1 ? [operations] : [])]
      : templates.filter((series) => tellingOf(series) === ROUTINE).map((series) => [series]);
  return wholes
    .map((whole) => measured(whole, scene))
    .filter(({ norm }) => norm > 0)
    .sort((a, b) => b.norm - a.norm)
    .slice(0, MOST_YARDSTICKS);
}

interface Fit {
  readonly whole: readonly Series[];
  /** From 0 to 1: how closely the line's count kept to the whole's. */
  readonly likeness: number;
}

/** The work that a line belongs to, going by whose count kept closest to its own. Empty for a new line. */
function fittingOf(series: LogSeries, yardsticks: readonly Yardstick[], scene: Scene): Fit[] {
  const line = measured([series], scene);
  const fits = yardsticks
    .filter(({ whole }) => whole[0] !== series)
    .map(({ whole, counts, norm }) => {
      const shared = sum([...line.counts].map(([time, count]) => count * (counts.get(time) ?? 0)));
      const covered = sum([...line.counts].map(([time, count]) => Math.min(count, counts.get(time) ?? 0)));
      return {
        whole,
        likeness: shared / (norm * line.norm) || 0,
        holds: covered >= 0.95 * sum([...line.counts.values()]),
      };
    });
  const best = Math.max(...fits.map(({ likeness }) => likeness));
  return fits
    .filter(
      ({ likeness, holds }) => likeness > 0 && (1 - likeness <= 1.5 * (1 - best) + 1e-9 || (holds && likeness > 0.8)),
    )
    .map(({ whole }) => ({ whole, likeness: best }));
}

function quoted({ name }: Series): string {
  const line = name.replace(/\s+/g, " ");
  return `"${line.length > QUOTED_CHARACTERS ? `${line.slice(0, QUOTED_CHARACTERS)}…` : line}"`;
}

function nameOf([first, second]: readonly Series[]): string {
  if (!first || second) return "request";
  return first.family === "logs" ? quoted(first) : `${first.name} request`;
}

function describe({ plot: { series, whole }, before, after }: Comparison): string {
  const each = whole && `for each ${nameOf(whole)}`;
  const usually =
    before === 0 ? "which it did not before" : `${after > before ? "up" : "down"} from ${formatNumber(before)}`;
  return `${series.subject} logs ${quoted(series)} ${formatNumber(after)} times ${each ?? "a second"}, ${usually}.`;
}

function gone(series: LogSeries, { whole, likeness }: Fit, { stepMs, periods }: Scene): Finding | undefined {
  if (tellingOf(series) > ROUTINE) return undefined;
  const moved = compareRates({ series, whole, measure: "share", stepMs }, periods, -1);
  if (!moved) return undefined;
  return {
    kind: "log-gone",
    subject: series,
    strength: lossStrength(moved, likeness ** 4),
    text: describe(moved),
    suggests: "broken-logic",
    moved: { ...moved, unit: "1" },
  };
}

/** Where it can be, a line is counted for each request, so that more traffic is no surge. */
function surging(series: LogSeries, whole: Fit["whole"] | undefined, scene: Scene): Finding | undefined {
  const { stepMs, periods } = scene;
  const moved = whole
    ? compareRates({ series, whole, measure: "share", stepMs }, periods, 1)
    : compareCounts({ series, measure: "perSecond", stepMs }, scene.reported("logs"), 1);
  if (!moved) return undefined;
  const { before, after } = moved;
  const size = Math.max(doublings(before, after, after / 20), whole ? failureSize(after - before) / 2 : 0);
  return {
    kind: "log-surge",
    subject: series,
    strength: strengthOf(moved.z * COUNTED, size) * tellingOf(series),
    text: describe(moved),
    suggests: tellingOf(series) >= 0.8 ? "errors" : "unknown",
    moved: { ...moved, unit: whole ? "1" : "/s" },
    sample: { of: "log-lines", template: series.name },
  };
}
