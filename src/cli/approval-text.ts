import { type InboxApproval, titleOf } from "../approvals/approval.ts";
import { type Detail, detailsOf } from "../approvals/details.ts";
import type { ApprovalView } from "../approvals/endorsements.ts";
import { formatDuration } from "../core/format.ts";
import { toMs } from "../core/time.ts";
import { bold, dim, headedTable, oneLine, red, table, yellow } from "./output.ts";
import { localTime } from "./time-text.ts";

const TONES = { plain: String, aside: dim, caution: yellow, danger: red };

/** All that a person needs in order to decide. */
export function approvalText(approval: ApprovalView): string {
  const { id, request, expiresAt, quorum } = approval;
  const expiry = `${localTime(expiresAt)}, in ${formatDuration(Math.max(0, toMs(expiresAt) - Date.now()))}`;
  const leftOut = quorum?.except.length ? ` Already left out: ${quorum.except.join(", ")}.` : "";
  const approvers = quorum ? [{ label: "Approvers", text: quorum.text + leftOut }] : [];
  const details: Detail[] = [...detailsOf(approval), ...approvers, { label: "Expires", text: expiry }];
  const rows = details.map(({ label, text, tone }) => [`  ${label}`, TONES[tone ?? "plain"](text)]);
  const lead =
    request.kind === "action"
      ? `Proposed ${request.proposal.purpose}: `
      : request.kind === "finding"
        ? "Finding: "
        : "";
  return `${bold(oneLine(lead + titleOf(request)))} ${dim(id)}\n${table(rows)}`;
}

export function questionText(approval: InboxApproval): string {
  const { id, request } = approval;
  const redirect = request.kind === "call" ? "" : `, or redirect ${id} "note"`;
  return `${approvalText(approval)}\n${dim(`nightdesk approve ${id}, or reject ${id}${redirect}`)}`;
}

export function approvalTable(approvals: readonly InboxApproval[]): string {
  const rows = approvals.map(({ id, status, settledBy, after = [], owner, request }) => [
    id,
    status,
    [...after, settledBy ?? ""].join(" and "),
    owner,
    titleOf(request),
  ]);
  return headedTable(["ID", "STATUS", "BY", "FOR", "WHAT"], rows);
}
