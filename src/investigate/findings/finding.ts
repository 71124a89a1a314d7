import { formatDuration, formatNumber, formatPercent } from "../../core/format.ts";
import { firstOfEach } from "../../core/lists.ts";
import { sum } from "../../core/statistics.ts";
import { type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { Window } from "../../core/time.ts";
import type { Change, Series } from "../../sources/source.ts";
import type { Comparison } from "../compare.ts";
import type { FaultClass } from "../diagnosis.ts";
import type { Scene } from "../scene.ts";
import { countsOf, within } from "../shift.ts";

export type FindingKind =
  | "latency"
  | "errors"
  | "resource"
  | "saturation"
  | "host-resource"
  | "other-metric"
  | "self-time"
  | "call-gap"
  | "error-origin"
  | "unanswered-calls"
  | "dependency"
  | "vanished-call"
  | "last-answer"
  | "slow-to-reach"
  | "log-surge"
  | "log-gone"
  | "change"
  | "traffic-surge"
  | "silence";

/** Something unusual about one subject. It becomes a claim if the diagnosis comes to rest on it. */
export interface Finding {
  readonly kind: FindingKind;
  readonly subject: SubjectRef;
  /** Whose data shows it, when that is a caller's and the subject's own shows nothing. */
  readonly witness?: SubjectRef;
  /** From 0 to 1: how sure the move is, times how much it matters. */
  readonly strength: number;
  readonly text: string;
  /** What it would mean if this were the cause. */
  readonly suggests: FaultClass;
  readonly moved?: Comparison & { readonly unit: string };
  /** How much worse a symptom got, in milliseconds or as a share of requests. `scale` names how it was measured. */
  readonly harm?: { readonly amount: number; readonly scale: string };
  /** Records that show it. */
  readonly sample?: Sample;
}

export type Sample =
  | { readonly of: "failed-spans" | "slow-spans"; readonly subject: SubjectRef; readonly name?: string }
  | { readonly of: "log-lines"; readonly template: string }
  | { readonly of: "series"; readonly series: Series }
  | { readonly of: "change"; readonly change: Change };

/** Findings of one kind about one subject are one ground for suspecting it. */
export function groundKey({ subject, kind }: Finding): string {
  return subjectKey(subject) + kind;
}

export type Finder = (scene: Scene) => Finding[];

/** Words of failure, for log lines with no level or the wrong one, and for the spans of error handlers. */
export const COMPLAINT =
  /error|exception|\bfail|fatal|panic|timed? ?out|refused|unavailable|unreachable|could not|cannot/i;

/** A finding as strong as this is worth telling a person. */
export const NOTABLE = 0.25;

/** A move of this many standard deviations is as likely as not to be chance, among the many series of a system. */
const EVEN_Z = 5;

/** Counts follow their statistics far better than timings and levels do, so their deviations count for more. */
export const COUNTED = 1.5;

/** `size` is how much the move matters, where 1 is a doubling or its like. */
export function strengthOf(z: number, size: number): number {
  return z > 0 && size > 0 ? 1 / (1 + size ** -1.5) / (1 + (EVEN_Z / z) ** 3) : 0;
}

/** The doublings from `before` to `after`. `slack` is a level too small to matter, which keeps tiny values modest. */
export function doublings(before: number, after: number, slack: number): number {
  return Math.abs(Math.log2((Math.abs(after) + slack) / (Math.abs(before) + slack))) || 0;
}

/** Failing this share of requests matters as much as taking twice as long. */
const NOTABLE_FAILURES = 0.005;

export function failureSize(addedShare: number): number {
  return doublings(0, addedShare, NOTABLE_FAILURES);
}

export function formatValue(value: number, unit: string): string {
  if (unit === "ms") return formatDuration(value);
  if (unit === "ratio") return formatPercent(value);
  if (unit === "%" || unit === "/s") return `${formatNumber(value)}${unit}`;
  return unit === "" || unit === "1" ? formatNumber(value) : `${formatNumber(value)} ${unit}`;
}

/** Such as "rose from 12 ms to 340 ms". */
export function movement({ before, after }: Comparison, unit: string): string {
  return `${after > before ? "rose" : "fell"} from ${formatValue(before, unit)} to ${formatValue(after, unit)}`;
}

/** Such as "db.client.connection.count (orders-db, used)". A label keeps its key only where its value is a number. */
export function metricLabel({ name, detail }: Series): string {
  const distinct = firstOfEach(detail.split(","), (label) => label.replace(/^[^=]*=/, ""));
  const labels = distinct.map((label) => label.replace(/^[^=]*=(?=\D)/, ""));
  return detail ? `${name} (${labels.join(", ")})` : name;
}

/**
 * For work that is done less often for each request. It tells most when work that was `regular`, from 0 to 1, has
 * stopped altogether: a branch that some requests took comes and goes with what they ask for.
 */
export function lossStrength({ plot, before, after, z, baseline, during }: Comparison, regular: number): number {
  // When the requests themselves have dwindled, those that remain are of another kind, and the reason lies above.
  const counts = [...countsOf(plot.whole ?? [])].map(([time, count]) => ({ time, count }));
  const pace = (window: Window): number => {
    const steps = within(counts, window);
    return sum(steps.map(({ count }) => count)) / (window.to - (steps[0]?.time ?? 0));
  };
  const fed = Math.min(1, (STARVED * pace(during)) / pace(baseline));
  return strengthOf(z * COUNTED, 5 * (1 - after / before) ** 3) * Math.sqrt(regular) * fed;
}

/** Traffic that falls by this factor is more than its usual ebb. */
const STARVED = 1.5;
