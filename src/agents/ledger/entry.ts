import type { ActionOutcome } from "../../actions/proposal.ts";
import type { Json } from "../../core/json.ts";
import type { Money } from "../../core/money.ts";
import type { SubjectRef } from "../../core/subject.ts";
import type { Instant, Window } from "../../core/time.ts";
import type { StateDatabase } from "../../state/database.ts";
import type { Stamp } from "../../state/journal.ts";
import type { Appraisal } from "../appraise.ts";
import type { ToolCall } from "../call.ts";
import type { GuardDecision, Reason } from "../reason.ts";
import type { Tokens } from "../spans/activity.ts";

/** "blocked" never ran. "running" was let through and has not reported yet; "unknown" never did, and may have acted. */
export const OUTCOMES = ["held", "blocked", "running", "ok", "failed", "unknown"] as const;
export type CallOutcome = (typeof OUTCOMES)[number];

export interface GuardRecord {
  readonly decision: GuardDecision;
  readonly reasons: readonly Reason[];
  /** False in shadow mode, where the call ran whatever the decision. */
  readonly enforced: boolean;
  readonly approvalId?: string;
  /** Who let a held call run. */
  readonly approvedBy?: string;
  /** Why a held call never ran. */
  readonly lapse?: string;
}

/** One tool call, whether the guard saw it, or telemetry, or both. */
export interface LedgerEntry extends Omit<ToolCall, "description" | "annotations">, Appraisal {
  /** Unique in the ledger, which `callId` is not. */
  readonly id: string;
  /** `time`, for people. */
  readonly at: Instant;
  readonly traceId?: string;
  /** Set once telemetry has shown the call. */
  readonly spanId?: string;
  /** The service whose process ran it, by telemetry. */
  readonly service?: string;
  readonly durationMs?: number;
  readonly outcome: CallOutcome;
  readonly result?: Json;
  /** Set when the result was cut, or its client could not send it. */
  readonly partial?: true;
  /** Whether it succeeded, and `undoOf` can build its undo. */
  readonly reversible: boolean;
  /** Absent when the call was only observed. */
  readonly guard?: GuardRecord;
  /** The declared limits, rules and budgets that it is known to break, guarded or not. Empty for most calls. */
  readonly broke: readonly Reason[];
  /** Whether its arguments, result and outcome all came with a credential that may speak for this agent. */
  readonly authenticated: boolean;
  readonly undone?: Stamp;
  /** The incident that sent its undo, unless that is known to have had no effect. */
  readonly undoSentBy?: string;
}

/** One model call. */
export interface UsageEntry {
  readonly agent: SubjectRef;
  readonly runId: string;
  readonly traceId: string;
  readonly spanId: string;
  readonly time: number;
  readonly model: string;
  readonly provider: string;
  readonly tokens: Tokens;
  /** Undefined is unpriced. */
  readonly cost?: Money;
  readonly failed: boolean;
  readonly authenticated: boolean;
}

/** `position` rises in the order of commits and survives a restart. Start with 0. */
export type Positioned<Item> = Item & { readonly position: number };

export interface EntryQuery extends Window {
  readonly agent?: SubjectRef;
  readonly tool?: string;
  readonly limit: number;
}

/** What agents did. Each method takes the transaction or database to work in. */
export interface Ledger {
  /**
   * Each call once: when it has an outcome, or is held. A held call that then runs comes a second time, with
   * `guard.approvedBy`. The order is that of commits, so times may step back.
   */
  entriesAfter(db: StateDatabase, position: number, limit: number): Promise<Positioned<LedgerEntry>[]>;
  usageAfter(db: StateDatabase, position: number, limit: number): Promise<Positioned<UsageEntry>[]>;
  /** As they are now, including calls under way. Newest first. */
  entries(db: StateDatabase, query: EntryQuery): Promise<LedgerEntry[]>;
  /** Newest first. */
  usage(db: StateDatabase, query: Omit<EntryQuery, "tool">): Promise<UsageEntry[]>;
  /** Where each of the two feeds has got to. */
  lastPositions(db: StateDatabase): Promise<{ readonly entries: number; readonly usage: number }>;
  /** Throws a `Refusal` when there is none. */
  entry(db: StateDatabase, id: string): Promise<LedgerEntry>;
  /** Throws a `Refusal` when an undo was sent before, since two incidents may accuse one call. */
  beginUndo(db: StateDatabase, id: string, incidentId: string): Promise<void>;
  endUndo(
    db: StateDatabase,
    id: string,
    incidentId: string,
    ending: ActionOutcome["kind"],
    stamp: Stamp,
  ): Promise<void>;
}

/** Whether the call took effect, or may have. */
export function mayHaveActed({ effect, outcome }: LedgerEntry): boolean {
  return effect === "side-effect" && (outcome === "ok" || outcome === "running" || outcome === "unknown");
}
