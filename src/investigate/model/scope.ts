import { firstOfEach } from "../../core/lists.ts";
import { refOf, type SubjectRef } from "../../core/subject.ts";
import { ceilTo, HOUR, MINUTE, toMs, type Window } from "../../core/time.ts";
import type { Reading, Series } from "../../sources/source.ts";
import type { Periods } from "../compare.ts";
import type { Diagnosis } from "../diagnosis.ts";
import type { Evidence } from "../evidence.ts";
import type { Reader } from "../reader.ts";

/** What a model's reads are about. Code fixes it, so that a model cannot pick a window to suit its story. */
export interface Scope {
  readonly window: Window;
  readonly stepMs: number;
  readonly periods: Periods;
  /** Each name once. */
  readonly subjects: readonly SubjectRef[];
}

/** The window and step that the diagnosis was measured in, so that both sides' numbers can be compared. */
export async function scopeOf(diagnosis: Diagnosis, evidence: readonly Evidence[], reader: Reader): Promise<Scope> {
  const onset = toMs(diagnosis.onsetAt);
  const { input, outcome } = evidence.find(({ read }) => read === "series") ?? {};
  const window = input
    ? { from: toMs(String(input.from)), to: toMs(String(input.to)) }
    : { from: onset - HOUR, to: onset + HOUR };
  const stepMs = outcome?.kind === "found" ? (outcome.result as Reading<Series>).resolutionMs : MINUTE;
  const known = [...diagnosis.suspects, ...diagnosis.symptoms, ...diagnosis.ruledOut];
  const { items } = await reader.source.subjects(window);
  const nearby = items.filter(({ environment }) => !known[0] || environment === known[0].environment);
  const split = ceilTo(onset - stepMs + 1, stepMs);
  return {
    window,
    stepMs,
    periods: { baseline: { from: window.from, to: split }, during: { from: split, to: window.to } },
    subjects: firstOfEach([...known, ...nearby], ({ subject }) => subject).map(refOf),
  };
}
