import Big from "big.js";
import { boundedKey } from "../core/digest.ts";
import { formatDuration, plural } from "../core/format.ts";
import { entryOf } from "../core/maps.ts";
import { formatMoney } from "../core/money.ts";
import { subjectKey } from "../core/subject.ts";
import type { AppraisedCall } from "./appraise.ts";
import type { RunContext } from "./call.ts";
import { againstCeiling, unchecked } from "./declared.ts";
import type { Reason } from "./reason.ts";
import type { AgentSettings, Budget } from "./settings.ts";

/** What a call takes from one budget. */
export interface Charge {
  /** The same for all calls that draw on the same sum. */
  readonly account: string;
  readonly budget: Budget;
  /** Absent when calls are counted. */
  readonly currency?: string;
  readonly amount: string;
  readonly ceiling: string;
}

/** By account: what is already used of its window. */
export type Spent = ReadonlyMap<string, Big>;

/** With no list of tools, a budget is for every side effect that has the value or beneficiary that it needs. */
function covers({ tools, per }: Budget, call: AppraisedCall, settings: AgentSettings): boolean {
  if (tools) return tools.includes(call.tool);
  return call.effect === "side-effect" && (per !== "beneficiary" || !!settings.tools.get(call.tool)?.beneficiary);
}

function drawsOf(call: AppraisedCall, settings: AgentSettings): (Charge | Reason)[] {
  return settings.budgets.flatMap((budget) => {
    if (!covers(budget, call, settings)) return [];
    const what = `The budget "${budget.name}"`;
    const holder = { agent: "", run: call.runId, beneficiary: call.beneficiary?.trim().toLowerCase() }[budget.per];
    if (holder === undefined) return [unchecked(call, what, "the call's beneficiary is unknown")];
    const charge = (amount: string, ceiling: string, currency?: string): Charge => {
      const account = boundedKey(
        subjectKey(call.agent) + JSON.stringify([budget.name, currency, holder.slice(0, 500)]),
      );
      return { account, budget, currency, amount, ceiling };
    };
    const draws: (Charge | Reason)[] = budget.calls === undefined ? [] : [charge("1", String(budget.calls))];
    const pair = budget.value && settings.tools.get(call.tool)?.value && againstCeiling(call, budget.value);
    if (typeof pair === "string") draws.push(unchecked(call, what, pair));
    else if (pair) draws.push(charge(pair.size.amount, pair.ceiling.amount, pair.size.currency));
    return draws;
  });
}

export function chargesOf(call: AppraisedCall, settings: AgentSettings): Charge[] {
  return drawsOf(call, settings).filter((draw) => "account" in draw);
}

export function checkBudgets(
  call: AppraisedCall,
  _run: RunContext,
  limits: AgentSettings & { readonly spent: Spent },
): Reason[] {
  return drawsOf(call, limits).flatMap((draw): Reason[] => {
    if (!("account" in draw)) return [draw];
    const { budget, currency, amount, ceiling } = draw;
    const used = limits.spent.get(draw.account) ?? Big(0);
    if (used.plus(amount).lte(ceiling)) return [];
    const shown = (sum: string): string =>
      currency ? formatMoney({ amount: sum, currency }) : plural(Number(sum), "call");
    const scope = `${budget.per === "agent" ? "" : ` for each ${budget.per}`} in ${formatDuration(budget.window)}`;
    const message = `The budget "${budget.name}" allows ${shown(ceiling)}${scope}. With this call it would be ${shown(used.plus(amount).toFixed())}.`;
    return [{ check: "budget", decision: budget.decision, message }];
  });
}

/** Budgets over a recording, whose calls come in the order of time. */
export class Spending {
  readonly #accounts = new Map<string, { total: Big; charges: { time: number; amount: string }[] }>();

  spent(charges: readonly Charge[], now: number): Spent {
    return new Map(
      charges.map(({ account: name, budget }) => {
        const account = entryOf(this.#accounts, name, () => ({ total: Big(0), charges: [] }));
        while ((account.charges[0]?.time ?? Infinity) <= now - budget.window) {
          account.total = account.total.minus(account.charges.shift()?.amount ?? 0);
        }
        return [name, account.total];
      }),
    );
  }

  /** After `spent`. */
  charge(charges: readonly Charge[], time: number): void {
    for (const { account: name, amount } of charges) {
      const account = this.#accounts.get(name);
      if (!account) continue;
      account.total = account.total.plus(amount);
      account.charges.push({ time, amount });
    }
  }
}
