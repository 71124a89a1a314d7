import { entryOf } from "../../core/maps.ts";
import { type Money, negateMoney, sumMoney } from "../../core/money.ts";
import type { ToolClass } from "../tools.ts";
import { type LedgerEntry, mayHaveActed, type UsageEntry } from "./entry.ts";

/** Sums of tool calls. Each list of money has one total for each currency. */
export interface CallTotals {
  readonly calls: number;
  readonly failed: number;
  /** Held or denied, or in shadow mode would have been. */
  readonly tripped: number;
  /** Of the side effects that ran. */
  readonly value: readonly Money[];
  /** How many of those have no known value. */
  readonly unvalued: number;
  /** Of the calls that the guard kept from running. */
  readonly prevented: readonly Money[];
  readonly undone: readonly Money[];
  /** What shadow mode let run, and the value of it. */
  readonly wouldHold: number;
  readonly wouldDeny: number;
  readonly wouldStop: readonly Money[];
}

export interface ModelTotals {
  readonly calls: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cost: readonly Money[];
  /** How many calls are missing from `cost`. */
  readonly unpriced: number;
}

export const NO_CALLS: CallTotals = {
  calls: 0,
  failed: 0,
  tripped: 0,
  value: [],
  unvalued: 0,
  prevented: [],
  undone: [],
  wouldHold: 0,
  wouldDeny: 0,
  wouldStop: [],
};
export const NO_MODEL_CALLS: ModelTotals = { calls: 0, inputTokens: 0, outputTokens: 0, cost: [], unpriced: 0 };

export function totalsOfCall(entry: LedgerEntry): CallTotals {
  const { outcome, value, guard, undone } = entry;
  const shadowed = guard?.enforced === false ? guard.decision : "allow";
  const valueIf = (counts: unknown): Money[] => (counts && value ? [value] : []);
  return {
    calls: 1,
    failed: Number(outcome === "failed"),
    tripped: Number(guard !== undefined && guard.decision !== "allow"),
    value: valueIf(mayHaveActed(entry)),
    unvalued: Number(mayHaveActed(entry) && !value),
    prevented: valueIf(outcome === "blocked"),
    undone: valueIf(undone),
    wouldHold: Number(shadowed === "hold"),
    wouldDeny: Number(shadowed === "deny"),
    wouldStop: valueIf(shadowed !== "allow"),
  };
}

export function totalsOfUsage({ tokens, cost }: UsageEntry): ModelTotals {
  const counts = { inputTokens: tokens.input ?? 0, outputTokens: tokens.output ?? 0 };
  return { calls: 1, ...counts, cost: cost ? [cost] : [], unpriced: Number(!cost) };
}

/** Field by field. With a sign of -1 it takes `more` away, as when an entry is replaced. */
export function plus<Totals extends CallTotals | ModelTotals>(totals: Totals, more: Totals, sign: 1 | -1 = 1): Totals {
  const sum = { ...totals } as Record<string, unknown>;
  for (const field in more) {
    const extra = more[field] as number | Money[];
    if (typeof extra === "number") sum[field] = (sum[field] as number) + sign * extra;
    else if (extra.length > 0) {
      const amounts = [...(sum[field] as Money[]), ...(sign > 0 ? extra : extra.map(negateMoney))];
      sum[field] = sumMoney(amounts).filter(({ amount }) => amount !== "0");
    }
  }
  return sum as unknown as Totals;
}

export interface ToolTotals extends ToolClass {
  readonly tool: string;
  readonly totals: CallTotals;
}

/** Anyone who can send telemetry can make up names. */
const MAX_NAMES = 500;
const OTHER_TOOLS = "(other tools)";

/** What one agent did in some stretch of time. */
export class Work {
  readonly tools = new Map<string, ToolTotals>();
  /** The services that it ran in, with how many of its calls ran in each and how many of those failed. */
  readonly hosts = new Map<string, { calls: number; errors: number }>();
  model = NO_MODEL_CALLS;

  addCall(entry: LedgerEntry, sign: 1 | -1): void {
    const { tool, effect, basis, service, outcome } = entry;
    this.#addTool({ tool, effect, basis, totals: totalsOfCall(entry) }, sign);
    if (service) this.#addHost(service, sign, outcome === "failed" ? sign : 0);
  }

  /** Adds what `toJSON` gave. */
  addStored(stored: string): this {
    const { tools, hosts, model }: ReturnType<Work["toJSON"]> = JSON.parse(stored);
    for (const tool of tools) this.#addTool(tool, 1);
    for (const [service, { calls, errors }] of hosts) this.#addHost(service, calls, errors);
    this.model = plus(this.model, model);
    return this;
  }

  toJSON(): { tools: ToolTotals[]; hosts: [string, { calls: number; errors: number }][]; model: ModelTotals } {
    return { tools: [...this.tools.values()], hosts: [...this.hosts], model: this.model };
  }

  #addTool(more: ToolTotals, sign: 1 | -1): void {
    const tool = this.tools.has(more.tool) || this.tools.size < MAX_NAMES ? more.tool : OTHER_TOOLS;
    const known = this.tools.get(tool);
    const { effect, basis } = known ?? more;
    this.tools.set(tool, { tool, effect, basis, totals: plus(known?.totals ?? NO_CALLS, more.totals, sign) });
  }

  #addHost(service: string, calls: number, errors: number): void {
    const host = entryOf(this.hosts, service, () => ({ calls: 0, errors: 0 }));
    host.calls += calls;
    host.errors += errors;
  }
}
