import type { Redact } from "../core/redact.ts";

/** Writes outside text into Markdown so that it stays text, on one line, with its secrets hidden. */
export interface Markdown {
  text(value: string): string;
  code(value: string): string;
}

const MARKUP = /[\\`*[\]<>|~&]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[#+=-]|(?<=^\d+)[.)](?= |$)/gu;
/** Renderers turn bare addresses into links, and telemetry must not plant one. */
const ADDRESS = /((?:https?:\/\/|www\.|[\w.+-]{1,64}@(?=[\w-]+\.\w))[^\s`|]*)/i;

export function createMarkdown(redact: Redact): Markdown {
  const oneLine = (value: string): string =>
    redact(value)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim();
  return {
    text: (value) =>
      oneLine(value)
        .split(ADDRESS)
        .map((part, index) => (index % 2 === 1 ? `\`${part}\`` : part.replace(MARKUP, "\\$&")))
        .join(""),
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
