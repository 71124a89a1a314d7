import { fixLines } from "../incidents/past/fix.ts";
import type { Similar } from "../incidents/past/similar.ts";
import type { Reply } from "../investigate/questions/reply.ts";
import { bold, dim, oneLine, yellow } from "./output.ts";
import { inLocalTime } from "./time-text.ts";

export function replyText({ note, model, summary, claims, stored }: Reply): string {
  return [
    ...(summary ? [`${summary} ${dim(`(in the words of ${model})`)}`] : []),
    dim(note),
    ...[...claims, ...stored].map(
      ({ text, evidence }) => `  - ${oneLine(inLocalTime(text))} ${dim(evidence.join(" "))}`,
    ),
  ].join("\n");
}

export function similarText({ items, gaps }: Similar): string {
  const lines = items.flatMap((one) => [
    `  ${oneLine(one.title)} ${dim(`${one.id} · ${one.openedAt.slice(0, 10)} · ${one.alike}`)}`,
    ...fixLines(one).map((line) => `    ${oneLine(line)}`),
  ]);
  return [...(items.length > 0 ? [bold("Similar incidents")] : []), ...lines, ...gaps.map(yellow)].join("\n");
}
