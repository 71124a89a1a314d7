import { LRUCache } from "lru-cache";
import { floorTo, SECOND } from "../../core/time.ts";
import type { Stint } from "../presence.ts";
import type { Client } from "./client.ts";
import { sightingRows } from "./sightings.ts";

const DELAY_MS = 2 * SECOND;

/**
 * An insert costs ClickHouse as much as ten thousand spans, and most commits only show an instance a little later in a
 * bucket where it is known. Those sightings wait and go together. A crash loses them, and with them no bucket.
 */
export class SightingWriter {
  readonly #client: Client;
  readonly #bucketMs: number;
  /** The first time that is stored, by instance and bucket. */
  readonly #firsts = new LRUCache<string, number>({ max: 50_000 });
  readonly #waiting = new Map<string, Stint>();
  #timer: NodeJS.Timeout | undefined;

  constructor(client: Client, bucketMs: number) {
    this.#client = client;
    this.#bucketMs = bucketMs;
  }

  /** Resolves once all that cannot wait is stored. */
  async add(sightings: readonly Stint[]): Promise<void> {
    let isNews = false;
    for (const seen of sightings) {
      const { subject, kind, version, instance } = seen;
      const key = JSON.stringify([subject, kind, version, instance, floorTo(seen.last, this.#bucketMs)]);
      const { first, last } = this.#waiting.get(key) ?? seen;
      this.#waiting.set(key, { ...seen, first: Math.min(first, seen.first), last: Math.max(last, seen.last) });
      isNews ||= seen.first < (this.#firsts.get(key) ?? Infinity);
    }
    if (isNews) return this.flush();
    // If it fails, so do the commits, which tell their senders.
    this.#timer ??= setTimeout(() => this.flush().catch(() => {}), DELAY_MS);
  }

  async flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const sightings = new Map(this.#waiting);
    this.#waiting.clear();
    await this.#client.insert("sightings", sightingRows([...sightings.values()], this.#bucketMs));
    for (const [key, { first }] of sightings) this.#firsts.set(key, Math.min(first, this.#firsts.get(key) ?? first));
  }
}
