import fc from "fast-check";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import Markdown from "react-markdown";
import remarkGfm from "remark-gfm";
import { expect, test } from "vitest";
import * as md from "./markdown.ts";

function tagsIn(markdown: string): string[] {
  const html = renderToStaticMarkup(createElement(Markdown, { remarkPlugins: [remarkGfm] }, markdown));
  return [...html.matchAll(/<(\w+)/g)].map(([, tag]) => tag);
}

const pieces = [
  ..."*_`[]()<>|~#+-=!\\&\n 1.a",
  "http://a.example",
  "www.a.example",
  "a@b.example",
  "<img src=x>",
  "![a](b)",
  "---",
];
const markup = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(""));

test("outside text never becomes markup", () => {
  const staysText = fc.property(markup, (text) => {
    expect(tagsIn(md.text(text)).filter((tag) => tag !== "p" && tag !== "code")).toEqual([]);
    expect(tagsIn(`Call: ${md.code(`a${text}`)}`)).toEqual(["p", "code"]);
  });
  fc.assert(staysText, { seed: 1, numRuns: 500 });
});
