import { entryOf } from "../../core/maps.ts";
import type { Request } from "./protocol.ts";

export type Ingest = Extract<Request, { kind: "ingest" }>;

/** The jobs that wait for a store. Senders take turns, so that a flood holds up only its own payloads. */
export class Queue {
  /** Whatever is not a payload, oldest first. */
  readonly calls: Request[] = [];
  payloads = 0;
  /** In the order of their turns. None is empty. */
  readonly #lanes = new Map<number, Ingest[]>();

  add(request: Request): void {
    if (request.kind !== "ingest") this.calls.push(request);
    else {
      entryOf(this.#lanes, request.payload.lane ?? 0, () => []).push(request);
      this.payloads++;
    }
  }

  nextPayload(): Ingest | undefined {
    for (const [key, lane] of this.#lanes) {
      this.#lanes.delete(key);
      if (lane.length > 1) this.#lanes.set(key, lane);
      this.payloads--;
      return lane.shift();
    }
    return undefined;
  }

  /** When the oldest waiting payload arrived. An answer is complete only up to then. */
  storedThrough(): number {
    let oldest = Infinity;
    for (const [first] of this.#lanes.values()) oldest = Math.min(oldest, first?.now ?? oldest);
    return oldest;
  }
}
