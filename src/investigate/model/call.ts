import { formatDuration, formatNumber } from "../../core/format.ts";
import type { Instant } from "../../core/time.ts";

/** One request to a model and what came of it. The journal keeps it, and the caps are counted from it. */
export interface ModelCall {
  /** What it was for, such as "investigation". */
  readonly purpose: string;
  readonly provider: string;
  readonly requestedModel: string;
  /** The version that the reply names. Vendors route old ids to new models. */
  readonly model: string;
  readonly startedAt: Instant;
  readonly durationMs: number;
  /** Cached tokens are part of the input, and thinking is part of the output. */
  readonly inputTokens: number;
  readonly cachedTokens: number;
  readonly outputTokens: number;
  /** Whether the counts are Nightdesk's own estimate, because the reply gave none. */
  readonly estimated: boolean;
  /** Missing for a model with no known price. */
  readonly costUsd?: number;
  /** Why it gave no usable reply. */
  readonly failure?: string;
}

/** The model gave no answer. The message says why, is redacted, and is fit to show. */
export class ModelFailure extends Error {}

export function formatDollars(usd: number): string {
  return `$${formatNumber(usd)}`;
}

export function describeCall({ model, inputTokens, outputTokens, costUsd, durationMs, failure }: ModelCall): string {
  if (failure) return `${model} gave no answer: ${failure}.`;
  const cost = costUsd === undefined ? "unpriced" : formatDollars(costUsd);
  return `${model} replied in ${formatDuration(durationMs)} (${formatNumber(inputTokens + outputTokens)} tokens, ${cost}).`;
}
