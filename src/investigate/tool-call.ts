import type { JsonObject } from "../core/json.ts";
import type { SubjectRef } from "../core/subject.ts";
import type { Instant } from "../core/time.ts";

/** The record of one query, written by the reader that ran it. */
export interface ToolCall {
  /** The kind of data, such as "traces". Two reads of the same data are one tool. */
  readonly tool: string;
  /** Whom it asked about, if one subject. */
  readonly about?: SubjectRef;
  readonly outcome: "found" | "empty" | "failed";
  /** Missing for a survey, whose result is too large to keep. */
  readonly evidence?: string;
  readonly startedAt: Instant;
  readonly durationMs: number;
}

export function toolOf(read: string, input: JsonObject): string {
  if (read === "series") return input.family === "logs" || input.family === "metrics" ? input.family : "traces";
  if (read === "check") return `check ${input.name}`;
  if (read === "mcp") return `${input.server} ${input.tool}`;
  return read === "spans" ? "traces" : read;
}

export function describeToolCall({ tool, about, outcome }: ToolCall): string {
  const ending = { found: "", empty: ", and found nothing", failed: ", which failed" }[outcome];
  return `Read ${tool}${about ? ` of ${about.subject}` : ""}${ending}.`;
}
