import type { LanguageModel } from "ai";
import { Vitals } from "../../connections/connection.ts";
import { formatDuration } from "../../core/format.ts";
import type { Redact } from "../../core/redact.ts";
import { type Clock, toInstant } from "../../core/time.ts";
import { Breaker } from "./breaker.ts";
import { type ModelCall, ModelFailure } from "./call.ts";
import { exchange, type Reply, type Request, type Usage } from "./exchange.ts";
import type { ModelName, ModelSettings } from "./settings.ts";
import { type Account, capPassed, type Spend, timeLeft } from "./spending.ts";

/** What the fast and the strong model share. */
export interface Office {
  readonly settings: ModelSettings;
  readonly clock: Clock;
  /** Hides secrets and personal data. */
  readonly redact: Redact;
  /** The most that each call under way can cost, so that calls side by side cannot pass a cap together. */
  readonly reserved: Map<Spend, string>;
  price(model: string, usage: Usage, time: number): number | undefined;
}

export interface Errand {
  readonly purpose: string;
  readonly account: Account;
  /** Its reason, a sentence fragment, becomes the failure. */
  readonly signal?: AbortSignal;
}

/** JSON full of numbers and ids takes far more tokens than prose. */
const CHARACTERS_PER_TOKEN = 2;
const LONGEST_REASON = 300;

/** One model, behind the caps and a breaker. Every call is priced and recorded, whatever comes of it. */
export class Model {
  readonly name: ModelName;
  readonly vitals: Vitals;
  readonly #client: LanguageModel;
  readonly #office: Office;
  readonly #breaker = new Breaker();
  /** What the latest reply called itself, which is what the next call will be billed as. */
  #version: string;

  constructor(name: ModelName, client: LanguageModel, office: Office) {
    this.name = name;
    this.vitals = new Vitals(office.clock);
    this.#client = client;
    this.#office = office;
    this.#version = name.id;
  }

  /** The request must already be redacted. Throws a `ModelFailure`. */
  async call(request: Request, errand: Errand): Promise<Reply & { readonly model: string }> {
    const { settings, clock, reserved } = this.#office;
    const stopped = errand.signal ?? new AbortController().signal;
    const objection = stopped.aborted ? String(stopped.reason) : this.#breaker.objection(clock());
    if (objection) throw new ModelFailure(objection);

    const most = { inputTokens: tokensIn(request), cachedTokens: 0, outputTokens: settings.maxOutputTokens };
    const worst = { ...most, durationMs: 0, costUsd: this.#price(most, clock()) };
    const release = await errand.account.reserve?.(worst, clock());
    if (!release) reserved.set(worst, errand.account.owner);
    try {
      const allowedMs = await this.#admit(errand.account);
      const timeout = AbortSignal.timeout(allowedMs);
      const [startedAt, started] = [clock(), performance.now()];
      const outcome = await exchange(this.#client, request, most.outputTokens, AbortSignal.any([stopped, timeout]));
      const durationMs = Math.round(performance.now() - started);
      this.#version = outcome.model ?? this.#version;

      let failure: string | undefined;
      if (outcome.reply) this.#breaker.succeeded();
      else if (stopped.aborted) failure = String(stopped.reason);
      else {
        failure = timeout.aborted ? `no reply within ${formatDuration(allowedMs)}` : this.#tidy(outcome.failure);
        if (outcome.down) this.#breaker.failed(clock(), failure);
      }
      if (!stopped.aborted) this.vitals.note(failure);
      const usage = outcome.usage ?? {
        ...most,
        outputTokens: outcome.reply ? tokensIn(outcome.reply.turn) : most.outputTokens,
      };
      const call: ModelCall = {
        purpose: errand.purpose,
        provider: this.name.provider,
        requestedModel: this.name.id,
        model: this.#version,
        startedAt: toInstant(startedAt),
        durationMs,
        ...usage,
        estimated: !outcome.usage,
        costUsd: this.#price(usage, startedAt),
        failure,
      };
      await errand.account.record(call);
      if (!outcome.reply) throw new ModelFailure(failure);
      return { ...outcome.reply, model: call.model };
    } finally {
      reserved.delete(worst);
      await release?.();
    }
  }

  /** How long the call may take. Throws when it could pass a cap. */
  async #admit(account: Account): Promise<number> {
    const { settings, clock, reserved } = this.#office;
    // Read before the journal: a call that ends in between then counts twice, and never not at all.
    const underWay = [...reserved];
    const { owner, today } = await account.spent(clock());
    const own = underWay.filter(([, payer]) => payer === account.owner);
    const budgets = [
      ["incident", settings.perIncident, [...owner, ...own.map(([spend]) => spend)]],
      ["day", settings.perDay, [...today, ...underWay.map(([spend]) => spend)]],
    ] as const;
    for (const [period, caps, spends] of budgets) {
      const cap = capPassed(caps, spends);
      if (cap) throw new ModelFailure(`another call could pass the cap of ${cap} for one ${period}`);
    }
    return Math.min(settings.timeout, ...budgets.map(([, caps, spends]) => timeLeft(caps, spends)));
  }

  #price(usage: Usage, time: number): number | undefined {
    return this.#office.price(this.#version, usage, time) ?? this.#office.price(this.name.id, usage, time);
  }

  #tidy(reason: string): string {
    return this.#office
      .redact(reason)
      .replace(/\s+/g, " ")
      .slice(0, LONGEST_REASON)
      .replace(/[. ]+$/, "");
  }
}

function tokensIn(content: unknown): number {
  return Math.ceil(JSON.stringify(content).length / CHARACTERS_PER_TOKEN);
}
