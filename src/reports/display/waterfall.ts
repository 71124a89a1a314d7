import type { Span } from "../../sources/source.ts";

export type Timed = Pick<Span, "spanId" | "parentId" | "start" | "durationMs">;

export interface WaterfallRow<One = Span> {
  readonly span: One;
  readonly depth: number;
  /** Shares of the whole trace's length. */
  readonly offset: number;
  readonly width: number;
}

/** Each span once, under its parent and in order of starting, even when parents are missing or form a loop. */
export function waterfall<One extends Timed>(spans: readonly One[]): WaterfallRow<One>[] {
  const ordered = spans.toSorted((a, b) => a.start - b.start);
  const start = ordered[0]?.start ?? 0;
  const length = Math.max(...spans.map((span) => span.start - start + span.durationMs)) || 1;
  const ids = new Set(spans.map((span) => span.spanId));
  const rows = new Map<One, WaterfallRow<One>>();

  function visit(span: One, depth: number): void {
    if (rows.has(span)) return;
    rows.set(span, { span, depth, offset: (span.start - start) / length, width: span.durationMs / length });
    for (const child of ordered) if (child.parentId === span.spanId) visit(child, depth + 1);
  }

  for (const span of [...ordered.filter(({ parentId }) => !ids.has(parentId)), ...ordered]) visit(span, 0);
  return [...rows.values()];
}
