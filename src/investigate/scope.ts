import type { SubjectRef } from "../core/subject.ts";
import type { Signal } from "../detect/signal.ts";
import type { Graph } from "./graph.ts";

/**
 * The subjects that could have caused the signals: those that raised them and all that they depend on.
 * A change in traffic comes from above, so there the callers count too.
 */
export function scopeOf(signals: readonly Signal[], graph: Graph): SubjectRef[] {
  const starved = signals.filter(({ kind }) => kind === "traffic" || kind === "silence");
  return [...graph.below(signals), ...graph.above(starved)];
}
