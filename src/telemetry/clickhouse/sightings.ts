import { floorTo, HOUR } from "../../core/time.ts";
import { ABSENCE, type Presence, type Stint } from "../presence.ts";
import type { Client } from "./client.ts";
import { Rows } from "./rows.ts";

/**
 * Each instance's stints in an hour. Only here is all that the replicas saw at hand, so only here are gaps closed:
 * those of a bucket, or all short of an absence when the subject ran one version.
 */
const STINTS = `
  SELECT hour, written, subject, kind, version, instance, arrayMap(
    run -> (arrayMin(seen -> seen.1, run), arrayMax(seen -> seen.2, run)),
    arraySplit(
      (seen, before) -> seen.1 - before > if(versions > 1, {bucketMs:Int64}, ${ABSENCE - 1}),
      arrayZip(starts, ends), arrayPushFront(arrayPopBack(ends), 0)
    )
  ) FROM (
    SELECT hour, subject, kind, version, instance, sum(writes) AS written,
      mapValues(minMap(firsts)) AS starts, mapValues(maxMap(lasts)) AS ends,
      uniqExact(version) OVER (PARTITION BY hour, subject) AS versions
    FROM sightings WHERE hour IN {hours:Array(Int64)} GROUP BY hour, subject, kind, version, instance
  )`;

type StintsRow = [
  hour: number,
  writes: number,
  subject: number,
  kind: Stint["kind"],
  version: string,
  instance: string,
  runs: [first: number, last: number][],
];

/** Each sighting must end within one bucket. */
export function sightingRows(sightings: readonly Stint[], bucketMs: number): Rows {
  const rows = new Rows();
  for (const { subject, kind, version, instance, first, last } of sightings) {
    const bucket = floorTo(last, bucketMs);
    rows.integer(floorTo(last, HOUR)).integer(subject).text(kind).text(version).text(instance).integer(1);
    rows.size(1).integer(bucket).float(first).size(1).integer(bucket).float(last);
  }
  return rows;
}

/** Keeps a `Presence` up with what all replicas have seen. */
export class Sightings {
  readonly #client: Client;
  readonly #presence: Presence;
  readonly #bucketMs: number;
  /** How many sightings of each hour have been read. */
  readonly #read = new Map<number, number>();

  constructor(client: Client, presence: Presence, bucketMs: number) {
    this.#client = client;
    this.#presence = presence;
    this.#bucketMs = bucketMs;
  }

  async read(keptFrom: number): Promise<void> {
    const counts = await this.#client.rows<[number, number]>(
      "SELECT hour, sum(writes) FROM sightings WHERE hour >= {from:Int64} GROUP BY hour",
      { from: floorTo(keptFrom, HOUR) },
    );
    const hours = counts.filter(([hour, count]) => count > (this.#read.get(hour) ?? 0)).map(([hour]) => hour);
    const rows =
      hours.length > 0 ? await this.#client.rows<StintsRow>(STINTS, { hours, bucketMs: this.#bucketMs }) : [];
    for (const hour of hours) this.#read.delete(hour);
    const stints = rows.flatMap(([hour, writes, subject, kind, version, instance, runs]) => {
      this.#read.set(hour, (this.#read.get(hour) ?? 0) + writes);
      return runs.map(([first, last]): Stint => ({ subject, kind, version, instance, first, last }));
    });
    for (const stint of stints.sort((a, b) => a.first - b.first)) this.#presence.add(stint);
    this.#presence.keep((stint) => stint.last >= keptFrom);
    for (const stint of this.#presence.all()) stint.first = Math.max(stint.first, keptFrom);
  }
}
