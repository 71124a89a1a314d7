import type { Json } from "../../core/json.ts";
import { decoded, isObject, type Leaf, leavesOf, listOf } from "../values.ts";

/**
 * Finds the fields of a result that is JSON, YAML or a Python repr. Only the boundaries of values matter here, so these
 * are single-pass scanners: they take cut-off text in their stride, and no alias or nesting can make them slow.
 */

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\n", t: " " };

function unescaped(text: string): string {
  return text.replace(/\\(?:\n *|x([\da-f]{2})|u([\da-f]{4})|(.))/gi, (_, byte, unit, letter = "") =>
    byte || unit ? String.fromCharCode(Number.parseInt(byte ?? unit, 16)) : (ESCAPES[letter] ?? letter),
  );
}

/** Where the string that opens at `open` closes, or the end of the text. */
function closingQuote(text: string, open: number, escaping: "backslash" | "doubling"): number {
  for (let at = open + 1; at < text.length; at++) {
    const escapes = escaping === "backslash" ? text[at] === "\\" : text[at] === "'" && text[at + 1] === "'";
    if (escapes) at++;
    else if (text[at] === text[open]) return at;
  }
  return text.length;
}

/** A Python repr, or JSON that was cut short. */
function bracketedFields(text: string): Leaf[] {
  const fields: Leaf[] = [];
  const opening = /['"]|[^\s'"()[\]{},:=][^'"()[\]{},:=]*/g;
  let path = "";
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    let value = found[0];
    if (value === "'" || value === '"') {
      const close = closingQuote(text, found.index, "backslash");
      value = unescaped(text.slice(found.index + 1, close));
      opening.lastIndex = close + 1;
    }
    const isKey = /[:=]/.test(text.charAt(opening.lastIndex));
    fields.push({ path, text: value, isKey });
    if (isKey) path = value.slice(0, 64);
  }
  return fields;
}

/** In a folded YAML value, one line break is a space and each further one is a line break. */
function unfolded(text: string): string {
  const lines = text.split("\n").map((line) => line.trim());
  return lines.map((line, at) => (line === "" ? "\n" : lines[at - 1] ? ` ${line}` : line)).join("");
}

function endOfLine(text: string, from: number): number {
  const end = text.indexOf("\n", from);
  return end < 0 ? text.length : end;
}

/** Where the lines that are blank or indented beyond `indent` end. */
function endOfBlock(text: string, from: number, indent: number): number {
  let end = endOfLine(text, from);
  while (end < text.length) {
    const next = endOfLine(text, end + 1);
    const depth = text.slice(end + 1, next).search(/\S/);
    if (depth >= 0 && depth <= indent) break;
    end = next;
  }
  return end;
}

function yamlValue(text: string, from: number, indent: number): { value: string; end: number } {
  const quote = text[from];
  if (quote === "'" || quote === '"') {
    const close = closingQuote(text, from, quote === "'" ? "doubling" : "backslash");
    const inner = text.slice(from + 1, close);
    const value = quote === "'" ? unfolded(inner).replaceAll("''", "'") : unescaped(inner);
    return { value, end: endOfLine(text, close) };
  }
  const end = endOfBlock(text, from, indent);
  const literal = quote === "|" || quote === ">";
  return { value: literal ? text.slice(endOfLine(text, from), end) : unfolded(text.slice(from, end)), end };
}

/** Undefined for anything but block YAML. Keys have no spaces, which tells it from a letter with "Label: value" lines. */
function yamlFields(text: string): Leaf[] | undefined {
  const fields: Leaf[] = [];
  const entry = /( *)((?:- ){0,16})(?:([^\s'":]{1,128}):(?: +|(?=\n|$)))?/y;
  let path = "";
  for (let at = 0; at < text.length; at++) {
    entry.lastIndex = at;
    const [head = "", indent = "", dashes = "", key] = entry.exec(text) ?? [];
    at += head.length;
    if (key !== undefined) fields.push({ path, text: key, isKey: true });
    path = key ?? path;
    if (at >= text.length || text[at] === "\n") continue;
    if (key === undefined && !dashes) return undefined;
    const { value, end } = yamlValue(text, at, indent.length + (key === undefined ? 0 : dashes.length));
    fields.push({ path, text: value });
    at = end;
  }
  return fields;
}

function fieldsOfText(raw: string): Leaf[] {
  const value = decoded(raw) ?? raw;
  if (typeof value !== "string") return leavesOf(value, { withKeys: true });
  const text = value.replace(/\r\n?/g, "\n").trim();
  if (/^\w{0,64}[[{(]/.test(text) && /[[{(=]\s?['"]/.test(text.slice(0, 200))) return bracketedFields(text);
  return yamlFields(text) ?? [{ path: "", text }];
}

/** The text inside an MCP result, or inside the one-field object that a framework wraps around a string. */
function enclosedTexts(result: Json): readonly Json[] {
  if (!isObject(result)) return [result];
  const blocks = listOf(result.content).flatMap((block) =>
    isObject(block) && block.type === "text" ? block.text : [],
  );
  if (blocks.length > 0)
    return [{ ...result, content: listOf(result.content).filter(isNotText) }, ...blocks.map(String)];
  const inner = Object.keys(result).length === 1 ? (result.result ?? result.output) : undefined;
  return [inner ?? result];
}

function isNotText(block: Json): boolean {
  return !isObject(block) || block.type !== "text";
}

/**
 * Plain text is one field with an empty path. A field is never parsed further: whoever wrote a mail's body must not be
 * able to make fields of it.
 */
export function fieldsOf(result: Json): Leaf[] {
  return enclosedTexts(decoded(result) ?? result).flatMap((part) =>
    typeof part === "string" ? fieldsOfText(part) : leavesOf(part, { withKeys: true }),
  );
}
