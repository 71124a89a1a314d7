import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "./time.ts";

export interface Loop {
  /** Resolves once the round under way has ended. */
  stop(): Promise<void>;
}

/** Also for a loop that otherwise waits longer: the watchdog raises no alarm for what is not tried again soon. */
const LONGEST_RETRY_MS = 32 * SECOND;

export function pauseAfter(failures: number, pauseMs: number): number {
  return failures === 0 ? pauseMs : Math.min(pauseMs * 2 ** Math.min(failures, 5), LONGEST_RETRY_MS);
}

/** Runs work again and again, never overlapping. A failure is reported, and the next round backs off. */
export function repeat(work: () => Promise<void>, pauseMs: number, onError: (error: unknown) => void): Loop {
  const stopping = new AbortController();
  const rounds = (async () => {
    for (let failures = 0; !stopping.signal.aborted; ) {
      try {
        await work();
        failures = 0;
      } catch (error) {
        failures += 1;
        onError(error);
      }
      await sleep(pauseAfter(failures, pauseMs), undefined, { signal: stopping.signal }).catch(() => {});
    }
  })();
  return {
    stop() {
      stopping.abort();
      return rounds;
    },
  };
}

/** For work that others wait on: a failure does not slow it, and only the first of a run of them is reported. */
export function steadily(work: () => Promise<void>, pauseMs: number, onError: (error: unknown) => void): Loop {
  let isFailing = false;
  const round = async (): Promise<void> => {
    try {
      await work();
      isFailing = false;
    } catch (error) {
      if (!isFailing) onError(error);
      isFailing = true;
    }
  };
  return repeat(round, pauseMs, onError);
}
