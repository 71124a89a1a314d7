import escapeHtml from "escape-html";
import { type Block, joinLine, type Line, type Postmortem } from "./document.ts";

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.55 system-ui, sans-serif; }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { line-height: 1.2; }
h2 { margin-top: 2rem; font-size: 1.2rem; }
code { font-size: 0.85em; background: #8882; padding: 0.1em 0.3em; border-radius: 4px; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: 0.35rem 0.75rem 0.35rem 0; border-bottom: 1px solid #8884; }
td:first-child { min-width: 7rem; }
.authored { border-left: 3px solid #8888; padding-left: 1rem; }
`;

export function tag(name: string): (value: string) => string {
  return (value) => `<${name}>${escapeHtml(value)}</${name}>`;
}

function lineOf(line: Line): string {
  return joinLine(line, { label: tag("strong"), text: escapeHtml, code: tag("code") });
}

export function blockOf(block: Block): string {
  if (block.kind === "paragraph") return `<p>${lineOf(block)}</p>`;
  if (block.kind === "list") return `<ul>${block.items.map((item) => `<li>${lineOf(item)}</li>`).join("\n")}</ul>`;
  const rows = [block.header.map(tag("th")), ...block.rows.map((row) => row.map(tag("td")))];
  return `<table>${rows.map((cells) => `<tr>${cells.join("")}</tr>`).join("\n")}</table>`;
}

export function toHtml({ title, overview, sections }: Postmortem): string {
  const body = sections.flatMap((section) => [
    section.author ? '<section class="authored">' : "<section>",
    tag("h2")(section.title),
    ...section.blocks.map(blockOf),
    "</section>",
  ]);
  return htmlPage(title, [blockOf({ kind: "list", items: overview }), ...body]);
}

/** One file, with no script, and a policy that lets it load nothing. `body` is markup; the title is text. */
export function htmlPage(title: string, body: readonly string[], style = ""): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
${tag("title")(title)}
<style>${STYLE}${style}</style>
<main>
${[tag("h1")(title), ...body].join("\n")}
</main>
</html>
`;
}
