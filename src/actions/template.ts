import type { Json } from "../core/json.ts";
import type { Arguments } from "./proposal.ts";

const PLACEHOLDER = /\{([A-Za-z_]\w*)\}/g;

export function placeholdersIn(template: Json): string[] {
  return [...JSON.stringify(template).matchAll(PLACEHOLDER)].map(([, name]) => name ?? "");
}

/** One pass, so a value that looks like a placeholder stays text. */
export function fillText(template: string, values: Arguments, encode = (text: string): string => text): string {
  return template.replace(PLACEHOLDER, (_, name: string) => encode(String(values[name])));
}

/** A string that is one placeholder and nothing else becomes the value, with its own type. */
export function fillJson(template: Json, values: Arguments): Json {
  if (typeof template === "string") {
    const whole = Object.entries(values).find(([name]) => template === `{${name}}`);
    return whole ? whole[1] : fillText(template, values);
  }
  if (Array.isArray(template)) return template.map((item) => fillJson(item, values));
  if (template === null || typeof template !== "object") return template;
  return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, fillJson(item, values)]));
}
