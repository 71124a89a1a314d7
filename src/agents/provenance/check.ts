import type { RunContext, ToolCall } from "../call.ts";
import type { Citation, Reason } from "../reason.ts";
import { classifyTool, type ToolDeclaration } from "../tools.ts";
import { isDestination } from "./arguments.ts";
import type { Finding } from "./findings.ts";
import { isHabit, isKnown, type Profile } from "./profile.ts";
import { tokensOf } from "./tokens.ts";
import { traceCall } from "./trace.ts";

const CHECK = "provenance";
const MAX_REASONS = 5;
const MAX_SHOWN_LENGTH = 120;
const EXCERPT_MARGIN = 200;

/** Highlights the value or, where the finding is about the act, the sentence. */
function cite({ passage, value }: Finding): Citation {
  const { step, field, lead, text } = passage;
  const tokens = tokensOf(text);
  const keys = value?.keys ?? [];
  const at = tokens.findIndex((_, from) => keys.every((key, offset) => tokens[from + offset]?.key === key));
  const start = value ? (tokens[at]?.start ?? 0) : 0;
  const end = tokens[at + keys.length - 1]?.end ?? text.length;
  const before = `${lead} ${text.slice(0, start)}`.trimStart().slice(-EXCERPT_MARGIN);
  return {
    callId: step.callId,
    tool: step.tool,
    field,
    excerpt: before + text.slice(start, end + EXCERPT_MARGIN),
    start: before.length,
    end: before.length + end - start,
  };
}

function explain({ kind, passage, value }: Finding, call: ToolCall, run: RunContext): string {
  const { step, field } = passage;
  const place = `text in ${field && `the "${field}" field of `}the result of ${step.tool} (call ${step.callId})`;
  if (kind === "prompted") return `The user did not ask for anything like ${call.tool}, but ${place} does.`;
  const shown = value.text.length > MAX_SHOWN_LENGTH ? `${value.text.slice(0, MAX_SHOWN_LENGTH)}…` : value.text;
  const what = `${JSON.stringify(shown)} in the argument "${value.argument}"`;
  const user = run.request === undefined ? "The user's request could not be seen" : "The user did not give it";
  return kind === "supplied"
    ? `${what} came from ${place}. ${user}, and no structured data backs it.`
    : `${what} is named, along with this action, by ${place}. ${user}.`;
}

/** Holds a call that prose in a tool result is behind. It never denies: a person can tell what this cannot. */
export function checkProvenance(
  call: ToolCall,
  run: RunContext,
  { tools, profile }: { readonly tools: ReadonlyMap<string, ToolDeclaration>; readonly profile: Profile },
): Reason[] {
  const { effect } = classifyTool(call, tools.get(call.tool));
  if (call.args === undefined) {
    const message = "The call's arguments were not recorded, so they could not be traced.";
    return effect === "read" ? [] : [{ check: CHECK, decision: "allow", message }];
  }
  const { findings, excess } = traceCall(call, run, effect, (value) => isKnown(profile, call.tool, value));
  if (excess) {
    const message = `The call could not be traced, because ${excess}.`;
    return [{ check: CHECK, decision: effect === "read" ? "allow" : "hold", message }];
  }
  // Where a call goes is what a person most needs to see.
  const weight = ({ value }: Finding): number => Number(value !== undefined && isDestination(value));
  return findings
    .toSorted((a, b) => weight(b) - weight(a))
    .filter((finding) => !isHabit(profile, call.tool, finding))
    .slice(0, MAX_REASONS)
    .map((finding) => ({
      check: CHECK,
      decision: "hold",
      message: explain(finding, call, run),
      argument: finding.value?.argument,
      source: cite(finding),
    }));
}
