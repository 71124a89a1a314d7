import { type Block, joinLine, type Line, type Postmortem } from "./document.ts";

const MARKUP = /[\\`*[\]<>|~&]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[#+=-]|(?<=^\d+)[.)](?= |$)/gu;
/** Renderers turn bare addresses into links, and telemetry must not plant one. */
const ADDRESS = /((?:https?:\/\/|www\.|[\w.+-]{1,64}@(?=[\w-]+\.\w))[^\s`|]*)/i;

function oneLine(value: string): string {
  return value.replace(/[\s\p{Cc}]+/gu, " ").trim();
}

/** Outside text stays text, on one line. */
export function text(value: string): string {
  return oneLine(value)
    .split(ADDRESS)
    .map((part, index) => (index % 2 === 1 ? `\`${part}\`` : part.replace(MARKUP, "\\$&")))
    .join("");
}

export function code(value: string): string {
  const line = oneLine(value);
  const longestRun = Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length));
  const [fence, gap] = ["`".repeat(longestRun + 1), longestRun > 0 ? " " : ""];
  return `${fence}${gap}${line}${gap}${fence}`;
}

function lineOf(line: Line): string {
  return joinLine(line, { label: (label) => `**${text(label)}**`, text, code });
}

function blockOf(block: Block): string {
  if (block.kind === "paragraph") return lineOf(block);
  if (block.kind === "list") return block.items.map((item) => `- ${lineOf(item)}`).join("\n");
  const rows = [block.header.map(text), block.header.map(() => "---"), ...block.rows.map((row) => row.map(text))];
  return rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function toMarkdown({ title, overview, sections }: Postmortem): string {
  const body = sections.flatMap((section) => [`## ${text(section.title)}`, ...section.blocks.map(blockOf)]);
  return `${[`# ${text(title)}`, blockOf({ kind: "list", items: overview }), ...body].join("\n\n")}\n`;
}
