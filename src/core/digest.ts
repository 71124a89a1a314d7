import { createHash, randomBytes } from "node:crypto";

/** SHA-256 of a JSON value. The order of its keys makes no difference. */
export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value, sortKeys)).digest("hex");
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export type IdMaker = (prefix: string) => string;

export const randomId: IdMaker = (prefix) => `${prefix}-${randomBytes(6).toString("hex")}`;
