import type { Redact } from "../core/redact.ts";

/** Writes outside text into Markdown so that it stays text, on one line, with its secrets hidden. */
export interface Markdown {
  text(value: string): string;
  code(value: string): string;
}

export function createMarkdown(redact: Redact): Markdown {
  const oneLine = (value: string): string =>
    redact(value)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim();
  return {
    text: (value) =>
      oneLine(value)
        .replace(/[\\`*[\]<>|~&]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[#+=-]|(?<=^\d+)[.)](?= )/gu, "\\$&")
        // Renderers turn bare addresses into links, and telemetry must not plant one.
        .replace(/\b(?:https?:\/\/|www\.)[^\s\\]+/gi, "`$&`"),
    code: (value) => {
      const line = oneLine(value);
      const longestRun = Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length));
      const [fence, gap] = ["`".repeat(longestRun + 1), longestRun > 0 ? " " : ""];
      return `${fence}${gap}${line}${gap}${fence}`;
    },
  };
}

export function markdownTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}
