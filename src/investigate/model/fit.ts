import { plural } from "../../core/format.ts";
import type { Json } from "../../core/json.ts";

/** Shortens the longest texts and lists until the value's JSON is within `most` characters. Each cut says so. */
export function fitTo(value: Json, most: number): Json {
  let fitted = value;
  for (let length = most; JSON.stringify(fitted).length > most; length = Math.floor(length * 0.7)) {
    if (length < 40) return `[cut: too large to show, at ${plural(JSON.stringify(value).length, "character")}]`;
    fitted = shorten(value, length, Math.ceil(length / 50));
  }
  return fitted;
}

function shorten(value: Json, characters: number, items: number): Json {
  if (typeof value === "string") {
    const over = value.length - characters;
    return over > 0
      ? `${value.slice(0, characters).replace(/\p{Surrogate}$/u, "")} [cut: ${plural(over, "more character")}]`
      : value;
  }
  if (value === null || typeof value !== "object") return value;
  const entries = Object.entries(value);
  // An object's few named fields are its structure. Only a long one is really a list.
  const most = Array.isArray(value) ? items : Math.max(items, 20);
  const kept = entries.slice(0, most).map(([key, item]) => [key, shorten(item, characters, items)] as const);
  const note = entries.length > most ? [["cut", `[cut: ${entries.length - most} more]`] as const] : [];
  return Array.isArray(value) ? [...kept, ...note].map(([, item]) => item) : Object.fromEntries([...kept, ...note]);
}
