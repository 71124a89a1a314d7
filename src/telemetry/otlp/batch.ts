import { Refusal } from "../../core/errors.ts";
import { formatNumber } from "../../core/format.ts";
import type { Batch, LogRecord, MetricPoint, Resource, SpanRecord } from "../records.ts";
import { BadRecord } from "./bad-record.ts";
import { LIMITS } from "./limits.ts";
import type { Origin } from "./resource.ts";

/** Collects the records of one request, and holds it to its limits. */
export class BatchBuilder {
  readonly spans: SpanRecord[] = [];
  readonly logs: LogRecord[] = [];
  readonly points: MetricPoint[] = [];
  readonly #resources = new Map<string, Resource>();
  #records = 0;
  #values = 0;
  #rejected = 0;
  #reason = "";

  /** Equal resources are one object, so a store can look each up once. */
  resource({ resource, key }: Origin): Resource {
    this.#countRecord();
    const known = this.#resources.get(key);
    if (!known) this.#resources.set(key, resource);
    return known ?? resource;
  }

  /** Adds what `read` makes of `input`: a record, nothing for a gap, or a rejection if it throws `BadRecord`. */
  add<Input, Item>(list: Item[], read: (input: Input) => Item | undefined, input: Input): void {
    this.#countRecord();
    try {
      const record = read(input);
      if (record !== undefined) list.push(record);
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
      this.#rejected++;
      this.#reason ||= error.reason;
    }
  }

  /** Call for each attribute value that is built, at its depth. */
  countValue(depth: number): void {
    if (depth > LIMITS.nesting) throw new BadRecord(`a value is nested more than ${LIMITS.nesting} levels deep`);
    if (++this.#values > LIMITS.values) throw tooMany(LIMITS.values, "values");
  }

  /** Call for each bucket that is added to a list of `length`. */
  countBucket(length: number): void {
    if (length >= LIMITS.buckets) {
      throw new BadRecord(`a histogram has more than ${formatNumber(LIMITS.buckets)} buckets`);
    }
    this.countValue(0);
  }

  finish(): Batch {
    const { spans, logs, points } = this;
    return { spans, logs, points, rejected: { count: this.#rejected, reason: this.#reason } };
  }

  #countRecord(): void {
    if (++this.#records > LIMITS.records) throw tooMany(LIMITS.records, "records");
  }
}

function tooMany(limit: number, what: string): Refusal {
  return new Refusal("too-large", `The request holds more than ${formatNumber(limit)} ${what}. Send smaller batches.`);
}
