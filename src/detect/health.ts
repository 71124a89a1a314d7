import { refOf, type SubjectRef, subjectKey } from "../core/subject.ts";
import { MINUTE } from "../core/time.ts";
import type { Frame } from "./frame.ts";
import type { Health, SubjectHealth } from "./signal.ts";
import { MEMORY_MS, type Tracker } from "./tracker.ts";

interface Heard {
  readonly ref: SubjectRef;
  readonly last: number;
  /** The wait before it was last heard. */
  readonly gap: number;
}

const STALE_BUCKETS = 5;
const LONGEST_FRESH_MS = 15 * MINUTE;

/** Knows when each subject was last heard, and so whether what is known of it is fresh. */
export class Roster {
  readonly #bucketMs: number;
  readonly #heard = new Map<string, Heard>();

  constructor(bucketMs: number) {
    this.#bucketMs = bucketMs;
  }

  note(frame: Frame): void {
    for (const [key, [first]] of frame.bySubject) {
      const before = this.#heard.get(key)?.last;
      const [last, previous = before] = [...frame.heard(key)].sort((a, b) => b - a);
      if (first && last !== undefined)
        this.#heard.set(key, { ref: refOf(first), last, gap: last - (previous ?? last) });
    }
  }

  forget(now: number): void {
    for (const [key, { last }] of this.#heard) if (now - last > MEMORY_MS) this.#heard.delete(key);
  }

  health(trackers: Iterable<Tracker>, through: number): SubjectHealth[] {
    const ready = new Set<string>();
    const troubled = new Map<string, SubjectHealth>();
    for (const { signal, subject, ready: hasBaseline, target } of trackers) {
      if (hasBaseline && !target.objective) ready.add(subject);
      if (signal && troubled.get(subject)?.health !== "failing") {
        troubled.set(subject, { ...refOf(signal), health: signal.severity === "low" ? "degraded" : "failing" });
      }
    }
    const others = [...this.#heard]
      .filter(([key]) => !troubled.has(key))
      .map(([key, heard]) => ({ ...heard.ref, health: this.#untroubled(heard, ready.has(key), through) }));
    return [...troubled.values(), ...others].sort((a, b) => (subjectKey(a) < subjectKey(b) ? -1 : 1));
  }

  #untroubled({ last, gap }: Heard, ready: boolean, through: number): Health {
    const freshFor = Math.max(STALE_BUCKETS * this.#bucketMs, Math.min(3 * gap, LONGEST_FRESH_MS));
    if (through - last > freshFor) return "stale";
    return ready ? "healthy" : "learning";
  }
}
