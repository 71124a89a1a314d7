import { describeCall } from "../agents/containment/sentences.ts";
import { type InboxApproval, type InboxRequest, titleOf } from "../approvals/approval.ts";
import { formatDuration } from "../core/format.ts";
import { describeSubject } from "../core/subject.ts";
import { toMs } from "../core/time.ts";
import { bold, dim, red, table, yellow } from "./output.ts";

export const clockTime = new Intl.DateTimeFormat("en-GB", { timeStyle: "long" });

function detailsOf(request: InboxRequest): string[][] {
  if (request.kind === "action") {
    const { proposal } = request;
    return [
      ["Target", describeSubject(proposal)],
      ["Call", proposal.preview],
      ["Exposure", proposal.exposure],
      ["Way back", proposal.undo?.title ?? red("none")],
    ];
  }
  if (request.kind === "finding")
    return [
      ["Says", request.summary],
      ["Effect", "It is recorded as accepted. Nothing runs."],
    ];
  if (request.kind === "call") {
    return [
      ["Agent", describeSubject(request.agent)],
      ["Call", describeCall(request)],
      ["Request", request.userRequest ?? dim("not seen")],
      ...request.reasons.flatMap(({ message, source }) => [
        ["Held as", message],
        ...(source ? [["", dim(`> ${source.excerpt}`)]] : []),
      ]),
    ];
  }
  return request.calls.flatMap((call) => [
    [call.id, describeCall(call)],
    ...(request.kind === "undo" ? [["", dim(`undo: ${call.undo?.preview}`)]] : []),
    ...(call.caution ? [["", yellow(call.caution)]] : []),
  ]);
}

/** All that a person needs in order to decide. */
export function approvalText({ id, request, expiresAt }: InboxApproval): string {
  const expiry = `${clockTime.format(toMs(expiresAt))}, in ${formatDuration(Math.max(0, toMs(expiresAt) - Date.now()))}`;
  const rows = [...detailsOf(request), ["Expires", expiry]].map(([name, text = ""]) => [
    `  ${name}`,
    text.replaceAll("\n", " "),
  ]);
  const lead =
    request.kind === "action"
      ? `Proposed ${request.proposal.purpose}: `
      : request.kind === "finding"
        ? "Finding: "
        : "";
  return `${bold(lead + titleOf(request))} ${dim(id)}\n${table(rows)}`;
}
