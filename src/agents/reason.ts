export type GuardDecision = "allow" | "hold" | "deny";

/** The place in an earlier tool result that a reason points at. */
export interface Citation {
  readonly callId: string;
  readonly tool: string;
  /** The field that holds the text, or empty when the result is plain text. */
  readonly field: string;
  /** Untrusted text: show it, never interpret it. */
  readonly excerpt: string;
  /** The part of the excerpt to highlight, as for `slice`. */
  readonly start: number;
  readonly end: number;
}

export interface Reason {
  /** The check that gave it, such as "provenance". */
  readonly check: string;
  /** A reason that allows is a remark, such as what could not be checked. */
  readonly decision: GuardDecision;
  /** A sentence that a person can decide on. */
  readonly message: string;
  /** The path of the argument at fault, such as `recipients[1]`. */
  readonly argument?: string;
  readonly source?: Citation;
}
