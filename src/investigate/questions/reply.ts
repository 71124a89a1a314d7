import type { Claim } from "../diagnosis.ts";

/** A sentence from an incident's record. */
export interface Statement {
  readonly text: string;
  readonly evidence: readonly string[];
}

/** The reply to a follow-up question. Nothing that failed the self-check is kept in it. */
export interface Reply {
  /** Who answered and how far it was checked, or why no model did. */
  readonly note: string;
  readonly model?: string;
  /** The model's own words, kept only when they say no more than its claims. */
  readonly summary?: string;
  /** The model's claims, each verified against its evidence. */
  readonly claims: readonly Claim[];
  /** Where there are no such claims: what was already on record that bears on the question. */
  readonly stored: readonly Statement[];
}
