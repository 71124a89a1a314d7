import { type SubjectRef, sameSubject } from "../../core/subject.ts";
import { type Instant, toMs } from "../../core/time.ts";
import type { LedgerEntry } from "../ledger/entry.ts";
import { type Arguments, type Gauge, readArguments, readGauge, type Side } from "./arguments.ts";
import type { Failure } from "./failures.ts";

/** Tells a tool's suspect calls from its innocent ones. It is plain data, so it is stored with the signal. */
export type Selector =
  | { readonly kind: "beyond"; readonly gauge: Gauge; readonly side: Side; readonly limit: number }
  | { readonly kind: "naming"; readonly argument: string; readonly value: string }
  | { readonly kind: "identical"; readonly signature: string; readonly runId?: string }
  | { readonly kind: "breaking" };

/** What is wrong with an agent's behaviour. A signal that becomes severe also becomes critical, so it is raised again. */
export interface Conduct {
  readonly failure: Failure;
  /** Absent when no one tool is at fault, as in a surge of tokens. */
  readonly tool?: string;
  /** A declared limit broken, repeated side effects far outside normal, or a runaway loop. */
  readonly severe: boolean;
  /** Whether the calls, and the normal that they were judged against, all came with a credential. */
  readonly authenticated: boolean;
  /** The time of the call that made it fire. */
  readonly firedAt: Instant;
  /** Absent when no call can be told from an innocent one, as in a surge. Then nothing is to be undone. */
  readonly selector?: Selector;
}

/** The part of a signal that says which calls it is about. */
export interface Accusation extends SubjectRef {
  readonly onsetAt: Instant;
  readonly conduct?: Conduct;
}

export type SelectableCall = Pick<LedgerEntry, "agent" | "runId" | "tool" | "args" | "time" | "broke" | "guard">;

/** Whether a call is one of a signal's suspects, whether it came before the signal fired or after. */
export function isSuspect(signal: Accusation, call: SelectableCall): boolean {
  const { selector, tool = call.tool } = signal.conduct ?? {};
  if (!selector || tool !== call.tool || !sameSubject(signal, call.agent)) return false;
  return call.time >= toMs(signal.onsetAt) && selects(selector, call, readArguments(call.args));
}

/** A call that a person let through is never a suspect. */
export function selects(selector: Selector, call: SelectableCall, { numbers, names, signature }: Arguments): boolean {
  if (call.guard?.approvedBy !== undefined) return false;
  switch (selector.kind) {
    case "beyond": {
      const level = readGauge(selector.gauge, selector.side, numbers);
      return level !== undefined && (selector.side === "above" ? level > selector.limit : level < selector.limit);
    }
    case "naming":
      return names.get(selector.argument) === selector.value;
    case "identical":
      return signature === selector.signature && (selector.runId ?? call.runId) === call.runId;
    case "breaking":
      return call.broke.length > 0;
  }
}
