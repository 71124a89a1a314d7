import { plural } from "../../core/format.ts";
import type { ToolCall } from "../tool-call.ts";
import type { Case } from "./case.ts";
import type { Judgement } from "./verdict.ts";

const ENOUGH = 3;

export function usableTools(calls: readonly ToolCall[]): string[] {
  return [...new Set(calls.filter(({ outcome }) => outcome === "found").map(({ tool }) => tool))].sort();
}

/** The survey tries every kind of telemetry. One that it found empty does not exist here; one that failed does. */
export function existingTools({ computed, calls }: Pick<Case, "computed" | "calls">): string[] {
  const surveyed = (computed.selfCheck?.calls ?? calls).filter(({ evidence }) => evidence === undefined);
  return [...new Set(surveyed.filter(({ outcome }) => outcome !== "empty").map(({ tool }) => tool))].sort();
}

/** Three distinct tools gave usable results, or all that exist did. */
export function enoughTools(examined: Case): Judgement {
  const used = usableTools(examined.calls);
  const unused = existingTools(examined).filter((tool) => !used.includes(tool));
  if (used.length === 0) return { passed: false, reason: "No tool gave a usable result." };
  const gave = `${plural(used.length, "tool")} gave usable results (${used.join(", ")})`;
  if (used.length >= ENOUGH) return { passed: true, reason: `${gave}.` };
  if (unused.length === 0) return { passed: true, reason: `${gave}, and no other has data.` };
  return { passed: false, reason: `Only ${gave}; there is none from ${unused.join(" or ")}.` };
}
