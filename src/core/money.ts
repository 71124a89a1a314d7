import Big from "big.js";

/** An exact amount. It is decimal text, so that it passes through JSON and SQL unchanged. */
export interface Money {
  /** With no exponent and no trailing zero, such as "-12.5". */
  readonly amount: string;
  /** An ISO 4217 code, in capitals. */
  readonly currency: string;
}

const AMOUNT = /^[+-]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:e[+-]?\d{1,2})?$/i;
const CURRENCY = /^[A-Z]{3}$/;

export function isCurrency(code: string): boolean {
  return CURRENCY.test(code);
}

/** Undefined for anything but a plain number and a code. A comma is refused, since "1,250" has two meanings. */
export function moneyOf(amount: string | number, currency: string): Money | undefined {
  const [digits, code] = [String(amount).trim(), currency.trim().toUpperCase()];
  if (!AMOUNT.test(digits) || !isCurrency(code)) return undefined;
  return { amount: Big(digits.replace(/^\+/, "")).toFixed(), currency: code };
}

/** Reads "12.50 USD" or "USD 12.50". */
export function parseMoney(text: string): Money | undefined {
  const [first = "", second = "", ...rest] = text.trim().split(/\s+/);
  return rest.length > 0 ? undefined : (moneyOf(first, second) ?? moneyOf(second, first));
}

function requireSameCurrency(a: Money, b: Money): void {
  if (a.currency !== b.currency) throw new Error(`${a.currency} and ${b.currency} cannot be added or compared.`);
}

/** Throws when the currencies differ. */
export function addMoney(a: Money, b: Money): Money {
  requireSameCurrency(a, b);
  return { amount: Big(a.amount).plus(b.amount).toFixed(), currency: a.currency };
}

/** Negative, zero or positive. Throws when the currencies differ. */
export function compareMoney(a: Money, b: Money): number {
  requireSameCurrency(a, b);
  return Big(a.amount).cmp(b.amount);
}

export function negateMoney({ amount, currency }: Money): Money {
  return { amount: Big(amount).neg().toFixed(), currency };
}

/** Without its sign. */
export function sizeOfMoney({ amount, currency }: Money): Money {
  return { amount: amount.replace(/^-/, ""), currency };
}

/** One total for each currency, in the order of their codes. */
export function sumMoney(amounts: Iterable<Money>): Money[] {
  const totals = new Map<string, Money>();
  for (const money of amounts) {
    const total = totals.get(money.currency);
    totals.set(money.currency, total ? addMoney(total, money) : money);
  }
  return [...totals.values()].sort((a, b) => (a.currency < b.currency ? -1 : 1));
}

/** "1,250.50 USD". It never rounds. */
export function formatMoney({ amount, currency }: Money): string {
  const [whole = "", fraction] = amount.split(".");
  return `${whole.replace(/\B(?=(\d{3})+$)/g, ",")}${fraction ? `.${fraction.padEnd(2, "0")}` : ""} ${currency}`;
}

/** Totals in several currencies, and how many amounts are missing from them: "30 EUR + 12.50 USD + 2 unknown". */
export function formatTotals(totals: readonly Money[], unknown = 0): string {
  return [...totals.map(formatMoney), ...(unknown > 0 ? [`${unknown} unknown`] : [])].join(" + ") || "none";
}
