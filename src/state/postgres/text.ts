/** A noncharacter, which Unicode keeps for a program's own use. */
const ESCAPE = "\uFDD0";

/** PostgreSQL's text can hold neither NUL nor half of a surrogate pair, and telemetry may bring both. */
export function escapeText(text: string): string {
  return text.replace(/[\0\uFDD0\p{Surrogate}]/gu, (unit) => ESCAPE + unit.charCodeAt(0).toString(16).padStart(4, "0"));
}

export function unescapeText(stored: string): string {
  return stored.replace(/\uFDD0([\da-f]{4})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
}
