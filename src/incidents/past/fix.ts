import type { ActionOutcome } from "../../actions/proposal.ts";
import type { PastIncident } from "../../investigate/lookups/lookups.ts";
import type { Verification } from "../events.ts";

/** A fix that a person decided on, and what came of it. */
export interface Fix {
  readonly action: string;
  readonly title: string;
  readonly result: Verification["verdict"] | ActionOutcome["kind"] | "rejected";
}

const RESULTS: Readonly<Record<string, string>> = {
  recovered: "Fixed it",
  "still-failing": "Did not help",
  "no-data": "Ran, with no proof",
  done: "Ran, with no proof",
  failed: "Failed to run",
  refused: "Was not run",
  unknown: "Had an unknown outcome",
  rejected: "Was rejected",
} satisfies Record<Fix["result"], string>;

/** What fixed a past incident and what did not, a line each. */
export function fixLines({ fixes, resolution }: Pick<PastIncident, "fixes" | "resolution">): string[] {
  if (fixes.length === 0) return [resolution === "healed" ? "It healed with no fix." : "No fix was tried."];
  return fixes.map(({ title, result }) => `${RESULTS[result] ?? result}: ${title}`);
}
