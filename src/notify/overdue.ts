import type { StateDatabase } from "../state/database.ts";
import { type Entry, lastIn } from "../state/journal.ts";

/** An approval went unanswered for too long. Each has a stream of its own, so it happens once. */
export interface OverdueEvent {
  readonly type: "approval.overdue";
  readonly approvalId: string;
  /** The approval's owner. */
  readonly topic: string;
  readonly text: string;
}

export function overdueStream(approvalId: string): string {
  return `overdue-${approvalId}`;
}

export function overdueOf(db: StateDatabase, approvalId: string): Promise<Entry<OverdueEvent> | undefined> {
  return lastIn<OverdueEvent>(db, overdueStream(approvalId));
}
