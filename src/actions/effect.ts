import type { ActionOutcome, Arguments } from "./proposal.ts";

/** How one kind of target is changed. Approval, rechecks and what to do when unsure are the same for every kind. */
export interface Effect {
  /** The names of the arguments that it uses. */
  readonly placeholders: readonly string[];
  /** Exactly what `apply` would do. Throws if it could not. */
  preview(values: Arguments): string;
  /** Never throws: an outcome that cannot be known is "unknown". The key is the same for each try of one approval. */
  apply(values: Arguments, idempotencyKey: string): Promise<ActionOutcome>;
}

/** For a call that got no answer and is safe to send twice. A second try that fails says nothing about the first. */
export async function repeatUnanswered(send: () => Promise<ActionOutcome>, detail: string): Promise<ActionOutcome> {
  const again = await send();
  return { kind: again.kind === "done" ? "done" : "unknown", detail: `${detail} It was sent again. ${again.detail}` };
}
