import { Refusal } from "../core/errors.ts";
import { type Page, type PageRequest, pageOfRows } from "../core/page.ts";
import type { StateDatabase } from "../state/database.ts";
import type { Entry } from "../state/journal.ts";
import { type Approval, type ApprovalEvent, type InboxApproval, type InboxRequest, settle } from "./approval.ts";

/** Keeps the one inbox in step with an approval's event, in the same transaction, whichever stream it is in. */
export async function projectApproval(db: StateDatabase, event: Entry<ApprovalEvent<InboxRequest>>): Promise<void> {
  if (event.type === "approval.requested") {
    const { id, owner, status } = event.approval;
    const row = { id, owner, status, position: event.position, data: JSON.stringify(event.approval) };
    await db.insertInto("approvals").values(row).execute();
    return;
  }
  const data = JSON.stringify(settle(await getApproval(db, event.approvalId), event));
  await db.updateTable("approvals").set({ status: event.status, data }).where("id", "=", event.approvalId).execute();
}

export async function getApproval(db: StateDatabase, id: string): Promise<InboxApproval> {
  const row = await db.selectFrom("approvals").select("data").where("id", "=", id).executeTakeFirst();
  if (!row) throw new Refusal("not-found", `There is no approval ${id}.`);
  return JSON.parse(row.data);
}

/** Newest first. */
export async function listApprovals(
  db: StateDatabase,
  { status, limit, cursor }: PageRequest & { readonly status?: Approval["status"] },
): Promise<Page<InboxApproval>> {
  let query = db.selectFrom("approvals").select(["position", "data"]);
  if (status) query = query.where("status", "=", status);
  if (cursor !== undefined) query = query.where("position", "<", cursor);
  const rows = await query
    .orderBy("position", "desc")
    .limit(limit + 1)
    .execute();
  return pageOfRows(rows, limit, (row) => JSON.parse(row.data));
}
