import type { Json, JsonObject } from "../core/json.ts";

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function listOf(value: Json | undefined): readonly Json[] {
  return Array.isArray(value) ? value : [];
}

/** Libraries record the same content as a structured value or as JSON text. Other text is returned as it is. */
export function decoded(value: Json | undefined): Json | undefined {
  if (typeof value !== "string" || !/^\s*[[{"]/.test(value)) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

export interface Leaf {
  /** Such as `attachments[0].id`. Empty for a value that is no list or object. */
  readonly path: string;
  readonly text: string;
  /** Whether the text is the name of a field, and not its value. */
  readonly isKey?: boolean;
}

const MAX_PATH_LENGTH = 200;

/** Every string and number in a value. It keeps its own stack, so no depth of nesting overflows. */
export function leavesOf(root: Json, { withKeys = false } = {}): Leaf[] {
  const leaves: Leaf[] = [];
  const pending = [{ path: "", value: root }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { path, value } = next;
    if (typeof value === "string" || typeof value === "number") leaves.push({ path, text: String(value) });
    if (typeof value !== "object" || value === null) continue;
    const isList = Array.isArray(value);
    for (const key of Object.keys(value).reverse()) {
      if (withKeys && !isList) leaves.push({ path, text: key, isKey: true });
      const longer = isList ? `${path}[${key}]` : path ? `${path}.${key}` : key;
      pending.push({ path: longer.slice(0, MAX_PATH_LENGTH), value: (value as JsonObject)[key] as Json });
    }
  }
  return leaves;
}
