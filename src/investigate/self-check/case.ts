import type { Action } from "../../actions/catalogue.ts";
import type { SubjectRef } from "../../core/subject.ts";
import type { Claim, Diagnosis, FaultClass } from "../diagnosis.ts";
import type { Evidence } from "../evidence.ts";
import type { ToolCall } from "../tool-call.ts";

export type Catalogue = readonly Pick<Action, "name" | "title" | "target" | "suits">[];

/** A conclusion, and the record of the investigation that it is judged against. */
export interface Case {
  /** Missing when it is inconclusive. */
  readonly cause?: SubjectRef & { readonly faultClass: FaultClass };
  readonly claims: readonly Claim[];
  readonly action?: string;
  readonly catalogue: Catalogue;
  readonly computed: Diagnosis;
  /** All the evidence of this investigation, and no other. */
  readonly evidence: readonly Evidence[];
  /** The calls that the conclusion's author made. */
  readonly calls: readonly ToolCall[];
  /** Only a model's conclusion has this. Its words are its own, so more is asked of them. */
  readonly authored?: {
    readonly summary: string;
    readonly subjects: readonly SubjectRef[];
    /** Those that a person ruled out. */
    readonly cleared: readonly SubjectRef[];
  };
}
