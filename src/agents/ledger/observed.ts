import { isTooDeep } from "../../core/json.ts";
import type { Money } from "../../core/money.ts";
import { toInstant } from "../../core/time.ts";
import { appraise } from "../appraise.ts";
import { checkBudgets, type Spent } from "../budgets.ts";
import type { RunContext } from "../call.ts";
import { checkLimits, checkRules, isBreach } from "../declared.ts";
import type { Reason } from "../reason.ts";
import type { AgentSettings } from "../settings.ts";
import type { ModelCall, ToolExecution } from "../spans/activity.ts";
import { entryId } from "./book.ts";
import type { LedgerEntry, UsageEntry } from "./entry.ts";
import { withOutcome } from "./outcome.ts";

const NO_RUN: RunContext = { request: undefined, steps: [] };

/** A library's own call id is not used, since some models give the same one in every turn. */
export function idInTelemetry(call: ToolExecution | ModelCall): string {
  if (call.kind === "model") return entryId(call.traceId, call.spanId, "");
  return entryId(call.traceId, call.guarded ? call.callId : call.spanId, call.tool);
}

/** The entry for a call that only telemetry shows, as if it broke nothing. */
export function observedEntry(call: ToolExecution, settings: AgentSettings, authenticated: boolean): LedgerEntry {
  const { agent, runId, callId, tool, time, traceId, spanId, durationMs } = call;
  const args = isTooDeep(call.args) ? undefined : call.args;
  const begun: LedgerEntry = {
    id: idInTelemetry(call),
    ...{ agent, runId, callId, tool, args, time, at: toInstant(time), traceId, spanId, durationMs },
    ...appraise({ ...call, args, result: undefined }, settings),
    outcome: "running",
    reversible: false,
    broke: [],
    authenticated,
  };
  return withOutcome(begun, call, settings);
}

export function breachesOf(entry: LedgerEntry, settings: AgentSettings, spent: Spent): Reason[] {
  const limits = { ...settings, spent };
  return [checkLimits, checkRules, checkBudgets].flatMap((check) => check(entry, NO_RUN, limits)).filter(isBreach);
}

export function observedUsage(call: ModelCall, authenticated: boolean, cost?: Money): UsageEntry {
  const { agent, runId, traceId, spanId, time, model, provider, tokens, failed } = call;
  return { agent, runId, traceId, spanId, time, model, provider, tokens, cost, failed, authenticated };
}
