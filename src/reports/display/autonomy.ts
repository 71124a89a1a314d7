import { formatDuration, plural } from "../../core/format.ts";
import type { SubjectRef } from "../../core/subject.ts";
import type { Rule } from "../../policy/autonomy.ts";
import type { Label } from "./labels.ts";

/** One thing that Nightdesk can do, and on whose word. */
export interface Power extends SubjectRef {
  readonly action: string;
  readonly mode: Rule["mode"];
  /** The rule or setting that says so. */
  readonly by?: string;
  readonly limits?: string;
}

export interface AutonomyView {
  readonly items: readonly Power[];
  readonly coolDownMs: number;
  readonly maxSimultaneous: number;
  readonly running: number;
}

export const AUTONOMY: Record<Power["mode"], Label> = {
  shadow: { text: "Shadow", tone: "neutral" },
  ask: { text: "Asks", tone: "accent" },
  automatic: { text: "Automatic", tone: "warn" },
};

export function describePace({ running, maxSimultaneous, coolDownMs }: AutonomyView): string {
  const rest = coolDownMs > 0 ? ` A target rests for ${formatDuration(coolDownMs)} after a fix.` : "";
  return `${running} of at most ${plural(maxSimultaneous, "action")} running.${rest}`;
}
