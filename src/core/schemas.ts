import { z } from "zod";
import { Refusal } from "./errors.ts";
import type { JsonObject } from "./json.ts";
import { isCurrency, moneyOf, parseMoney } from "./money.ts";
import { DAY, HOUR, MINUTE, SECOND, toInstant, toMs } from "./time.ts";

function quantity(units: Record<string, number>, example: string): z.ZodType<number, string> {
  const expected = `expected a number with a unit (${Object.keys(units).join(", ")}), such as ${example}`;
  const scales = new Map(Object.entries(units).map(([unit, scale]) => [unit.toLowerCase(), scale]));
  return z.string({ error: expected }).transform((text, context) => {
    const [, amount, unit = ""] = /^\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*$/.exec(text.toLowerCase()) ?? [];
    const scale = scales.get(unit);
    if (scale !== undefined) return Math.round(Number(amount) * scale);
    context.addIssue(`"${text}": ${expected}`);
    return z.NEVER;
  });
}

/** "30s", "15m", "7d": parses to milliseconds. */
export const duration = quantity({ ms: 1, s: SECOND, m: MINUTE, min: MINUTE, h: HOUR, d: DAY, w: 7 * DAY }, "30s");

export const positiveDuration = duration.refine((ms) => ms > 0, "must be longer than zero");

/** "500MB", "10GiB": parses to bytes. */
export const byteSize = quantity(
  { KB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 },
  "10GB",
);

export const currencyCode = z.string().trim().toUpperCase().refine(isCurrency, "expected a currency code, such as USD");

/** 12.5 or "12.50", and not negative: parses to exact decimal text. */
export const decimal = z.union([z.number(), z.string()]).transform((given, context) => {
  const amount = moneyOf(given, "XXX")?.amount;
  if (amount && !amount.startsWith("-")) return amount;
  context.addIssue(`"${given}": expected an amount with no sign, comma or currency, such as 1250.50`);
  return z.NEVER;
});

const EXPECTED_MONEY = "expected an amount with no sign or comma, and a currency code, such as 1250.50 USD";

export const money = z.string({ error: EXPECTED_MONEY }).transform((text, context) => {
  const parsed = parseMoney(text);
  if (parsed && !parsed.amount.startsWith("-")) return parsed;
  context.addIssue(`"${text}": ${EXPECTED_MONEY}`);
  return z.NEVER;
});

const A_TIME = "an ISO 8601 time with a zone, such as 2027-01-02T14:05:00Z";
const isoWithZone = z.iso.datetime({ offset: true });

/** ISO 8601 as people type it: parses to an `Instant`. A time with no zone is ambiguous, so it is refused. */
export const instant = z.string({ error: `expected ${A_TIME}` }).transform((text, context) => {
  const iso = text
    .trim()
    .toUpperCase()
    .replace(/^(\d{4}-\d\d-\d\d) +/, "$1T")
    .replace(/ *(UTC|GMT|Z)$/, "Z")
    .replace(/(T[\d:.]+) *([+-]\d\d):?(\d\d)?$/, (_, time, hours, minutes = "00") => `${time}${hours}:${minutes}`)
    .replace(/(T\d\d:\d\d)(?=[Z+-])/, "$1:00");
  if (isoWithZone.safeParse(iso).success) return toInstant(toMs(iso));
  context.addIssue(`"${text}" is not ${A_TIME}`);
  return z.NEVER;
});

export const subjectFields = {
  subject: z.string().min(1).max(255).describe("The service's or agent's name"),
  environment: z.string().max(255).default(""),
  namespace: z.string().max(255).default(""),
};

function whenMissing(issue: z.core.$ZodRawIssue): string | undefined {
  return issue.code === "invalid_type" && issue.input === undefined
    ? `missing (expected ${issue.expected})`
    : undefined;
}

/** Throws a `Refusal` that names each field that is wrong. */
export function parseInput<Output>(schema: z.ZodType<Output>, input: unknown): Output {
  const result = schema.safeParse(input, { error: whenMissing });
  if (result.success) return result.data;
  const problems = result.error.issues.map(
    ({ path, message }) => (path.length > 0 ? `${path.join(".")}: ` : "") + message,
  );
  throw new Refusal("invalid", problems.join("; "));
}

/** Of what the schema accepts, as a model's tools declare it. */
export function jsonSchemaOf(schema: z.ZodType): JsonObject {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input" });
  return rest as JsonObject;
}
