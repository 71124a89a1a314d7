import { createHash, randomBytes } from "node:crypto";

/** SHA-256 of a JSON value. The order of its keys makes no difference. */
export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value, sortKeys)).digest("hex");
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** At three bytes each, they fit an entry of a PostgreSQL index. */
const LONGEST_KEY = 800;

/** For a key made of outside text. A long one ends in a digest, so that it stays apart from every other. */
export function boundedKey(key: string): string {
  return key.length > LONGEST_KEY ? key.slice(0, LONGEST_KEY / 2).replace(/\p{Surrogate}/gu, "") + digestOf(key) : key;
}

export type IdMaker = (prefix: string) => string;

export const randomId: IdMaker = (prefix) => `${prefix}-${randomBytes(6).toString("hex")}`;
