import fc from "fast-check";
import { expect, test } from "vitest";
import { expressionOf } from "./expression.ts";
import { addMoney, compareMoney, formatMoney, formatTotals, moneyOf, parseMoney, sumMoney } from "./money.ts";
import { loadPricing, priceSchema } from "./prices.ts";

const check = (property) => fc.assert(property, { seed: 4, numRuns: 300 });
const cents = fc.bigInt(-(10n ** 24n), 10n ** 24n);
const ofCents = (count, currency = "USD") => moneyOf(`${count}e-2`, currency);

test("sums and comparisons agree with whole numbers of cents, and currencies stay apart", () => {
  const amounts = fc.array(fc.tuple(cents, fc.constantFrom("EUR", "JPY", "USD")));
  check(
    fc.property(amounts, (all) => {
      const totalIn = (code) => all.reduce((sum, [count, currency]) => (currency === code ? sum + count : sum), 0n);
      const codes = [...new Set(all.map(([, currency]) => currency))].sort();
      expect(sumMoney(all.map((one) => ofCents(...one)))).toEqual(codes.map((code) => ofCents(totalIn(code), code)));
    }),
  );
  check(fc.property(cents, cents, (a, b) => compareMoney(ofCents(a), ofCents(b)) === Math.sign(Number(a - b))));
  expect(() => addMoney(ofCents(1), ofCents(1, "EUR"))).toThrow("USD and EUR");
  expect(() => compareMoney(ofCents(1), ofCents(1, "EUR"))).toThrow("USD and EUR");
});

test("what is shown reads back as the same amount", () => {
  check(
    fc.property(cents, (count) => {
      expect(parseMoney(formatMoney(ofCents(count)).replaceAll(",", ""))).toEqual(ofCents(count));
    }),
  );
  expect(formatTotals([ofCents(-125050, "EUR"), moneyOf("0.000125", "usd")], 2)).toBe(
    "-1,250.50 EUR + 0.000125 USD + 2 unknown",
  );
  expect(parseMoney(" usd  +12.50 ")).toEqual({ amount: "12.5", currency: "USD" });
  for (const text of [
    "1,250 USD",
    "12",
    "$12",
    "NaN USD",
    "Infinity USD",
    "1e999 USD",
    "0x10 USD",
    "1 2 USD",
    "12 dollars",
  ]) {
    expect(parseMoney(text), text).toBeUndefined();
  }
});

test("an operator's expression values a call to the cent", () => {
  const value = expressionOf("args").parse("(args.before - args.after) * args.units + args.fee / 100");
  const price = fc.integer({ min: 0, max: 10_000_000 });
  check(
    fc.property(price, price, fc.nat(100_000), price, (before, after, units, fee) => {
      const amount = value.evaluate({ args: { before: before / 100, after: after / 100, units, fee } });
      expect(moneyOf(amount, "USD")).toEqual(ofCents((before - after) * units + fee));
    }),
  );
});

test("a model is priced by the operator or the table, and otherwise is unpriced and not free", async () => {
  const pricing = await loadPricing([
    priceSchema.parse({ model: "ours", input: 0.1, cachedInput: "0.01", output: 3, currency: "eur" }),
  ]);
  const use = { provider: "", time: Date.parse("2026-01-01"), tokens: { input: 1000, cached: 400, output: 100 } };
  expect(pricing({ ...use, model: "Ours" })).toEqual({ amount: "0.000364", currency: "EUR" });
  for (const [model, provider] of [
    ["gpt-4o", "openai.chat"],
    ["gpt-4o", "my gateway"],
    ["models/gpt-4o", ""],
  ]) {
    expect(pricing({ ...use, model, provider })).toEqual({ amount: "0.003", currency: "USD" });
  }
  expect(pricing({ ...use, model: "nobody-knows" })).toBeUndefined();
  expect(pricing({ ...use, model: "" })).toBeUndefined();
  expect(pricing({ ...use, model: "gpt-4o", tokens: {} })).toBeUndefined();
});
