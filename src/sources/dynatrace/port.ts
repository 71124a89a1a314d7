import { setTimeout as sleep } from "node:timers/promises";
import { Vitals } from "../../connections/connection.ts";
import { messageOf } from "../../core/errors.ts";
import { formatNumber } from "../../core/format.ts";
import { type Clock, MINUTE, SECOND, toInstant } from "../../core/time.ts";
import type { Counters } from "../../state/cursors.ts";
import { grailApi } from "./grail-api.ts";
import { mcpServer } from "./mcp-server.ts";
import type { DynatraceSettings } from "./settings.ts";
import { type Answer, DynatraceFailure, type FailureKind, type Transport } from "./transport.ts";

const TRIES = 3;
const LONGEST_WAIT_MS = 30 * SECOND;
/** How long queries fail at once, without being sent, after a failure that is not the query's own. */
const REST_MS: Readonly<Record<FailureKind, number>> = {
  credential: MINUTE,
  rate: 30 * SECOND,
  unavailable: 10 * SECOND,
  refused: 0,
};

/** Runs DQL and gives records, by whichever way is configured, within the day's budget. */
export class DqlPort {
  readonly vitals: Vitals;
  readonly #settings: DynatraceSettings;
  readonly #transport: Transport;
  readonly #counters: Counters;
  readonly #clock: Clock;
  readonly #closing = new AbortController();
  #resting: { readonly until: number; readonly failure: DynatraceFailure } | undefined;

  constructor(settings: DynatraceSettings, counters: Counters, clock: Clock) {
    this.#settings = settings;
    this.#transport = settings.via === "api" ? grailApi(settings) : mcpServer(settings);
    this.#counters = counters;
    this.#clock = clock;
    this.vitals = new Vitals(clock);
  }

  /** Throws a `DynatraceFailure` for anything but an answer. */
  run(statement: string): Promise<Answer> {
    return this.vitals.watch(this.#run(statement)).catch((error) => {
      if (!(error instanceof DynatraceFailure)) throw error;
      // During a rest, one failure answers for many statements.
      const own = new DynatraceFailure(error.kind, error.message, error.retryAfterSeconds);
      throw Object.assign(own, { query: statement });
    });
  }

  async #run(statement: string): Promise<Answer> {
    if (this.#resting && this.#clock() < this.#resting.until) throw this.#resting.failure;
    const counter = `dynatrace scanned ${toInstant(this.#clock()).slice(0, 10)}`;
    const { day } = this.#settings.budget;
    if ((await this.#counters.get(counter)) >= day) {
      const used = `Today's Dynatrace scan budget of ${formatNumber(day / 1e9)} GB is spent`;
      throw new DynatraceFailure("refused", `${used}. Raise dynatrace.budget.day, or wait for 00:00 UTC.`);
    }
    const answer = await this.#persist(statement);
    if (answer.scannedBytes > 0) await this.#counters.add(counter, Math.ceil(answer.scannedBytes));
    return answer;
  }

  assistant(): ReturnType<Transport["assistant"]> {
    return this.#transport.assistant();
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.#transport.close();
  }

  /** Tries again only when Dynatrace says when: a query that timed out may have been billed. */
  async #persist(statement: string, tries = TRIES): Promise<Answer> {
    try {
      return await this.#transport.run(statement);
    } catch (error) {
      const failure =
        error instanceof DynatraceFailure
          ? error
          : new DynatraceFailure("unavailable", `Dynatrace did not answer: ${messageOf(error)}`);
      const seconds = failure.retryAfterSeconds ?? (failure.kind === "rate" ? 1 : undefined);
      const waitMs = (seconds ?? 0) * SECOND;
      if (seconds !== undefined && tries > 1 && waitMs <= LONGEST_WAIT_MS) {
        await sleep(waitMs, undefined, { signal: this.#closing.signal });
        return this.#persist(statement, tries - 1);
      }
      const restMs = Math.max(REST_MS[failure.kind], waitMs);
      if (restMs > 0) this.#resting = { until: this.#clock() + restMs, failure };
      throw failure;
    }
  }
}
