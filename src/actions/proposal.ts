import type { SubjectRef } from "../core/subject.ts";

export type Arguments = Readonly<Record<string, string | number | boolean>>;

/** One action from the operator's catalogue, with nothing left to decide. */
export interface Proposal extends SubjectRef {
  readonly purpose: "fix" | "undo";
  readonly action: string;
  /** What it does, in the operator's words, with the arguments filled in. */
  readonly title: string;
  readonly arguments: Arguments;
  /** Exactly what will be sent, without credentials. */
  readonly preview: string;
  readonly rationale: string;
  /** What is touched if it goes wrong. */
  readonly exposure: string;
  /** Null when there is no way back. */
  readonly undo: Undo | null;
  /** A digest of the catalogue's entry, so that an approval does not outlive an edit to it. */
  readonly definition: string;
  /** The probes' answers that the arguments came from. */
  readonly evidence: readonly string[];
}

export interface Undo {
  readonly action: string;
  readonly title: string;
  readonly arguments: Arguments;
}

export interface ActionOutcome {
  /** "refused": the recheck stopped it and nothing was sent. "unknown": it may or may not have taken effect. */
  readonly kind: "done" | "failed" | "refused" | "unknown";
  readonly detail: string;
}
