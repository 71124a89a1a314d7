import type { IntegrationView } from "../../connections/connection.ts";
import { formatDuration } from "../../core/format.ts";
import { loadPricing, type Price } from "../../core/prices.ts";
import { createRedactor, withoutPersonalData } from "../../core/redact.ts";
import type { Clock } from "../../core/time.ts";
import type { Answered, Question } from "./conversation.ts";
import type { Office } from "./model.ts";
import { keysIn, loadModel } from "./providers.ts";
import { type Environment, type ModelSettings, modelNamedBy } from "./settings.ts";

/** The one way to use a model: bounded, redacted, priced, capped and recorded. */
export interface Models {
  readonly settings: ModelSettings;
  /** The id of the model that a question goes to. */
  nameOf(question: { readonly strong?: boolean }): string;
  /** The answer fits the schema, and is otherwise unchecked. Throws a `ModelFailure` when there is none. */
  ask<Answer>(question: Question<Answer>): Promise<Answered<Answer>>;
  /** How each model last answered. */
  states(): IntegrationView[];
  /** Ends the calls under way, and refuses new ones. */
  close(): void;
  isClosed(): boolean;
}

export interface ModelsOptions {
  readonly environment: Environment;
  readonly config: {
    readonly model: ModelSettings;
    readonly prices: readonly Price[];
    readonly secrets: readonly string[];
  };
  readonly clock: Clock;
}

/** Undefined, with no SDK loaded, unless NIGHTDESK_MODEL is set. */
export async function openModels({ environment, config, clock }: ModelsOptions): Promise<Models | undefined> {
  const fastName = modelNamedBy("NIGHTDESK_MODEL", environment);
  const strongName = modelNamedBy("NIGHTDESK_STRONG_MODEL", environment);
  if (!fastName) return undefined;
  const [{ Model }, { converse }, pricing] = await Promise.all([
    import("./model.ts"),
    import("./conversation.ts"),
    loadPricing(config.prices),
  ]);
  const hideSecrets = createRedactor([...config.secrets, ...keysIn(environment)]);
  const closing = new AbortController();
  const office: Office = {
    settings: config.model,
    clock,
    redact: (text) => withoutPersonalData(hideSecrets(text)),
    reserved: new Map(),
    price(model, { inputTokens, cachedTokens, outputTokens }, time) {
      const tokens = { input: inputTokens, cached: cachedTokens, output: outputTokens };
      const cost = pricing({ model, provider: "", time, tokens });
      return cost?.currency === "USD" ? Number(cost.amount) : undefined;
    },
  };
  const fast = new Model(fastName, await loadModel(fastName, environment), office);
  const strong = strongName ? new Model(strongName, await loadModel(strongName, environment), office) : fast;
  return {
    settings: config.model,
    nameOf: (question) => (question.strong ? strong : fast).name.id,
    async ask(question) {
      // The cap on time counts calls to the model. This bounds the reads between them too.
      const overdue = new AbortController();
      const limit = config.model.perIncident.time + config.model.timeout;
      const timer = setTimeout(() => overdue.abort(`it was still reading after ${formatDuration(limit)}`), limit);
      const signal = AbortSignal.any([closing.signal, overdue.signal, ...(question.signal ? [question.signal] : [])]);
      return converse(question.strong ? strong : fast, { ...question, signal }, office.redact).finally(() =>
        clearTimeout(timer),
      );
    },
    states: () =>
      [...new Set([fast, strong])].map(({ name, vitals }) => ({
        name: `${name.provider}/${name.id}`,
        role: "model",
        ...vitals.state(),
      })),
    close: () => closing.abort("Nightdesk was shutting down"),
    isClosed: () => closing.signal.aborted,
  };
}
