import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { MIB } from "../../core/bytes.ts";
import { sum } from "../../core/statistics.ts";

/** One headed part of a Markdown file. */
export interface Passage {
  readonly file: string;
  readonly heading: string;
  readonly text: string;
}

const MOST = { files: 2000, fileBytes: MIB, passageCharacters: 4000 };
const MARKDOWN = /\.(?:md|markdown|mdx)$/i;
const SKIPPED = /(?:^|[\\/])(?:\.|node_modules[\\/])/;

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** The best matches first. Files are read at each search, so an edit counts at once. */
export async function searchRunbooks(
  places: readonly string[],
  query: string,
  limit: number,
): Promise<{ items: Passage[]; truncated: boolean }> {
  const files = (await Promise.all(places.map(filesIn))).flat();
  const passages: Passage[] = [];
  let skipped = files.length > MOST.files;
  for (const { path, file } of files.slice(0, MOST.files)) {
    const found = await stat(path);
    if (found.size > MOST.fileBytes) skipped = true;
    else if (found.isFile()) passages.push(...passagesOf(file, await readFile(path, "utf8")));
  }

  const indexed = passages.map((passage) => ({
    passage,
    title: new Set(wordsOf(`${passage.file} ${passage.heading}`)),
    body: new Set(wordsOf(passage.text)),
  }));
  const terms = [...new Set(wordsOf(query))].map((word) => {
    const holders = indexed.filter(({ title, body }) => title.has(word) || body.has(word)).length;
    return { word, rarity: Math.log(1 + indexed.length / (1 + holders)) };
  });
  const matches = indexed
    .map(({ passage, title, body }) => ({
      passage,
      score: sum(terms.map(({ word, rarity }) => rarity * (title.has(word) ? 2 : body.has(word) ? 1 : 0))),
    }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
  const best = matches.slice(0, limit).map(({ passage }) => passage);
  return {
    items: best.map((passage) => ({ ...passage, text: passage.text.slice(0, MOST.passageCharacters) })),
    truncated: skipped || matches.length > limit || best.some(({ text }) => text.length > MOST.passageCharacters),
  };
}

async function filesIn(place: string): Promise<{ path: string; file: string }[]> {
  if ((await stat(place)).isFile()) return [{ path: place, file: basename(place) }];
  const names = await readdir(place, { recursive: true });
  return names
    .filter((name) => MARKDOWN.test(name) && !SKIPPED.test(name))
    .sort()
    .map((file) => ({ path: join(place, file), file }));
}

function passagesOf(file: string, markdown: string): Passage[] {
  const parts = [{ heading: "", lines: [] as string[] }];
  const headings: string[] = [];
  let fenced = false;
  for (const line of markdown.replace(/^\uFEFF/, "").split(/\r\n?|\n/)) {
    if (/^\s*(?:```|~~~)/.test(line)) fenced = !fenced;
    const [, marks, title] = (!fenced && /^(#{1,6})\s(.*)$/.exec(line)) || [];
    if (marks && title) {
      headings.length = marks.length;
      headings[marks.length - 1] = title.trim();
      parts.push({ heading: headings.filter(Boolean).join(" > "), lines: [] });
    } else parts.at(-1)?.lines.push(line);
  }
  return parts
    .map(({ heading, lines }) => ({ file, heading, text: lines.join("\n").trim() }))
    .filter(({ text }) => text);
}
