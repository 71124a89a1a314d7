/** Cuts text to `limit` characters, the last of which are `mark`. It never splits a character. */
export function clip(text: string, limit: number, mark = "…"): string {
  if (text.length <= limit) return text;
  return text.slice(0, limit - mark.length).replace(/[\ud800-\udbff]$/, "") + mark;
}
