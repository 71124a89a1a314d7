import type { JsonObject } from "../../core/json.ts";
import type { Money } from "../../core/money.ts";
import type { SubjectRef } from "../../core/subject.ts";
import type { Reason } from "../reason.ts";

/** A call that waits in the inbox. The approval's owner is the call's id in the ledger. */
export interface HeldCall {
  readonly kind: "call";
  readonly agent: SubjectRef;
  readonly runId: string;
  readonly tool: string;
  readonly args: JsonObject;
  /** Undefined is unknown. */
  readonly value?: Money;
  /** What the user asked for, where the guard could see it. */
  readonly userRequest?: string;
  readonly reasons: readonly Reason[];
}
