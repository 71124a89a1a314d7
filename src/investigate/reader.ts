import type { IdMaker } from "../core/digest.ts";
import { messageOf } from "../core/errors.ts";
import type { JsonObject } from "../core/json.ts";
import { parseInput } from "../core/schemas.ts";
import { refOf, type SubjectRef } from "../core/subject.ts";
import { type Clock, toInstant } from "../core/time.ts";
import { overriding, queriesIn, type Reading, type Source } from "../sources/source.ts";
import type { Evidence, Outcome } from "./evidence.ts";
import { READS, type Read, type ReadContext, type ReadInput, type ReadName, type ReadResult } from "./reads.ts";
import { type ToolCall, toolOf } from "./tool-call.ts";

export interface ReaderOptions extends ReadContext {
  readonly clock: Clock;
  readonly newId: IdMaker;
}

/** Runs reads for one piece of work, and keeps each with its result as evidence. */
export class Reader {
  /** For wide surveys that are too large to keep. What a claim rests on goes through `read` or `keep`. */
  readonly source: Source;
  readonly evidence: Evidence[] = [];
  /** Every query that was run, surveys included, in the order that they ended. */
  readonly calls: ToolCall[] = [];
  readonly #options: ReaderOptions;

  constructor(options: ReaderOptions) {
    this.#options = options;
    const { source } = options;
    const { toolCalls } = source;
    this.source = overriding(source, {
      series: (query) => this.#survey(toolOf("series", { family: query.families?.[0] ?? "" }), source.series(query)),
      edges: (window) => this.#survey("topology", source.edges(window)),
      changes: (query) => this.#survey("changes", source.changes(query)),
      toolCalls: toolCalls && ((query) => this.#survey("ledger", toolCalls.call(source, query))),
    });
  }

  get context(): ReadContext {
    return this.#options;
  }

  /** A query that fails is returned as failed evidence. Only invalid input throws. */
  async read<Name extends ReadName>(name: Name, input: ReadInput<Name>): Promise<Evidence<ReadResult<Name>>> {
    const read: Read = READS[name];
    const parsed = parseInput(read.input, input);
    const ended = this.#begin(toolOf(name, input as JsonObject));
    let evidence: Evidence<ReadResult<Name>>;
    try {
      evidence = this.keep(name, input, (await read.run(parsed, this.#options)) as ReadResult<Name>);
    } catch (error) {
      evidence = this.#record<Name>(name, input, { kind: "failed", reason: messageOf(error) }, queriesIn(error));
    }
    const asked = parsed as Partial<SubjectRef>;
    const about = asked.subject === undefined ? undefined : refOf(asked as SubjectRef);
    ended({ outcome: evidence.outcome.kind, evidence: evidence.id, about });
    return evidence;
  }

  /** Keeps part of a survey as the result of the read that would return it, with no second query. */
  keep<Name extends ReadName>(
    name: Name,
    input: ReadInput<Name>,
    result: ReadResult<Name>,
  ): Evidence<ReadResult<Name>> {
    const empty = "items" in result && result.items.length === 0;
    const failures = empty && "failures" in result ? result.failures : undefined;
    const { queries, rest } = liftQueries(result);
    if (failures) return this.#record<Name>(name, input, { kind: "failed", reason: failures.join(" ") }, queries);
    return this.#record(name, input, { kind: empty ? "empty" : "found", result: rest }, queries);
  }

  async #survey<Item>(tool: string, query: Promise<Reading<Item>>): Promise<Reading<Item>> {
    const ended = this.#begin(tool);
    try {
      const reading = await query;
      ended({ outcome: reading.items.length > 0 ? "found" : reading.failures ? "failed" : "empty" });
      return reading;
    } catch (error) {
      ended({ outcome: "failed" });
      throw error;
    }
  }

  #begin(tool: string): (ending: Pick<ToolCall, "outcome" | "evidence" | "about">) => void {
    const { clock } = this.#options;
    const started = clock();
    return (ending) =>
      this.calls.push({ tool, ...ending, startedAt: toInstant(started), durationMs: clock() - started });
  }

  #record<Name extends ReadName>(
    read: Name,
    input: ReadInput<Name>,
    outcome: Outcome<ReadResult<Name>>,
    queries: readonly string[] = [],
  ): Evidence<ReadResult<Name>> {
    const { newId, clock } = this.#options;
    const asked = { read, input: input as JsonObject, ...(queries.length > 0 && { queries }) };
    const evidence = { id: newId("ev"), ...asked, takenAt: toInstant(clock()), outcome };
    this.evidence.push(evidence);
    return evidence;
  }
}

/** Vendors' queries are kept once, beside the result, where they cost a model nothing to read. */
function liftQueries<Result extends object>(result: Result): { queries: string[]; rest: Result } {
  const { queries = [], ...rest } = result as Partial<Reading<{ readonly query?: string }>>;
  const all = new Set([...queries, ...(rest.items ?? []).flatMap(({ query }) => query ?? [])]);
  if (all.size === 0) return { queries: [], rest: rest as Result };
  return { queries: [...all], rest: { ...rest, items: rest.items?.map(({ query: _, ...item }) => item) } as Result };
}
