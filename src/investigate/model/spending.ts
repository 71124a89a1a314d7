import { randomId } from "../../core/digest.ts";
import { formatDuration, formatNumber, plural } from "../../core/format.ts";
import { sum } from "../../core/statistics.ts";
import { DAY, floorTo, toInstant } from "../../core/time.ts";
import { isShared, type StateDatabase } from "../../state/database.ts";
import { formatDollars, type ModelCall } from "./call.ts";
import type { Caps } from "./settings.ts";

export type Spend = Pick<ModelCall, "inputTokens" | "outputTokens" | "costUsd" | "durationMs">;

/** Where calls are written down, and counted again before the next one. */
export interface Account {
  /** The incident or the run that pays. */
  readonly owner: string;
  spent(now: number): Promise<{ readonly owner: readonly Spend[]; readonly today: readonly Spend[] }>;
  record(call: ModelCall): Promise<unknown>;
  /** Where replicas spend side by side: adds to `spent`, for all of them, until the function that it gives is called. */
  reserve?(spend: Spend, now: number): Promise<() => Promise<unknown>>;
}

/** Counts the journal's "model.called" events, so a restart forgets nothing. A day runs from midnight UTC. */
export function accountInJournal(db: StateDatabase, owner: string): Omit<Account, "record"> {
  const called = db.selectFrom("events").select("data").where("type", "=", "model.called");
  const callsOf = async (query: typeof called): Promise<ModelCall[]> =>
    (await query.execute()).map(({ data }) => JSON.parse(data).call);
  const spent: Account["spent"] = async (now) => ({
    owner: await callsOf(called.where("stream", "=", owner)),
    today: await callsOf(called.where("at", ">=", toInstant(floorTo(now, DAY)))),
  });
  return isShared(db) ? withReservations(db, owner, spent) : { owner, spent };
}

/** A reservation whose replica died counts for the rest of its day, since the call may have been billed. */
function withReservations(db: StateDatabase, owner: string, recorded: Account["spent"]): Omit<Account, "record"> {
  const reservations = db.deleteFrom("model_reservations");
  return {
    owner,
    async spent(now) {
      // Read before the journal: a call that ends in between then counts twice, and never not at all.
      const rows = await db.selectFrom("model_reservations").selectAll().execute();
      const spends = (some: typeof rows): Spend[] => some.map(({ data }) => JSON.parse(data));
      const past = await recorded(now);
      return {
        owner: [...past.owner, ...spends(rows.filter((row) => row.owner === owner))],
        today: [...past.today, ...spends(rows.filter(({ time }) => time >= floorTo(now, DAY)))],
      };
    },
    async reserve(spend, time) {
      const row = { id: randomId("reserved"), owner, time, data: JSON.stringify(spend) };
      await db.insertInto("model_reservations").values(row).execute();
      return () => reservations.where((is) => is.or([is("id", "=", row.id), is("time", "<", time - DAY)])).execute();
    },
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
