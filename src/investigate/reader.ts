import type { IdMaker } from "../core/digest.ts";
import { messageOf } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import { parseInput } from "../core/schemas.ts";
import { type Clock, toInstant } from "../core/time.ts";
import type { Source } from "../sources/source.ts";
import type { Evidence, Outcome } from "./evidence.ts";
import { READS, type Read, type ReadContext, type ReadInput, type ReadName, type ReadResult } from "./reads.ts";

export interface ReaderOptions extends ReadContext {
  readonly clock: Clock;
  readonly newId: IdMaker;
}

/** Runs reads for one piece of work, and keeps each with its result as evidence. */
export class Reader {
  /** For wide surveys that are too large to keep. What a claim rests on goes through `read` or `keep`. */
  readonly source: Source;
  readonly evidence: Evidence[] = [];
  readonly #options: ReaderOptions;

  constructor(options: ReaderOptions) {
    this.source = options.source;
    this.#options = options;
  }

  /** A query that fails is returned as failed evidence. Only invalid input throws. */
  async read<Name extends ReadName>(name: Name, input: ReadInput<Name>): Promise<Evidence<ReadResult<Name>>> {
    const read: Read = READS[name];
    const parsed = parseInput(read.input, input);
    try {
      return this.keep(name, input, (await read.run(parsed, this.#options)) as ReadResult<Name>);
    } catch (error) {
      return this.#record<Name>(name, input, { kind: "failed", reason: messageOf(error) });
    }
  }

  /** Keeps part of a survey as the result of the read that would return it, with no second query. */
  keep<Name extends ReadName>(
    name: Name,
    input: ReadInput<Name>,
    result: ReadResult<Name>,
  ): Evidence<ReadResult<Name>> {
    const empty = "items" in result && result.items.length === 0;
    return this.#record(name, input, { kind: empty ? "empty" : "found", result });
  }

  #record<Name extends ReadName>(
    read: Name,
    input: ReadInput<Name>,
    outcome: Outcome<ReadResult<Name>>,
  ): Evidence<ReadResult<Name>> {
    const { newId, clock } = this.#options;
    const evidence = { id: newId("ev"), read, input: input as JsonObject, takenAt: toInstant(clock()), outcome };
    this.evidence.push(evidence);
    return evidence;
  }
}
