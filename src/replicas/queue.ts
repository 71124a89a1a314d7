/** `lost` aborts when the work has passed to another replica. */
export type Work = (key: string, lost: AbortSignal) => Promise<void>;

/** Has each key worked on in one place at a time. It only wakes workers: what is owed follows from the state. */
export interface Queue {
  /** Resolves once the work that falls to this process has begun. A key that is being worked on is passed over. */
  offer(keys: readonly string[]): Promise<void>;
  /** Resolves once none of its work is running in this process. */
  idle(): Promise<void>;
}

export type OpenQueue = (work: Work) => Queue;

/** What runs in this process, by key. */
export class Running {
  readonly #tasks = new Map<string, Promise<void>>();
  readonly #onError: (error: unknown) => void;

  constructor(onError: (error: unknown) => void) {
    this.#onError = onError;
  }

  has(key: string): boolean {
    return this.#tasks.has(key);
  }

  /** At once, or after the task that has this key. */
  start(key: string, task: () => Promise<void>): void {
    const running: Promise<void> = (this.#tasks.get(key)?.then(task) ?? task())
      .catch(this.#onError)
      .finally(() => this.#tasks.get(key) === running && this.#tasks.delete(key));
    this.#tasks.set(key, running);
  }

  async idle(): Promise<void> {
    while (this.#tasks.size > 0) await Promise.all(this.#tasks.values());
  }
}

/** For a process that is on its own. */
export function localQueue(onError: (error: unknown) => void): OpenQueue {
  return (work) => {
    const running = new Running(onError);
    return {
      async offer(keys) {
        for (const key of keys)
          if (!running.has(key)) running.start(key, () => work(key, new AbortController().signal));
      },
      idle: () => running.idle(),
    };
  };
}
