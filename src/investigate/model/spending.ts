import { formatDuration, formatNumber, plural } from "../../core/format.ts";
import { DAY, floorTo, toInstant } from "../../core/time.ts";
import type { StateDatabase } from "../../state/database.ts";
import { sum } from "../statistics.ts";
import { formatDollars, type ModelCall } from "./call.ts";
import type { Caps } from "./settings.ts";

export type Spend = Pick<ModelCall, "inputTokens" | "outputTokens" | "costUsd" | "durationMs">;

/** Where calls are written down, and counted again before the next one. */
export interface Account {
  /** The incident or the run that pays. */
  readonly owner: string;
  spent(now: number): Promise<{ readonly owner: readonly Spend[]; readonly today: readonly Spend[] }>;
  record(call: ModelCall): Promise<unknown>;
}

/** Counts the journal's "model.called" events, so a restart forgets nothing. A day runs from midnight UTC. */
export function accountInJournal(db: StateDatabase, owner: string): Omit<Account, "record"> {
  const called = db.selectFrom("events").select("data").where("type", "=", "model.called");
  const callsOf = async (query: typeof called): Promise<ModelCall[]> =>
    (await query.execute()).map(({ data }) => JSON.parse(data).call);
  return {
    owner,
    spent: async (now) => ({
      owner: await callsOf(called.where("stream", "=", owner)),
      today: await callsOf(called.where("at", ">=", toInstant(floorTo(now, DAY)))),
    }),
  };
}

export function timeLeft(caps: Caps, spends: readonly Spend[]): number {
  return caps.time - sum(spends.map(({ durationMs }) => durationMs));
}

/** The cap that these calls would pass, in words. */
export function capPassed(caps: Caps, spends: readonly Spend[]): string | undefined {
  if (spends.length > caps.steps) return plural(caps.steps, "step");
  if (timeLeft(caps, spends) <= 0) return formatDuration(caps.time);
  const tokens = sum(spends.map(({ inputTokens, outputTokens }) => inputTokens + outputTokens));
  if (tokens > caps.tokens) return `${formatNumber(caps.tokens)} tokens`;
  return sum(spends.map(({ costUsd }) => costUsd ?? 0)) > caps.dollars ? formatDollars(caps.dollars) : undefined;
}
