import type { Json } from "../core/json.ts";
import { SECRET_NAME } from "../core/redact.ts";

const SECRET_FIELD = new RegExp(`(?:${SECRET_NAME.source}|[_-]key|authorization|[_-]auth|cookie|^pagerduty)$`, "i");

/** A header's scheme is no secret, and a vendor's error may quote the rest alone. */
function withParts(secret: string): string[] {
  const [, scheme = "", credential] = /^([\w-]+) +(\S+)$/.exec(secret) ?? [];
  if (!credential) return [secret];
  const password = /^basic$/i.test(scheme) && /:(.*)/s.exec(Buffer.from(credential, "base64").toString())?.[1];
  return password ? [credential, password] : [credential];
}

function inUrl(text: string): string[] {
  if (!/^\w+:\/\//.test(text) || !URL.canParse(text)) return [];
  const { password, searchParams } = new URL(text);
  const asked = [...searchParams].flatMap(([name, value]) => (SECRET_FIELD.test(name) || name === "key" ? value : []));
  // Decoding as a query does never throws.
  return [password, new URLSearchParams(`=${password.replaceAll("+", "%2B")}`).get("") ?? "", ...asked];
}

/** The values that are secrets by their place in the settings, whether they were written there or came from a variable. */
export function secretsByPlace(value: Json, key = ""): string[] {
  if (typeof value === "string") {
    // A placeholder says where a value comes from, and so do the expressions under `arguments`.
    return (SECRET_FIELD.test(key) ? withParts(value) : inUrl(value)).filter((one) => one && !/\{\w+\}/.test(one));
  }
  if (value === null || typeof value !== "object" || key === "arguments") return [];
  return Object.entries(value).flatMap(([name, child]) => secretsByPlace(child, name));
}
