import { refOf, type SubjectRef } from "../core/subject.ts";
import { floorTo, MINUTE, toInstant, type Window } from "../core/time.ts";
import type { Source } from "../sources/source.ts";
import { Frame } from "./frame.ts";
import { type Sample, spanOf, weightOf } from "./samples.ts";
import type { Baseline, Breach, Measure, Target } from "./signal.ts";
import { targetKey, targetsOf, watchFor } from "./watches/catalogue.ts";

/** What a subject's recovery is measured against when no detector saw its trouble, as with an outside alert. */
export interface Yardsticks {
  /** This one must be healthy on fresh data: it is of the subject's main work, where that can be seen. */
  readonly vital?: Breach;
  /** These may have too little data, but none may be unhealthy. */
  readonly others: readonly Breach[];
}

const MEASURES: readonly Measure[] = ["error-share", "latency", "value"];
const HISTORY_BUCKETS = 240;
/** An alert waits before it fires, so the last minutes before it are not normal. */
const PRELUDE_MS = 15 * MINUTE;
/** For failures where no normal share is known, or the one that is seen was already an outage. */
const FEW_ERRORS: Baseline = { normal: 0, limit: 0.02 };
const WORST_NORMAL_SHARE = 0.1;

/** Throws when the past cannot be read. */
export async function yardsticksOf(
  subject: SubjectRef,
  onset: number,
  fresh: Window,
  source: Source,
  bucketMs: number,
): Promise<Yardsticks> {
  const to = floorTo(onset, bucketMs);
  const frameOf = async (window: Window): Promise<Frame> => {
    const query = {
      ...window,
      stepMs: bucketMs,
      subjects: [refOf(subject)],
      families: ["requests", "metrics"] as const,
    };
    const { items, failures } = await source.series(query);
    if (failures && items.length === 0) throw new Error(failures.join(" "));
    return new Frame(bucketMs, items);
  };
  const frames = await Promise.all([frameOf({ from: to - HISTORY_BUCKETS * bucketMs, to }), frameOf(fresh)]);
  const [before, now] = frames;
  const targets = new Map<string, Target>();
  for (const frame of frames) {
    for (const series of frame.byKey.values()) {
      for (const target of targetsOf(series, frame)) {
        if (MEASURES.includes(target.measure) && !targets.has(targetKey(target)))
          targets.set(targetKey(target), target);
      }
    }
  }

  const measured = [...targets.values()].flatMap((target) => {
    const watch = watchFor(target, bucketMs);
    if (!watch) return [];
    const history = withoutPrelude(watch.samples(before));
    const learned = watch.rule.learn(history);
    const isShare = target.measure === "error-share";
    const baseline = isShare && !(learned && learned.normal <= WORST_NORMAL_SHARE) ? FEW_ERRORS : learned;
    if (!baseline) return [];
    const breach = { ...target, ...baseline, level: baseline.normal, firedAt: toInstant(onset) };
    const weights = [weightOf(history), weightOf(watch.samples(now))] as const;
    return [{ breach, isShare, isFelt: watch.kind !== "resource", weights }];
  });
  const felt = measured.filter(({ isFelt }) => isFelt);
  const [vital, ...others] = (felt.length > 0 ? felt : measured)
    .sort((a, b) => +b.isShare - +a.isShare || b.weights[0] - a.weights[0] || b.weights[1] - a.weights[1])
    .map(({ breach }) => breach);
  return { vital, others };
}

function withoutPrelude(samples: readonly Sample[]): readonly Sample[] {
  const end = (samples.at(-1)?.time ?? 0) - Math.min(PRELUDE_MS, spanOf(samples) / 2);
  return samples.filter(({ time }) => time <= end);
}
