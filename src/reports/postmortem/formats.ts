import type { Postmortem } from "./document.ts";
import { toHtml } from "./html.ts";
import { toMarkdown } from "./markdown.ts";

/** By file extension. */
export const FORMATS = {
  md: { type: "text/markdown", render: toMarkdown },
  html: { type: "text/html", render: toHtml },
  json: { type: "application/json", render: (postmortem: Postmortem): string => `${JSON.stringify(postmortem)}\n` },
} as const;
