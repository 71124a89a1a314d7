import { styleText } from "node:util";
import type { Label } from "../reports/display/labels.ts";

type Style = Parameters<typeof styleText>[0];

// Private-use marks stand in for colours until printing, so that telemetry cannot smuggle in escapes of its own.
const MARKS = /\uE000([a-z]+)\uE001([^\uE000\uE002]*)\uE002/g;
const UNPRINTABLE = /(?![\n\t])[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu;
const STYLES = ["bold", "dim", "red", "green", "yellow", "cyan"] as const satisfies readonly Style[];

function styler(style: (typeof STYLES)[number]): (text: string) => string {
  return (text) => `\uE000${style}\uE001${text.replace(MARKS, "$2")}\uE002`;
}

export const bold = styler("bold");
export const dim = styler("dim");
export const red = styler("red");
export const green = styler("green");
export const yellow = styler("yellow");
export const cyan = styler("cyan");

const TONES = { bad: red, warn: yellow, good: green, accent: cyan, neutral: dim };

export function badge({ text, tone }: Label): string {
  return TONES[tone](text);
}

/** Outside text stays on its own line, so that it cannot pass for a line of ours. */
export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ");
}

function write(stream: NodeJS.WriteStream, text: string): void {
  const coloured = stream.isTTY && stream.hasColors();
  const shown = text.replace(UNPRINTABLE, "").replace(MARKS, (_, name: string, inner: string) => {
    const style = STYLES.find((known) => known === name);
    return coloured && style ? styleText(style, inner, { validateStream: false }) : inner;
  });
  stream.write(`${shown}\n`);
}

/** Prints a line with its colours, where the terminal wants them, and with no other control character. */
export function print(text = ""): void {
  write(process.stdout, text);
}

export function printError(text: string): void {
  write(process.stderr, text);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

/** Lines with aligned columns, one for each row whatever its cells hold. */
export function table(cells: readonly (readonly string[])[]): string {
  const rows = cells.map((row) => row.map((cell) => cell.replace(/[\t\n\r]+/g, " ")));
  const visible = (cell: string): number => cell.replace(MARKS, "$2").length;
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, visible(row[column] ?? "")), 0),
  );
  const pad = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - visible(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

export function headedTable(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  return table([headings.map(dim), ...rows]);
}
