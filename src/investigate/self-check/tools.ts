import { plural } from "../../core/format.ts";
import type { ToolCall } from "../tool-call.ts";
import type { Case } from "./case.ts";
import type { Judgement } from "./verdict.ts";

const ENOUGH = 3;

export function usableTools(calls: readonly ToolCall[]): string[] {
  return [...new Set(calls.filter(({ outcome }) => outcome === "found").map(({ tool }) => tool))].sort();
}

/** The computed investigation tries every tool that bears on the trouble. One that it found empty does not exist here. */
export function existingTools({ computed, calls }: Pick<Case, "computed" | "calls">): string[] {
  const surveyed = computed.selfCheck?.calls ?? calls;
  return [...new Set(surveyed.filter(({ outcome }) => outcome !== "empty").map(({ tool }) => tool))].sort();
}

/** Three distinct tools gave usable results, or all that exist did. */
export function enoughTools(examined: Case): Judgement {
  const used = usableTools(examined.calls);
  const unused = existingTools(examined).filter((tool) => !used.includes(tool));
  if (used.length === 0) return { passed: false, reason: "No tool gave a usable result." };
  const gave = `${plural(used.length, "tool")} gave usable results (${used.join(", ")})`;
  if (used.length >= ENOUGH) return { passed: true, reason: `${gave}.` };
  if (unused.length === 0) return { passed: true, reason: `${gave}, which is all that were found to have data.` };
  return { passed: false, reason: `Only ${gave}; there is none from ${unused.join(" or ")}.` };
}
