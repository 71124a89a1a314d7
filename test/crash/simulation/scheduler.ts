import { setImmediate } from "node:timers/promises";
import type { Dice } from "../dice.ts";

/** Turns of the event loop after which work that waits on nothing of ours is taken to hang. */
const PATIENCE = 50;

/** Decides which waiting piece of work goes on next. Nothing else orders them, so the dice decide each race. */
export class Scheduler {
  readonly #dice: Dice;
  #waiting: { resume(): void; notBefore: number }[] = [];
  #running = 0;
  #move = 0;

  constructor(dice: Dice) {
    this.#dice = dice;
  }

  /** Lets other work overtake, and with `moves` also so many of the history's next moves. */
  pause(moves = 0): Promise<void> {
    return new Promise((resume) => this.#waiting.push({ resume, notBefore: this.#move + moves }));
  }

  track(work: Promise<unknown>): void {
    this.#running += 1;
    void work.finally(() => this.#running--);
  }

  /** Ends a move, resuming at most so many pieces of work. */
  async run(most: number): Promise<void> {
    for (let count = 0; count < most && (await this.#resumeOne(this.#move)); count++);
    this.#move += 1;
  }

  /** Until all work has ended. Gives false if some never does. */
  async drain(): Promise<boolean> {
    for (let idle = 0; this.#running > 0 || this.#waiting.length > 0; ) {
      idle = (await this.#resumeOne(Infinity)) ? 0 : idle + 1;
      if (idle > PATIENCE) return false;
    }
    return true;
  }

  async #resumeOne(move: number): Promise<boolean> {
    // The guard takes one turn to gather its group.
    await setImmediate();
    await setImmediate();
    const ready = this.#waiting.filter(({ notBefore }) => notBefore <= move);
    if (ready.length === 0) return false;
    const chosen = this.#dice.pick(ready);
    this.#waiting = this.#waiting.filter((one) => one !== chosen);
    chosen.resume();
    await setImmediate();
    return true;
  }
}
