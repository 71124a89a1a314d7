import { plural } from "../../core/format.ts";
import { formatTotals, type Money, sizeOfMoney, sumMoney } from "../../core/money.ts";
import type { Containment } from "./containment.ts";

/** Some calls, and what they are worth: a total for each currency, and how many have no known value. */
export interface Tally {
  readonly calls: number;
  readonly totals: readonly Money[];
  readonly unknown: number;
}

/** What ran is `reversible` or `irreversible`. It is also `recovered`, `kept` on a person's word, or so far `lost`. */
export type Exposure = Readonly<
  Record<"reversible" | "irreversible" | "prevented" | "recovered" | "kept" | "lost", Tally>
>;

/** Sizes are added, so that a credit never hides a debit. */
export function tally(calls: readonly { readonly value?: Money }[]): Tally {
  const values = calls.flatMap(({ value }) => (value ? sizeOfMoney(value) : []));
  return { calls: calls.length, totals: sumMoney(values), unknown: calls.length - values.length };
}

export function addTallies(tallies: readonly Tally[]): Tally {
  return {
    calls: tallies.reduce((sum, { calls }) => sum + calls, 0),
    totals: sumMoney(tallies.flatMap(({ totals }) => totals)),
    unknown: tallies.reduce((sum, { unknown }) => sum + unknown, 0),
  };
}

export function exposureOf({ agents, calls }: Containment): Exposure {
  return {
    reversible: tally(calls.filter(({ undo }) => undo)),
    irreversible: tally(calls.filter(({ undo }) => !undo)),
    prevented: addTallies(agents.flatMap(({ prevented }) => prevented ?? [])),
    recovered: tally(calls.filter(({ fate }) => fate === "undone")),
    kept: tally(calls.filter(({ fate }) => fate === "kept")),
    lost: tally(calls.filter(({ fate }) => fate !== "undone" && fate !== "kept")),
  };
}

/** "3 calls worth 1,250 USD". */
export function describeTally({ calls, totals, unknown }: Tally): string {
  if (calls === 0) return "no calls";
  return `${plural(calls, "call")} ${totals.length > 0 ? `worth ${formatTotals(totals, unknown)}` : "of unknown value"}`;
}

/** The figures that have any calls behind them, under the names that people see. */
export function exposureLines(containment: Containment): [string, string][] {
  const exposure = exposureOf(containment);
  const names = {
    reversible: "Ran, reversible",
    irreversible: "Ran, irreversible",
    prevented: "Prevented",
    recovered: "Recovered",
    kept: "Left to stand",
    lost: "Lost",
  };
  const figures = Object.keys(names) as (keyof Exposure)[];
  return figures.filter((one) => exposure[one].calls > 0).map((one) => [names[one], describeTally(exposure[one])]);
}
