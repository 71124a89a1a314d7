import { hash, randomBytes } from "node:crypto";

/** Only hashes are stored, so nothing in the database lets its reader sign in. */
export function hashOf(secret: string): string {
  return hash("sha256", secret);
}

/** The redactor knows the prefix. */
export function newSecret(): string {
  return `nd_${randomBytes(24).toString("base64url")}`;
}
