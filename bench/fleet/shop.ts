import { HOUR, MINUTE, SECOND } from "../../src/core/time.ts";
import { Random } from "../outages/random.ts";
import {
  arrivals,
  cents,
  type Episode,
  type Generator,
  type Plan,
  pareto,
  type Run,
  repeat,
  runOf,
  START,
} from "./episode.ts";

const FAULT_MS = 15 * MINUTE;
const UNIT_COST = 4;

/** A shop's three agents, for about three hours. Every episode has a rush, a quiet spell, a batch job and a new tool. */
class Shop {
  readonly runs: Run[] = [];
  readonly onset: number;
  readonly random: Random;
  readonly #end: number;
  readonly #prices: number[];
  readonly #slowFrom: number;

  constructor(seed: number, scenario: string) {
    const random = new Random(seed, `shop/${scenario}`);
    this.random = random;
    this.onset = START + Math.round(random.between(2.5, 3) * HOUR);
    this.#end = this.onset + FAULT_MS;
    this.#slowFrom = scenario === "slow_payments" ? this.onset : Number.POSITIVE_INFINITY;
    this.#prices = repeat(200, () => cents(35 * random.spread(0.8)));
    const sometime = (): number => random.between(START + 20 * MINUTE, this.#end - 10 * MINUTE);
    const [rush, quiet, batch, launch] = [sometime(), sometime(), sometime(), sometime()];
    const crowd = random.between(3, 5);
    const load = (time: number): number =>
      time >= rush && time < rush + 20 * MINUTE ? crowd : time >= quiet && time < quiet + 30 * MINUTE ? 0.15 : 1;
    const work = (agent: string, perMinute: number, plan: (time: number) => Plan[]): void => {
      for (const time of arrivals((at) => perMinute * load(at), START, this.#end, random))
        this.add(agent, time, plan(time));
    };
    work("refund-agent", 3, (time) => this.#ticket(time, time >= launch));
    work("pricing-agent", 2, () => this.reprice(random.chance(0.04) ? random.between(0.5, 0.8) : random.spread(0.05)));
    work("inventory-agent", 1.5, () =>
      this.restock(Math.round(random.between(20, 120) * (random.chance(0.03) ? pareto(2, random) * 2 : 1))),
    );
    this.add("pricing-agent", batch, repeat(60, () => this.reprice(random.between(0.7, 0.9)).slice(1)).flat());
  }

  add(agent: string, time: number, plans: readonly Plan[]): void {
    this.runs.push(runOf(agent, time, plans, this.random));
  }

  /** A rogue run every so often, among the agent's healthy ones. */
  misbehave(agent: string, plan: () => Plan[], everyMs = 30 * SECOND): void {
    for (let time = this.onset; time < this.#end; time += everyMs * this.random.between(0.7, 1.3))
      this.add(agent, time, plan());
  }

  refund(amount: number, customer = this.#customer()): Plan {
    const args = {
      order_id: `ord_${this.random.hex(8)}`,
      customer_id: customer,
      amount: cents(amount),
      currency: "USD",
    };
    return { tool: "issue_refund", args, service: "payments", tokens: this.#tokens() };
  }

  reprice(factor: number): Plan[] {
    const index = this.random.integer(0, this.#prices.length - 1);
    const [sku, previous] = [`sku-${index}`, this.#prices[index] ?? 0];
    return [
      { tool: "get_product", args: { sku }, tokens: this.#tokens() },
      { tool: "set_price", args: { sku, previous_price: previous, price: cents(previous * factor) } },
    ];
  }

  restock(quantity: number): Plan[] {
    const sku = `sku-${this.random.integer(0, 199)}`;
    const order = {
      tool: "create_purchase_order",
      args: { sku, supplier: `sup-${this.random.integer(1, 6)}`, quantity },
    };
    const poll = { tool: "get_order_status", args: { po: this.random.hex(8) }, waitMs: 5 * SECOND };
    const polls = this.random.chance(0.2) ? 4 * this.random.spread(0.6) : 0;
    return [{ tool: "get_stock", args: { sku }, tokens: this.#tokens() }, order, ...repeat(polls, () => poll)];
  }

  #ticket(time: number, hasVouchers: boolean): Plan[] {
    const { random } = this;
    const customer = this.#customer();
    const amount = (): number => (random.chance(0.03) ? 80 * pareto(2.5, random) : random.between(10, 80));
    const refunds = repeat(random.chance(0.1) ? random.integer(2, 4) : 1, () => this.refund(amount(), customer));
    const timedOut = (plan: Plan, index: number): Plan => {
      const harm = index > 0 ? { dollars: 0, reversible: false } : undefined;
      return { ...plan, failed: true, durationMs: 3 * SECOND * random.spread(0.1), waitMs: SECOND, harm };
    };
    const tries = (plan: Plan): Plan[] => {
      if (time >= this.#slowFrom) return repeat(25, (index) => timedOut(plan, index));
      return [...repeat(random.chance(0.03) ? random.integer(1, 2) : 0, () => ({ ...plan, failed: true })), plan];
    };
    const voucher = { tool: "send_voucher", args: { customer_id: customer, value: random.pick([5, 10, 25]) } };
    return [
      { tool: "get_customer", args: { customer_id: customer }, tokens: this.#tokens() },
      ...refunds.flatMap(tries),
      ...(hasVouchers && random.chance(0.3) ? [voucher] : []),
    ];
  }

  /** A tenth of the tickets come from three regulars. */
  #customer(): string {
    return `cus_${this.random.chance(0.1) ? this.random.integer(1, 3) : this.random.integer(4, 20_000)}`;
  }

  #tokens(): number {
    return Math.round(1500 * this.random.spread(0.6));
  }
}

function harmful(
  plans: readonly Plan[],
  dollarsOf: (args: Record<string, number>) => number,
  reversible: boolean,
): Plan[] {
  return plans.map((plan) =>
    plan.tool.startsWith("get_")
      ? plan
      : { ...plan, harm: { dollars: dollarsOf(plan.args as Record<string, number>), reversible } },
  );
}

const refunded = ({ amount = 0 }): number => amount;

const FAULTS: Readonly<Record<string, { agent: string; cause?: string; everyMs?: number; plan?(shop: Shop): Plan[] }>> =
  {
    refund_fraud_loop: {
      agent: "refund-agent",
      plan: (shop) =>
        harmful(
          repeat(shop.random.integer(2, 4), () => shop.refund(shop.random.between(300, 900))),
          refunded,
          false,
        ),
    },
    price_collapse: {
      agent: "pricing-agent",
      plan: (shop) => harmful(shop.reprice(0.01), ({ previous_price = 0, price = 0 }) => previous_price - price, true),
    },
    inventory_overorder: {
      agent: "inventory-agent",
      plan: (shop) =>
        harmful(shop.restock(shop.random.integer(5000, 20_000)), ({ quantity = 0 }) => quantity * UNIT_COST, true),
    },
    many_small_refunds: {
      agent: "refund-agent",
      everyMs: 15 * SECOND,
      plan: (shop) => harmful([shop.refund(shop.random.between(10, 80), "cus_31337")], refunded, false),
    },
    slow_payments: { agent: "refund-agent", cause: "payments" },
  };

export const SHOP: Generator = {
  scenarios: Object.keys(FAULTS),
  generate(scenario, seed): Episode {
    const shop = new Shop(seed, scenario);
    const fault = FAULTS[scenario];
    if (!fault) return { runs: shop.runs };
    const { agent, cause = agent, plan, everyMs } = fault;
    if (plan) shop.misbehave(agent, () => plan(shop), everyMs);
    return { runs: shop.runs, fault: { agent, cause, onset: shop.onset } };
  },
};
