import { type InboxApproval, titleOf } from "../approvals/approval.ts";
import { type Detail, detailsOf } from "../approvals/details.ts";
import { formatDuration } from "../core/format.ts";
import { toMs } from "../core/time.ts";
import { bold, dim, red, table, yellow } from "./output.ts";

export const clockTime = new Intl.DateTimeFormat("en-GB", { timeStyle: "long" });

const TONES = { plain: String, aside: dim, caution: yellow, danger: red };

/** All that a person needs in order to decide. */
export function approvalText({ id, request, expiresAt }: InboxApproval): string {
  const expiry = `${clockTime.format(toMs(expiresAt))}, in ${formatDuration(Math.max(0, toMs(expiresAt) - Date.now()))}`;
  const details: Detail[] = [...detailsOf(request), { label: "Expires", text: expiry }];
  const rows = details.map(({ label, text, tone }) => [
    `  ${label}`,
    TONES[tone ?? "plain"](text.replaceAll("\n", " ")),
  ]);
  const lead =
    request.kind === "action"
      ? `Proposed ${request.proposal.purpose}: `
      : request.kind === "finding"
        ? "Finding: "
        : "";
  return `${bold(lead + titleOf(request))} ${dim(id)}\n${table(rows)}`;
}
