import Big from "big.js";
import { z } from "zod";
import { type Money, moneyOf } from "./money.ts";
import { currencyCode, decimal } from "./schemas.ts";

/** An operator's price for a model, per million tokens. It wins over the bundled table. */
export const priceSchema = z.strictObject({
  model: z.string().min(1),
  input: decimal,
  cachedInput: decimal.optional(),
  output: decimal,
  currency: currencyCode.default("USD"),
});

export type Price = z.output<typeof priceSchema>;

export interface ModelUse {
  readonly model: string;
  /** Empty when unknown. */
  readonly provider: string;
  /** Epoch milliseconds: prices change. */
  readonly time: number;
  /** Cached tokens are part of `input`, and reasoning tokens part of `output`. */
  readonly tokens: { readonly input?: number; readonly output?: number; readonly cached?: number };
}

/** Undefined is "unpriced", and is never to be shown or added as zero. */
export type Pricing = (use: ModelUse) => Money | undefined;

/** The table's own arithmetic is in floats. No listed price has a digit this far down, so rounding here is exact. */
const TABLE_DECIMALS = 12;

/** The table is large, so it loads only when it is asked for. */
export async function loadPricing(prices: readonly Price[]): Promise<Pricing> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  return ({ model, provider, time, tokens }) => {
    if (tokens.input === undefined) return undefined;
    const { input, output = 0 } = tokens;
    const cached = Math.min(tokens.cached ?? 0, input);
    const id = model.replace(/^models\//, "");
    const own = prices.find((price) => price.model.toLowerCase() === id.toLowerCase());
    if (own) {
      const perMillion = Big(own.input)
        .times(input - cached)
        .plus(Big(own.cachedInput ?? own.input).times(cached))
        .plus(Big(own.output).times(output));
      return moneyOf(perMillion.times("1e-6").toFixed(), own.currency);
    }
    const usage = { input_tokens: input, cache_read_tokens: cached, output_tokens: output };
    const timestamp = new Date(time);
    // Libraries name providers in their own ways, such as "openai.chat", so the model's id alone comes second.
    const listed =
      (provider && calcPrice(usage, id, { providerId: provider, timestamp })) || calcPrice(usage, id, { timestamp });
    const hasPrices = listed && Object.keys(listed.model_price).length > 0;
    return hasPrices ? moneyOf(listed.total_price.toFixed(TABLE_DECIMALS), "USD") : undefined;
  };
}
