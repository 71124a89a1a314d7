import { ModelFailure } from "./call.ts";

/** Stops waiting for work once the signal fires. The work is read-only, so it may run on to its own timeout. */
export function unlessStopped<Result>(signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(new ModelFailure(String(signal?.reason)));
    if (signal?.aborted) return stop();
    signal?.addEventListener("abort", stop);
    work()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", stop));
  });
}
