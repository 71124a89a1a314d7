import { setTimeout as sleep } from "node:timers/promises";

export interface Loop {
  /** Resolves once the round under way has ended. */
  stop(): Promise<void>;
}

/** Runs work again and again, never overlapping. A failure is reported, and the next round waits longer. */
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
      await sleep(pauseMs * 2 ** Math.min(failures, 5), undefined, { signal: stopping.signal }).catch(() => {});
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
