import type { Comparison, Timing } from "../compare.ts";

export const TOTAL_TIME: Timing = { logMean: "logMean", logSd: "logSd", reported: ["p50Ms", "meanMs"] };
export const SELF_TIME: Timing = { logMean: "selfLogMean", logSd: "selfLogSd", reported: ["selfP50Ms", "selfMeanMs"] };
export const GAP_TIME: Timing = { logMean: "gapLogMean", logSd: "gapLogSd", reported: ["gapP50Ms"] };

export function averageName({ plot }: Comparison): string {
  return /p50/i.test(plot.measure) ? "median" : "mean";
}
