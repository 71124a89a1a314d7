import type { Json } from "../../core/json.ts";
import { isTooDeep } from "../../core/json.ts";
import { appraise, undoOf } from "../appraise.ts";
import { LIMITS } from "../provenance/limits.ts";
import type { AgentSettings } from "../settings.ts";
import type { LedgerEntry } from "./entry.ts";

const MAX_RESULT_LENGTH = 256 * 1024;

function storable(result: Json | undefined, longest: number): Json | undefined {
  if (result === undefined) return undefined;
  const text = typeof result === "string" ? result : JSON.stringify(result);
  return text.length > longest ? `${text.slice(0, longest)}… [cut]` : result;
}

/** A value may be declared on the result, so the call is valued again. */
export function withOutcome(
  entry: LedgerEntry,
  { failed, result, omitted }: { readonly failed: boolean; readonly result?: Json; readonly omitted?: boolean },
  settings: AgentSettings,
): LedgerEntry {
  const call = { ...entry, result: isTooDeep(result) ? undefined : result };
  const { value = entry.value, beneficiary = entry.beneficiary } = appraise(call, settings);
  // All that the guard can read is kept, so that it rules alike after a restart and on another replica.
  const stored = storable(call.result, entry.guard ? LIMITS.characters : MAX_RESULT_LENGTH);
  const ended = { ...call, value, beneficiary, result: stored, partial: omitted || stored !== result || undefined };
  return {
    ...ended,
    outcome: failed ? "failed" : "ok",
    reversible: !failed && undoOf(ended, settings).undo !== undefined,
  };
}
