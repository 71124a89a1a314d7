import { type ApprovalEvent, afterWhom, type InboxApproval } from "../../approvals/approval.ts";
import { getApproval, projectApproval } from "../../approvals/store.ts";
import { describeSubject, type SubjectRef, subjectKey } from "../../core/subject.ts";
import type { StateDatabase } from "../../state/database.ts";
import { append, type Entry, lastIn, type Stamp } from "../../state/journal.ts";
import { AGENT_UNINDEXED } from "../tables.ts";
import type { HeldCall } from "./held-call.ts";

export type HoldEvent = ApprovalEvent<HeldCall>;

/** A held call's stream is named for its entry in the ledger. */
export async function recordHold(db: StateDatabase, entryId: string, event: HoldEvent, stamp: Stamp): Promise<void> {
  const seq = (await lastIn(db, entryId))?.seq ?? 0;
  for (const entry of await append(db, entryId, seq, [event], stamp)) await projectApproval(db, entry);
}

export async function heldCallsOf(db: StateDatabase, agent: SubjectRef): Promise<number> {
  const open = db.selectFrom("ledger").select("id").where("due", ">", 0).where("outcome", "=", "held");
  return (await open.where(AGENT_UNINDEXED, "=", subjectKey(agent)).execute()).length;
}

/** Why the call of an approval that was not given will not run, for its agent to read. */
export function lapseOf({ status, note, settledBy }: InboxApproval): string {
  if (status === "expired") return "It was held for a person, and nobody approved it in time.";
  if (status === "withdrawn") return note ?? "";
  return `It was held for a person, and ${settledBy} rejected it${note ? `: "${note}"` : ""}.`;
}

export async function holdNarrator(db: StateDatabase, stream: string): Promise<(event: Entry<HoldEvent>) => string> {
  const last = await lastIn<HoldEvent>(db, stream);
  const id = last?.type === "approval.requested" ? last.approval.id : (last?.approvalId ?? "");
  const { agent, tool, reasons } = (await getApproval(db, id)).request as HeldCall;
  const call = `a call of ${tool} by ${describeSubject(agent)}`;
  return (event) => {
    if (event.type === "approval.requested") return `The guard held ${call}. ${reasons[0]?.message}`;
    const note = event.note ? `: ${event.note}` : ".";
    if (event.status === "expired") return `Nobody answered in time, so ${call} was denied.`;
    if (event.status === "withdrawn") return `The hold on ${call} was withdrawn${note}`;
    return `${event.actor} ${event.status === "approved" ? "approved" : "rejected"} ${call}${afterWhom(event)}${note}`;
  };
}
