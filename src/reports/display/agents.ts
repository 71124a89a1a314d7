import type { LedgerEntry } from "../../agents/ledger/entry.ts";
import type { ModelTotals } from "../../agents/ledger/totals.ts";
import { formatNumber } from "../../core/format.ts";
import { formatMoney } from "../../core/money.ts";

export function costOf({ cost, unpriced }: ModelTotals): string {
  const parts = [...cost.map(formatMoney), ...(unpriced > 0 ? [`${formatNumber(unpriced)} unpriced`] : [])];
  return parts.join(" + ") || "not seen";
}

/** Empty for a read, which has no value to know. */
export function worthOf({ value, effect }: LedgerEntry): string {
  if (value) return formatMoney(value);
  return effect === "read" ? "" : "unknown";
}
