import { SECOND } from "../../src/core/time.ts";

/** Load and capacity are in requests a second. */
export const USUAL_LOAD = 10;

const WINDOW_MS = 2 * SECOND;

/** A rush doubles the load, within bounds that a laptop takes lightly. */
export function rushAfter(load: number): number {
  return Math.min(Math.max(2 * load, 75), 120);
}

export function queueingDelayMs(load: number, capacity: number): number {
  return Math.max(0, (load - capacity) * 10);
}

export class LoadMeter {
  #arrivals: number[] = [];

  record(now: number): void {
    this.#arrivals = [...this.#recent(now), now];
  }

  perSecond(now: number): number {
    return Math.round((this.#recent(now).length * SECOND) / WINDOW_MS);
  }

  #recent(now: number): number[] {
    return this.#arrivals.filter((at) => at > now - WINDOW_MS);
  }
}
