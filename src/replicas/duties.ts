import { once } from "node:events";
import { type Loop, repeat, steadily } from "../core/repeat.ts";
import { SECOND } from "../core/time.ts";
import type { OpenQueue, Queue } from "./queue.ts";

type Start = () => readonly Loop[] | Promise<readonly Loop[]>;

interface Duty {
  readonly start: Start;
  readonly stopping: AbortController;
  starting?: Promise<unknown>;
  tenure?: Promise<unknown>;
}

/** Loops that must run in one place. A replica keeps each duty that it is handed until it stops or loses its lease. */
export class Duties {
  readonly #duties = new Map<string, Duty>();
  readonly #queue: Queue;
  readonly #onError: (error: unknown) => void;
  #claiming: Loop | undefined;

  constructor(openQueue: OpenQueue, onError: (error: unknown) => void) {
    this.#onError = onError;
    this.#queue = openQueue(async (name, lost) => {
      const duty = this.#duties.get(name);
      if (!duty) return;
      const tenure = serve(duty, lost);
      duty.tenure = tenure.catch(() => {});
      await tenure;
    });
  }

  /** `start` is called each time that the duty comes to this replica. */
  hold(name: string, start: Start): Loop {
    if (this.#duties.has(name)) throw new Error(`Two duties are called "${name}".`);
    const duty: Duty = { start, stopping: new AbortController() };
    this.#duties.set(name, duty);
    return {
      stop: async () => {
        this.#duties.delete(name);
        duty.stopping.abort();
        await duty.tenure;
      },
    };
  }

  every(name: string, pauseMs: number, work: () => Promise<void>): Loop {
    return this.hold(name, () => [repeat(work, pauseMs, this.#onError)]);
  }

  /** Starts each duty that no replica has, and from then on takes over any that another lets go of. */
  async claim(): Promise<void> {
    const offer = (): Promise<void> => this.#queue.offer([...this.#duties.keys()]);
    await offer();
    await Promise.allSettled([...this.#duties.values()].map(({ starting }) => starting));
    this.#claiming ??= steadily(offer, SECOND, this.#onError);
  }

  async close(): Promise<void> {
    for (const { stopping } of this.#duties.values()) stopping.abort();
    this.#duties.clear();
    await this.#claiming?.stop();
    await this.#queue.idle();
  }
}

async function serve(duty: Duty, lost: AbortSignal): Promise<void> {
  const ended = AbortSignal.any([lost, duty.stopping.signal]);
  const starting = Promise.resolve(duty.start());
  duty.starting = starting;
  const loops = await starting;
  if (!ended.aborted) await once(ended, "abort");
  await Promise.all(loops.map((loop) => loop.stop()));
}
