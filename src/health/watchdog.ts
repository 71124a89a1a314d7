import { messageOf } from "../core/errors.ts";
import { formatDuration } from "../core/format.ts";
import { entryOf } from "../core/maps.ts";
import { MINUTE } from "../core/time.ts";

export interface Task {
  /** A source is a loop that reads from a vendor. */
  readonly kind: "loop" | "step" | "source";
  /** From a small, fixed set, since it is a metric's label. */
  readonly name: string;
  /** The incident that a step works for, or what is read from a source. */
  readonly of?: string;
  /** What it may rightly take beyond the usual deadline. */
  readonly allowMs?: number;
}

/** Something that is wrong in this process. Until it is overdue, it only keeps an alarm from clearing. */
export interface Fault {
  readonly task: Task;
  readonly text: string;
  readonly isOverdue: boolean;
}

interface Attempts {
  readonly task: Task;
  /** When it began to be tried, with no success since. */
  readonly since: number;
  failures: number;
  problem?: string;
  running?: { readonly from: number; abandon(error: Error): void };
  endedAt?: number;
}

/** Longer than a failing loop waits. What is not tried again by then is no longer owed, or is another replica's. */
const FORGET_AFTER_MS = MINUTE;

/** Knows what has hung or keeps failing. Its clock is monotonic, so a jump in the time of day is no fault. */
export class Watchdog {
  readonly #stuckAfterMs: number;
  readonly #elapsed: () => number;
  readonly #onEnd: (task: Task, ms: number, isOk: boolean) => void;
  readonly #attempts = new Map<string, Attempts>();

  constructor(stuckAfterMs: number, elapsed: () => number, onEnd: (task: Task, ms: number, isOk: boolean) => void) {
    this.#stuckAfterMs = stuckAfterMs;
    this.#elapsed = elapsed;
    this.#onEnd = onEnd;
  }

  async run(task: Task, work: () => Promise<unknown>): Promise<void> {
    const [key, from] = [`${task.kind} ${task.name} ${task.of}`, this.#elapsed()];
    const attempts = entryOf(this.#attempts, key, (): Attempts => ({ task, since: from, failures: 0 }));
    try {
      await new Promise((resolve, abandon) => {
        attempts.running = { from, abandon };
        work().then(resolve, abandon);
      });
      this.#attempts.delete(key);
      this.#onEnd(task, this.#elapsed() - from, true);
    } catch (error) {
      const failures = attempts.failures + 1;
      Object.assign(attempts, { failures, problem: messageOf(error), running: undefined, endedAt: this.#elapsed() });
      this.#onEnd(task, this.#elapsed() - from, false);
      throw error;
    }
  }

  /** One round of a loop, watched. */
  round(name: string, work: () => Promise<unknown>, more?: Partial<Task>): () => Promise<void> {
    const task: Task = { kind: "loop", name, ...more };
    return () => this.run(task, work);
  }

  /** A step past its deadline is given up, as a crash would end it, so that it is tried again. A loop is only reported. */
  inspect(): Fault[] {
    const now = this.#elapsed();
    const faults: Fault[] = [];
    for (const [key, { task, since, failures, problem, running, endedAt = now }] of this.#attempts) {
      const deadlineMs = this.#stuckAfterMs + (task.allowMs ?? 0);
      const what = describeTask(task);
      if (running && now - running.from >= deadlineMs) {
        const text = `${what} has not finished in ${formatDuration(now - running.from)}.`;
        faults.push({ task, text, isOverdue: true });
        if (task.kind === "step") running.abandon(new Error(`${what} passed its deadline, and is tried again.`));
      } else if (!running && now - endedAt > FORGET_AFTER_MS) {
        this.#attempts.delete(key);
      } else if (failures > 0) {
        const text = `${what} has not worked for ${formatDuration(now - since)}: ${problem}`;
        faults.push({ task, text, isOverdue: endedAt - since >= this.#stuckAfterMs });
      }
    }
    return faults;
  }
}

function describeTask({ kind, name, of }: Task): string {
  return kind === "source" ? `Reading "${of}"` : `The ${kind} "${name}"${of ? ` of ${of}` : ""}`;
}
