const REDRAW_MS = 100;
const CLEAR_LINE = "\r\x1b[2K";

/** One line on standard error that is rewritten in place, and only on a terminal. */
export function statusLine(): { show(text: string): void; clear(): void } {
  const { stderr } = process;
  let drawnAt = 0;
  return {
    show(text) {
      if (!stderr.isTTY || Date.now() - drawnAt < REDRAW_MS) return;
      drawnAt = Date.now();
      // A line that wraps cannot be cleared.
      stderr.write(CLEAR_LINE + text.slice(0, (stderr.columns || 80) - 1));
    },
    clear() {
      if (stderr.isTTY) stderr.write(CLEAR_LINE);
    },
  };
}

export function whileShowing<Result>(text: string, work: Promise<Result>): Promise<Result> {
  const status = statusLine();
  status.show(text);
  return work.finally(status.clear);
}
