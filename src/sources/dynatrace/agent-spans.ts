import type { JsonObject } from "../../core/json.ts";
import { type Clock, DAY, floorTo, HOUR, MINUTE, type Window } from "../../core/time.ts";
import type { Counters } from "../../state/cursors.ts";
import type { SpanRecord } from "../../telemetry/records.ts";
import type { AgentSpan } from "../../telemetry/store.ts";
import { assign, fetchFrom, IDENTITY, pipe } from "./dql.ts";
import type { DqlPort } from "./port.ts";
import { numberOf } from "./records.ts";
import type { DynatraceSettings } from "./settings.ts";
import { spanOf } from "./span-fields.ts";

const IS_AGENT_SPAN = [
  "gen_ai.operation.name",
  "gen_ai.system",
  "openinference.span.kind",
  "traceloop.span.kind",
  "llm.request.type",
  "ai.operationId",
  "gcp.vertex.agent.invocation_id",
]
  .map((attribute) => `isNotNull(${attribute})`)
  .join(" or ");

/** Spans are filed by their start and arrive at their end, so a poll looks this far back for those that just ended. */
const LONGEST_SPAN = 5 * MINUTE;
/** With no agent seen for this long, a poll first checks the new minute alone, at a sixth of the cost. */
const IDLE_AFTER = HOUR;
const FIRST_LOOK_BACK = HOUR;
const LONGEST_CATCH_UP = DAY;
/** A position is the millisecond at which a span ended, then its rank among those that ended in it. */
const PER_MS = 1000;
const [THROUGH, LAST] = ["dynatrace spans through", "dynatrace spans last"];

/** Agents' spans in the order that they ended, for the ledger. It asks Dynatrace once each `every`. */
export class AgentSpanFeed {
  readonly #port: DqlPort;
  readonly #settings: DynatraceSettings;
  readonly #counters: Counters;
  readonly #clock: Clock;
  #waiting: AgentSpan[] = [];
  /** The reader's position when it last asked, or was last served. One below it has started over. */
  #served = Number.POSITIVE_INFINITY;
  #through = 0;
  #last = 0;

  constructor(port: DqlPort, settings: DynatraceSettings, counters: Counters, clock: Clock) {
    this.#port = port;
    this.#settings = settings;
    this.#counters = counters;
    this.#clock = clock;
  }

  async agentSpans(after: number, limit: number): Promise<AgentSpan[]> {
    const closed = floorTo(this.#clock() - this.#settings.lag, this.#settings.every);
    // Another replica may have polled since this one last did.
    const isOvertaken = this.#through < closed && (await this.#counters.get(THROUGH)) > this.#through;
    if (after < this.#served || isOvertaken) await this.#resume(after, closed);
    this.#served = after;
    this.#waiting = this.#waiting.filter(({ position }) => position > after);
    while (this.#waiting.length < limit && this.#through < closed) {
      const spans = await this.#poll({ from: this.#through, to: Math.min(closed, this.#through + HOUR) });
      this.#waiting.push(...spans.filter(({ position }) => position > after));
      this.#last = Math.max(this.#last, spans.at(-1)?.position ?? 0);
      await this.#counters.set(LAST, this.#last);
      await this.#counters.set(THROUGH, this.#through);
    }
    const spans = this.#waiting.slice(0, limit);
    this.#served = spans.at(-1)?.position ?? after;
    return spans;
  }

  /** A reader that has all that was ever found need not go over the quiet time since. */
  async #resume(after: number, closed: number): Promise<void> {
    const [through, last] = [await this.#counters.get(THROUGH), await this.#counters.get(LAST)];
    const from = (after >= last ? through : Math.floor(after / PER_MS)) || closed - FIRST_LOOK_BACK;
    this.#through = Math.max(from, closed - LONGEST_CATCH_UP);
    this.#last = last;
    this.#waiting = [];
  }

  async #poll({ from, to }: Window): Promise<AgentSpan[]> {
    const spansFrom = (start: number): string =>
      pipe(fetchFrom("spans", { from: start, to }, this.#settings), `filter ${IS_AGENT_SPAN}`);
    if (from - this.#last / PER_MS > IDLE_AFTER) {
      const { records, truncated } = await this.#port.run(pipe(spansFrom(from), "limit 1", "fields span.id"));
      if (records.length === 0 && !truncated) {
        this.#through = to;
        return [];
      }
      this.#last = from * PER_MS;
    }
    const { records, truncated } = await this.#port.run(
      pipe(
        spansFrom(from - LONGEST_SPAN),
        `fieldsAdd ${assign({ ...IDENTITY, ended: "unixMillisFromTimestamp(end_time)" })}`,
        `filter ended >= ${from} and ended < ${to}`,
        "sort ended asc, span.id asc",
      ),
    );
    const endOf = (record: JsonObject | undefined): number => numberOf(record?.ended) ?? from;
    if (truncated && records.length === 0) throw new Error("Dynatrace stopped before it had read agents' spans.");
    // The next page starts at the last millisecond of this one, which may be incomplete.
    this.#through = truncated ? Math.max(from + 1, endOf(records.at(-1))) : to;
    let position = 0;
    return records
      .filter((record) => endOf(record) < this.#through)
      .flatMap((record) => {
        position = Math.max(position + 1, endOf(record) * PER_MS);
        // Dynatrace takes nothing in without a token.
        return wellFormed(record).map((span) => ({ ...span, position, authenticated: true }));
      });
  }
}

function wellFormed(record: JsonObject): SpanRecord[] {
  try {
    return [spanOf(record)];
  } catch {
    return [];
  }
}
